package exprgraph

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/descent/descent/internal/op"
)

// A node is a Gorgonia node as an [op.Node].
type node gorgonia.Node

// Wrap returns the Expr of a node of b's graph.
func Wrap(b *op.Builder, n *gorgonia.Node) op.Expr {
	if n == nil {
		return op.Expr{Builder: b}
	}
	return b.Wrap((*node)(n))
}

// Unwrap returns the Gorgonia node of x, or nil if x is invalid.
func Unwrap(x op.Expr) *gorgonia.Node {
	n, _ := x.Node.(*node)
	return n.unwrap()
}

// PrimitiveOf returns the primitive of a node that a builder added, or nil for any other node.
func PrimitiveOf(n *gorgonia.Node) op.Primitive {
	if o, ok := n.Op().(*primitiveOp); ok {
		return o.primitive
	}
	return nil
}

func (n *node) unwrap() *gorgonia.Node { return (*gorgonia.Node)(n) }

func (n *node) Shape() []int {
	if o, ok := n.unwrap().Op().(*primitiveOp); ok {
		return o.shape
	}
	return n.unwrap().Shape()
}

func (n *node) Dtype() op.Dtype {
	if o, ok := n.unwrap().Op().(*primitiveOp); ok {
		return o.dtype
	}
	return convertDtype(n.unwrap().Dtype())
}

func (n *node) Primitive() op.Primitive {
	switch o := n.unwrap().Op().(type) {
	case nil:
		return nil
	case *primitiveOp:
		return o.primitive
	default:
		return stockOp{o}
	}
}

func (n *node) Inputs() []op.Node {
	switch o := n.unwrap().Op().(type) {
	case nil:
		return nil
	case *primitiveOp:
		return o.inputs
	}
	var inputs []op.Node
	for children := n.unwrap().Graph().From(n.unwrap().ID()); children != nil && children.Next(); {
		inputs = append(inputs, (*node)(children.Node().(*gorgonia.Node)))
	}
	return inputs
}

// A stockOp represents an op that was added through Gorgonia's API. Every rule fails,
// since many stock ops have wrong derivatives; package migrate translates them instead.
type stockOp struct{ fmt.Stringer }

func (s stockOp) newError(action string) error {
	return fmt.Errorf("cannot %s the stock Gorgonia op %v; import its graph with package migrate", action, s)
}

func (s stockOp) InferShape([][]int) ([]int, error) { return nil, s.newError("apply") }
func (s stockOp) Eval(op.Array, []op.Array) error   { return s.newError("evaluate") }
func (stockOp) IsDifferentiable(int) bool           { return true }

func (s stockOp) Gradient(_ int, _ []op.Expr, out, _ op.Expr) op.Expr {
	return out.Builder.Fail("%w", s.newError("differentiate"))
}
