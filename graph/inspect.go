package graph

import (
	"slices"

	"github.com/descent/descent/internal/op"
)

// SigmoidInput returns z if x is z.Sigmoid(), possibly reshaped. z has the shape
// of x. A loss can use it to work on logits, where it is numerically stable.
func (x Node) SigmoidInput() (z Node, ok bool) {
	inputs := matchOp(x.expr, op.Sigmoid)
	if inputs == nil {
		return Node{}, false
	}
	return Node{inputs[0].Reshape(x.Shape())}, true
}

// SoftmaxInput returns a z for which x is z.Softmax(-1), if x was built that way.
func (x Node) SoftmaxInput() (z Node, ok bool) { return x.SoftmaxInputAlong(-1) }

// SoftmaxInputAlong is like [Node.SoftmaxInput], for z.Softmax(axis).
func (x Node) SoftmaxInputAlong(axis int) (z Node, ok bool) {
	if axis < 0 {
		axis += len(x.Shape())
	}
	quotient := matchOp(x.expr, op.Div)
	if quotient == nil || !slices.Equal(quotient[0].Shape(), x.Shape()) {
		return Node{}, false
	}
	exponent, denominator := matchOp(quotient[0], op.Exp), skipReshapes(skipZeroReplacement(quotient[1]))
	sum, isSum := denominator.Primitive().(op.Sum)
	if exponent == nil || !isSum || !slices.Equal(sum.Axes, []int{axis}) ||
		denominator.Inputs()[0] != quotient[0] || !slices.Equal(denominator.Shape(), quotient[1].Shape()) {
		return Node{}, false
	}
	return Node{exponent[0].Reshape(x.Shape())}, true
}

// matchOp returns the inputs of x if, apart from reshapes, x is the result of primitive.
func matchOp(x op.Expr, primitive op.Primitive) []op.Expr {
	if x.Node == nil {
		return nil
	}
	x = skipReshapes(x)
	if x.Primitive() != primitive {
		return nil
	}
	return x.Inputs()
}

func skipReshapes(x op.Expr) op.Expr {
	for {
		if _, ok := x.Primitive().(op.Reshape); !ok {
			return x
		}
		x = x.Inputs()[0]
	}
}

// skipZeroReplacement returns y if x is y.replaceZeroWithOne(), and otherwise x.
func skipZeroReplacement(x op.Expr) op.Expr {
	terms := matchOp(x, op.Add)
	if terms == nil {
		return x
	}
	compared := matchOp(terms[1], op.Equal)
	if compared == nil || compared[0] != terms[0] || compared[1].Primitive() != op.Scalar(0) {
		return x
	}
	return terms[0]
}
