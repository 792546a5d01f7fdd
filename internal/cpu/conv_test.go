package cpu_test

import (
	"fmt"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/kernel"
)

// applyRandomConv returns a convolution of new parameters, with a random geometry.
// A third of them are on sequences, which are images of one column.
func (r *generator) applyRandomConv() node {
	w := graph.Window{Groups: []int{1, 1, 2, 3, 17}[r.IntN(5)]}
	groupChannels, groupOutputs := 1, 1
	if r.IntN(3) > 0 {
		groupChannels, groupOutputs = 1+r.IntN(9/w.Groups+1), 1+r.IntN(18/w.Groups)
	}
	image, size := [2]int{1, 1}, [2]int{1, 1}
	var outputPad [2]int
	isTransposed := r.IntN(2) == 0
	for axis := range min(2, 1+r.IntN(3)) {
		size[axis], w.Stride[axis], w.Dilation[axis], w.Pad[axis] = 1+r.IntN(3), 1+r.IntN(3), 1+r.IntN(3), r.IntN(3)
		outputPad[axis] = r.IntN(max(w.Stride[axis], w.Dilation[axis]))
		overhang := (size[axis]-1)*w.Dilation[axis] - 2*w.Pad[axis]
		if isTransposed {
			overhang = -overhang / w.Stride[axis]
		}
		image[axis] = max(overhang, 0) + 1 + r.IntN(4)
		if isTransposed && overhang >= 0 {
			image[axis]++
		}
	}
	x := r.newParam(1+r.IntN(3), w.Groups*groupChannels, image[0], image[1])
	if isTransposed {
		r.params = []node{x, r.newParam(w.Groups*groupChannels, groupOutputs, size[0], size[1])}
		return x.ConvTranspose2D(r.params[1], w, outputPad)
	}
	r.params = []node{x, r.newParam(w.Groups*groupOutputs, groupChannels, size[0], size[1])}
	return x.Conv2D(r.params[1], w)
}

func TestRandomConvGeometries(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			checkRandomConv[float64](t, newGenerator(seed, 3, tensor.Float64), 1e-11)
			checkRandomConv[float32](t, newGenerator(seed, 4, tensor.Float32), 1e-4)
		})
	}
}

func checkRandomConv[T kernel.Float](t *testing.T, r *generator, tolerance float64) {
	y := r.applyRandomConv()
	if err := r.g.Err(); err != nil {
		t.Fatal(err)
	}
	y = y.Add(r.newParam(y.Shape()[1], 1, 1))
	checkOutputs[T](t, slices.Concat([]node{y}, graph.Grads(y.Sin().Sum(), r.params...)), r.params, tolerance)
}

// These images have several row tiles in each of the three modes.
func TestLargeConvGeometries(t *testing.T) {
	for _, c := range []struct {
		images, filter []int
		window         graph.Window
	}{
		{[]int{1, 40, 1701, 1}, []int{40, 1, 3, 1}, graph.Window{Stride: [2]int{2, 1}, Pad: [2]int{1, 0}, Groups: 40}},
		{[]int{2, 20, 45, 43}, []int{20, 1, 2, 1}, graph.Window{Dilation: [2]int{3, 1}, Pad: [2]int{1, 1}, Groups: 20}},
	} {
		r := newGenerator(1, 5, tensor.Float64)
		params := []node{r.newParam(c.images...), r.newParam(c.filter...)}
		y := params[0].Conv2D(params[1], c.window)
		checkOutputs[float64](t, append(graph.Grads(y.Square().Mean(), params...), y), params, 1e-11)
	}
}
