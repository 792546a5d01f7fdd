package passes

import (
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// Predicates and constructors that several passes use.

func isElementwise(v *ir.Value, f op.Elementwise) bool {
	actual, ok := v.Op().(op.Elementwise)
	return ok && actual == f
}

func isScalar(v *ir.Value, x float64) bool {
	s, ok := v.Op().(op.Scalar)
	return ok && float64(s) == x
}

// reshape returns x in another shape, composed with any reshape that computes x.
func reshape(g *ir.Graph, x *ir.Value, shape []int) *ir.Value {
	if ir.Is[op.Reshape](x) {
		x = x.Operand(0)
	}
	if slices.Equal(x.Shape, shape) {
		return x
	}
	return g.Apply(op.Reshape{To: shape}, x)
}

// transpose returns x transposed, composed with any transpose that computes x.
// A permutation that moves only axes of length one becomes a reshape.
func transpose(g *ir.Graph, x *ir.Value, order []int) *ir.Value {
	if inner, ok := x.Op().(op.Transpose); ok {
		x, order = x.Operand(0), shapes.Permute(inner.Order, order)
	}
	if preservesElementOrder(x.Shape, order) {
		return reshape(g, x, shapes.Permute(x.Shape, order))
	}
	return g.Apply(op.Transpose{Order: order}, x)
}

// preservesElementOrder reports whether a transpose moves only axes of length one.
func preservesElementOrder(shape, order []int) bool {
	return slices.IsSorted(slices.DeleteFunc(slices.Clone(order), func(axis int) bool { return shape[axis] == 1 }))
}

// imagePermutation returns the permutation if v is the transpose of a 4-D tensor, and otherwise nil.
func imagePermutation(v *ir.Value) []int {
	if t, ok := v.Op().(op.Transpose); ok && len(v.Shape) == 4 {
		return t.Order
	}
	return nil
}

// sum returns the sum of x over axes. If x is a transposed 4-D tensor, it sums
// before the transpose, where the elements are contiguous.
func sum(g *ir.Graph, x *ir.Value, axes []int) *ir.Value {
	order := imagePermutation(x)
	if order == nil {
		return g.Apply(op.Sum{Axes: axes}, x)
	}
	innerAxes := slices.Sorted(slices.Values(shapes.Permute(order, axes)))
	return transpose(g, g.Apply(op.Sum{Axes: innerAxes}, x.Operand(0)), order)
}
