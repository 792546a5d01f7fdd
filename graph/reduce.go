package graph

import (
	"slices"

	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// Sum adds over the given axes, or all of them, and removes those axes.
func (x Node) Sum(axes ...int) Node {
	reduced, squeezedShape := x.reduce("sum", axes, func(axes []int) op.Primitive { return op.Sum{Axes: axes} })
	return reduced.Reshape(squeezedShape...)
}

// Mean averages over the given axes, or all of them, and removes those axes.
func (x Node) Mean(axes ...int) Node {
	sum := x.Sum(axes...)
	return sum.Div(x.scalar(float64(x.Size() / sum.Size())))
}

// Max takes the largest element over the given axes, or all of them, and
// removes those axes. Ties share the gradient equally.
func (x Node) Max(axes ...int) Node {
	reduced, squeezedShape := x.reduce("max", axes, newMax)
	return reduced.Reshape(squeezedShape...)
}

// Min is like Max, but takes the smallest element.
func (x Node) Min(axes ...int) Node { return x.Neg().Max(axes...).Neg() }

// Norm returns the Euclidean norm over the given axes, or all of them, and removes
// those axes. Where the norm is zero, its derivatives are zero.
func (x Node) Norm(axes ...int) Node {
	sum := x.Square().Sum(axes...)
	return Where(sum, sum.replaceZeroWithOne().Sqrt(), x.scalar(0))
}

// CumSum returns the cumulative sums along an axis: index i holds the sum of indices 0 to i.
func (x Node) CumSum(axis int) Node {
	return x.withResolvedAxis("cumsum", axis, func(axis int) Node { return x.apply(op.CumSum{Axis: axis}) })
}

func newMax(axes []int) op.Primitive { return op.Max{Axes: axes} }

// reduce returns a reduction that keeps axes with length 1, and its shape without them.
func (x Node) reduce(name string, axes []int, newReduction func(axes []int) op.Primitive) (reduced Node, squeezedShape []int) {
	shape := x.Shape()
	if len(axes) == 0 {
		axes = shapes.Iota(len(shape))
	}
	axes, ok := x.resolveAxes(name, axes, len(shape))
	if !ok {
		return x.newInvalidNode(), nil
	}
	slices.Sort(axes)
	for axis, n := range shape {
		if !slices.Contains(axes, axis) {
			squeezedShape = append(squeezedShape, n)
		}
	}
	return x.apply(newReduction(axes)), squeezedShape
}

// MatMul returns the matrix product, under NumPy's rules: the last two axes
// hold matrices and the others broadcast, and a vector acts as a row on the
// left or a column on the right.
func (x Node) MatMul(y Node) Node {
	a, b := x.Shape(), y.Shape()
	switch {
	case len(a) == 1 && len(b) > 0 && a[0] == b[max(0, len(b)-2)]:
		return x.Unsqueeze(0).MatMul(y).Squeeze(max(0, len(b)-2))
	case len(a) > 1 && len(b) == 1 && a[len(a)-1] == b[0]:
		return x.MatMul(y.Unsqueeze(1)).Squeeze(len(a) - 1)
	case len(a) == 1 || len(b) == 1:
		return x.Graph().Errorf("matmul of %v and %v: the inner sizes differ", a, b)
	}
	return Node{x.expr.MatMul(y.expr)}
}
