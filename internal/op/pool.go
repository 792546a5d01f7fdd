package op

import (
	"fmt"
	"math"

	"github.com/descent/descent/internal/shapes"
)

// MaxPoolGather reads its first input at the argmax of each window of its second
// input, the keys. MaxPoolGather(x, x) is therefore max pooling. The argmax is the
// last NaN if there is one, and otherwise the first maximum. Pad is less than Size.
type MaxPoolGather struct {
	firstInputDifferentiable
	Window
	// Border is the number of leading rows and columns of the keys that are padding
	// which a pass has made explicit. They hold −∞, and are never the argmax.
	Border [2]int
}

func (g MaxPoolGather) String() string { return fmt.Sprint("max-pool-gather", g.Window) }

func (g MaxPoolGather) InferShape(in [][]int) ([]int, error) {
	return []int{in[0][0], g.OutputLength(0), g.OutputLength(1), in[0][3]}, nil
}

func (g MaxPoolGather) Eval(out Array, in []Array) error {
	for index, y := range out.all() {
		*y = *in[0].at(g.findArgmax(in[1], index, g.Border)...)
	}
	return nil
}

func (g MaxPoolGather) Gradient(_ int, in []Expr, _, grad Expr) Expr {
	return grad.Apply(MaxPoolScatter{Window: g.Window, Border: g.Border}, in[1])
}

func (g MaxPoolGather) batch(b batchOperands) Expr { return batchPool(g, b) }

// MaxPoolScatter is the adjoint of MaxPoolGather. It adds its first input into zeros,
// at the argmax of each window of the keys.
type MaxPoolScatter struct {
	firstInputDifferentiable
	Window
	Border [2]int // as in MaxPoolGather
}

func (s MaxPoolScatter) String() string                     { return fmt.Sprint("max-pool-scatter", s.Window) }
func (MaxPoolScatter) InferShape(in [][]int) ([]int, error) { return in[1], nil }

func (s MaxPoolScatter) Eval(out Array, in []Array) error {
	for index, x := range in[0].all() {
		*out.at(s.findArgmax(in[1], index, s.Border)...) += *x
	}
	return nil
}

func (s MaxPoolScatter) Gradient(_ int, in []Expr, _, grad Expr) Expr {
	return grad.Apply(MaxPoolGather{Window: s.Window, Border: s.Border}, in[1])
}

func (s MaxPoolScatter) batch(b batchOperands) Expr { return batchPool(s, b) }

// findArgmax returns the index in keys of the argmax of the window at an output index.
func (w Window) findArgmax(keys Array, index []int, border [2]int) (argmax []int) {
	w.forEachPixel(index[1], index[2], [2]int{1, 1}, func(y, x, _, _ int) {
		if y < border[0] || x < border[1] {
			return
		}
		pixel := []int{index[0], y, x, index[3]}
		if key := *keys.at(pixel...); argmax == nil || key > *keys.at(argmax...) || math.IsNaN(key) {
			argmax = pixel
		}
	})
	return argmax
}

func batchPool(p Primitive, b batchOperands) Expr {
	keys := b.in[1].BroadcastTo(shapes.Prepend(b.size, b.in[1].Shape()))
	return b.splitBatchAxis(mergeBatchAxis(b.batched[0], 0).Apply(p, mergeBatchAxis(keys, 0)), 0)
}
