package op

import (
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// An Expr is a node with its builder. After an error Node is nil, and the
// Expr behaves as a scalar that yields more invalid Exprs.
type Expr struct {
	Builder *Builder
	Node    Node
}

// Shape returns the node's shape, which the caller must not modify.
func (x Expr) Shape() []int {
	if x.Node == nil {
		return nil
	}
	return x.Node.Shape()
}

// Size returns the number of elements.
func (x Expr) Size() int { return shapes.Size(x.Shape()) }

// Primitive returns the operation of a valid node, or nil for a variable.
func (x Expr) Primitive() Primitive { return x.Node.Primitive() }

// Inputs returns the operands of a valid node.
func (x Expr) Inputs() []Expr {
	nodes := x.Node.Inputs()
	inputs := make([]Expr, len(nodes))
	for i, n := range nodes {
		inputs[i] = x.Builder.Wrap(n)
	}
	return inputs
}

// Apply applies a primitive to x and any further operands.
func (x Expr) Apply(p Primitive, operands ...Expr) Expr {
	return x.Builder.Apply(p, append([]Expr{x}, operands...)...)
}

// Scalar returns a constant in x's graph.
func (x Expr) Scalar(value float64) Expr { return x.Builder.Apply(Scalar(value)) }

// FullLike returns a constant of x's shape.
func (x Expr) FullLike(value float64) Expr { return x.Scalar(value).BroadcastTo(x.Shape()) }

// Reshape applies Reshape, or returns x if it already has that shape.
func (x Expr) Reshape(shape []int) Expr {
	if slices.Equal(x.Shape(), shape) {
		return x
	}
	return x.Apply(Reshape{To: slices.Clone(shape)})
}

// BroadcastTo applies Broadcast, or returns x if it already has that shape.
func (x Expr) BroadcastTo(shape []int) Expr {
	if slices.Equal(x.Shape(), shape) {
		return x
	}
	return x.Apply(Broadcast{To: slices.Clone(shape)})
}

// sumTo sums x over the axes along which the given shape was broadcast.
func (x Expr) sumTo(shape []int) Expr {
	from := x.Shape()
	var axes []int
	for axis, n := range shapes.PadRank(shape, len(from)) {
		if axis < len(from) && n < from[axis] {
			axes = append(axes, axis)
		}
	}
	if axes != nil {
		x = x.Apply(Sum{Axes: axes})
	}
	if x.Size() < shapes.Size(shape) {
		return x.BroadcastTo(shape)
	}
	return x.Reshape(shape)
}

// Shorthands for the gradient rules.

func (x Expr) add(y Expr) Expr          { return x.Apply(Add, y) }
func (x Expr) sub(y Expr) Expr          { return x.Apply(Sub, y) }
func (x Expr) mul(y Expr) Expr          { return x.Apply(Mul, y) }
func (x Expr) div(y Expr) Expr          { return x.Apply(Div, y) }
func (x Expr) neg() Expr                { return x.Apply(Neg) }
func (x Expr) addScalar(c float64) Expr { return x.add(x.Scalar(c)) }
func (x Expr) mulScalar(c float64) Expr { return x.mul(x.Scalar(c)) }
func (x Expr) oneMinus() Expr           { return x.Scalar(1).sub(x) }
func (x Expr) keepWhere(cond Expr) Expr { return cond.Apply(Where, x, x.Scalar(0)) }
func (x Expr) zeroWhere(cond Expr) Expr { return cond.Apply(Where, x.Scalar(0), x) }
