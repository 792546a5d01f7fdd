package passes

import (
	"cmp"
	"math"
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// simplify applies algebraic identities and folds scalar constants. No rule drops
// a NaN or an infinity: x·0 is kept.
func simplify(g *ir.Graph) { g.RewriteValues(simplifier{g}.simplify) }

type simplifier struct{ graph *ir.Graph }

// apply adds a primitive and simplifies it.
func (s simplifier) apply(p op.Primitive, in ...*ir.Value) *ir.Value {
	v := s.graph.Apply(p, in...)
	return cmp.Or(s.simplify(v), v)
}

// simplify returns a cheaper equivalent of v, or nil.
func (s simplifier) simplify(v *ir.Value) *ir.Value {
	switch o := v.Op().(type) {
	case op.Elementwise:
		if result := s.simplifyElementwise(o, v.Node.Inputs); result != nil {
			return s.apply(op.Broadcast{To: v.Shape}, result)
		}
	case op.Reshape:
		return s.simplifyReshape(v.Operand(0), v.Shape)
	case op.Broadcast:
		if x := v.Operand(0); x.Size() == v.Size() {
			return s.apply(op.Reshape{To: v.Shape}, x)
		} else if ir.Is[op.Broadcast](x) {
			return s.apply(o, x.Operand(0))
		}
	case op.Transpose:
		return s.simplifyTranspose(v.Operand(0), o.Order)
	case op.Sum, op.Max, op.Slice, op.Pad, op.Concat:
		x := v.Operand(0)
		if slices.Equal(x.Shape, v.Shape) {
			return x
		}
		if sum, ok := o.(op.Sum); ok && isNeg(x) {
			return s.apply(op.Neg, s.apply(sum, x.Operand(0)))
		}
	}
	return nil
}

func isNeg(v *ir.Value) bool { return isElementwise(v, op.Neg) }

func (s simplifier) simplifyReshape(x *ir.Value, shape []int) *ir.Value {
	switch {
	case slices.Equal(x.Shape, shape):
		return x
	case ir.Is[op.Reshape](x):
		return s.apply(op.Reshape{To: shape}, x.Operand(0))
	case ir.Is[op.Broadcast](x) && ir.Is[op.Scalar](x.Operand(0)):
		return s.apply(op.Broadcast{To: shape}, x.Operand(0))
	}
	return nil
}

func (s simplifier) simplifyTranspose(x *ir.Value, order []int) *ir.Value {
	if !ir.Is[op.Transpose](x) && !preservesElementOrder(x.Shape, order) {
		return nil
	}
	v := transpose(s.graph, x, order)
	return cmp.Or(s.simplify(v), v)
}

// stripBroadcast returns v without an explicit broadcast, which element-wise ops do implicitly.
func stripBroadcast(v *ir.Value) *ir.Value {
	if ir.Is[op.Broadcast](v) {
		v = v.Operand(0)
	}
	if ir.Is[op.Reshape](v) && ir.Is[op.Scalar](v.Operand(0)) {
		v = v.Operand(0)
	}
	return v
}

// simplifyElementwise returns a value that broadcasts to f(in...), or nil.
func (s simplifier) simplifyElementwise(f op.Elementwise, in []*ir.Value) *ir.Value {
	if slices.ContainsFunc(in, func(v *ir.Value) bool { return stripBroadcast(v) != v }) {
		stripped := make([]*ir.Value, len(in))
		for i, v := range in {
			stripped[i] = stripBroadcast(v)
		}
		return s.apply(f, stripped...)
	}
	if !slices.ContainsFunc(in, func(v *ir.Value) bool { return !ir.Is[op.Scalar](v) }) {
		return s.foldConstants(f, in)
	}
	x, y := in[0], in[min(1, len(in)-1)]
	switch {
	case f == op.Where && isScalar(x, 0):
		return in[2]
	case f == op.Where && ir.Is[op.Scalar](x):
		return in[1]
	case f == op.Neg && isNeg(x):
		return x.Operand(0)
	case f == op.Abs && isNeg(x):
		return s.apply(op.Abs, x.Operand(0))
	case f == op.Mul && isScalar(x, 1), f == op.Add && isScalar(x, 0):
		return y
	case (f == op.Mul || f == op.Div) && isScalar(y, 1), (f == op.Add || f == op.Sub) && isScalar(y, 0):
		return x
	case f == op.Add && isNeg(y):
		return s.apply(op.Sub, x, y.Operand(0))
	case f == op.Add && isNeg(x):
		return s.apply(op.Sub, y, x.Operand(0))
	case f == op.Add && ir.Is[op.Pad](x) && ir.Is[op.Pad](y):
		return cmp.Or(s.mergePads(x, y), s.mergePads(y, x))
	case f == op.Pow && ir.Is[op.Scalar](y):
		return s.expandPower(x, float64(y.Op().(op.Scalar)))
	}
	return nil
}

// foldConstants evaluates f on scalar constants.
func (s simplifier) foldConstants(f op.Elementwise, in []*ir.Value) *ir.Value {
	operands, result := make([]op.Array, len(in)), op.NewArray(nil)
	for i, v := range in {
		operands[i].Data = []float64{v.Dtype.Round(float64(v.Op().(op.Scalar)))}
	}
	if f.Eval(result, operands) != nil {
		return nil
	}
	return s.apply(op.Scalar(s.graph.Dtype.Round(result.Data[0])))
}

// mergePads rewrites x + y as one Pad of a Concat if the span of y directly follows
// that of x, as in the gradient of adjacent slices. Otherwise it returns nil.
func (s simplifier) mergePads(x, y *ir.Value) *ir.Value {
	// Longer concatenations stay nested, since flattening a chain takes quadratic time.
	const maxFlattenedInputs = 16
	a, b := x.Op().(op.Pad), y.Op().(op.Pad)
	if !slices.Equal(x.Shape, y.Shape) || a.Axis != b.Axis || a.Step != 1 || b.Step != 1 || a.Start+a.Count != b.Start {
		return nil
	}
	var inputs []*ir.Value
	for _, v := range []*ir.Value{x.Operand(0), y.Operand(0)} {
		if c, ok := v.Op().(op.Concat); ok && c.Axis == a.Axis && len(v.Node.Inputs) < maxFlattenedInputs {
			inputs = append(inputs, v.Node.Inputs...)
		} else {
			inputs = append(inputs, v)
		}
	}
	a.Count += b.Count
	return s.apply(a, s.apply(op.Concat{Axis: a.Axis}, inputs...))
}

// expandPower rewrites a power with a small integer exponent as multiplications, or returns nil.
func (s simplifier) expandPower(x *ir.Value, exponent float64) *ir.Value {
	const maxExponent = 8 // keeps the rounding error to a few ULPs
	switch {
	case exponent != math.Trunc(exponent) || math.Abs(exponent) > maxExponent:
		return nil
	case exponent < 0:
		return s.expandPower(s.apply(op.Div, s.apply(op.Scalar(1)), x), -exponent)
	case exponent == 0:
		return s.apply(op.Scalar(1))
	case exponent == 1:
		return x
	}
	half := math.Floor(exponent / 2)
	return s.apply(op.Mul, s.expandPower(x, half), s.expandPower(x, exponent-half))
}
