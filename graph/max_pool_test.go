package graph_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
)

func TestPaddedMaxPoolOfNegativeInfinityKeepsItsGradient(t *testing.T) {
	window := graph.Window{Stride: [2]int{2, 2}, Pad: [2]int{1, 1}}
	x := graph.New(tensor.Float32).Param("x", dense.Wrap(slices.Repeat([]float32{float32(math.Inf(-1))}, 9), shape{1, 1, 3, 3}))
	// As in PyTorch, the first pixel of each window gets the gradient.
	expectClose(t, "the gradient", eval(t, graph.Grad(x.MaxPool2D([2]int{3, 3}, window).Sum(), x)), []float64{1, 1, 0, 1, 1, 0, 0, 0, 0}, 0)

	rng := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		images, size := newRandomTensor(rng, tensor.Float64, shape{2, 3, 4, 5}), [2]int{1 + rng.IntN(4), 1 + rng.IntN(4)}
		for i := range images.Float64s() {
			if rng.IntN(8) > 0 {
				images.Float64s()[i] = math.Inf(-1)
			}
		}
		window = graph.Window{Stride: [2]int{1 + rng.IntN(3), 1 + rng.IntN(3)}, Pad: [2]int{rng.IntN(size[0]), rng.IntN(size[1])}}
		x = graph.New(tensor.Float64).Param("x", images)
		grad := graph.Grad(x.MaxPool2D(size, window).Sum(), x)
		if err := gorgonia.NewTapeMachine(x.Graph().ExprGraph()).RunAll(); err != nil {
			t.Fatal(err)
		}
		expectClose(t, "the gradient", eval(t, grad), copyElements(t, exprgraph.Tensor(grad.Unwrap().Value())), 0)
	}
}
