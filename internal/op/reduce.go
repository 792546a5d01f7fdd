package op

import (
	"fmt"
	"math"
	"slices"
)

// Sum adds over Axes, which are valid and ascending, and keeps them with length one.
type Sum struct {
	allInputsDifferentiable
	Axes []int
}

func (s Sum) String() string                       { return fmt.Sprint("sum", s.Axes) }
func (s Sum) InferShape(in [][]int) ([]int, error) { return reducedShape(in[0], s.Axes), nil }

func (Sum) Eval(out Array, in []Array) error {
	for index, x := range in[0].all() {
		*out.at(index...) += *x
	}
	return nil
}

func (Sum) Gradient(_ int, in []Expr, _, grad Expr) Expr { return grad.BroadcastTo(in[0].Shape()) }

func (s Sum) batch(b batchOperands) Expr { return b.applyToFirst(Sum{Axes: shiftAxes(s.Axes)}) }

// Max is like Sum, but takes the largest element.
type Max struct {
	allInputsDifferentiable
	Axes []int
}

func (m Max) String() string                       { return fmt.Sprint("max", m.Axes) }
func (m Max) InferShape(in [][]int) ([]int, error) { return reducedShape(in[0], m.Axes), nil }

func (Max) Eval(out Array, in []Array) error {
	for i := range out.Data {
		out.Data[i] = math.Inf(-1)
	}
	for index, x := range in[0].all() {
		y := out.at(index...)
		*y = max(*y, *x)
	}
	return nil
}

// Gradient divides the gradient equally among ties.
func (m Max) Gradient(_ int, in []Expr, out, grad Expr) Expr {
	isMax := in[0].Apply(Equal, out)
	return grad.div(isMax.Apply(Sum{Axes: m.Axes})).keepWhere(isMax)
}

func reducedShape(shape, axes []int) []int {
	shape = slices.Clone(shape)
	for _, axis := range axes {
		shape[axis] = 1
	}
	return shape
}
