package passes

import (
	"testing"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

func TestSimplify(t *testing.T) {
	// Each case receives two inputs of shape (2, 3).
	for expected, build := range map[string]func(g *ir.Graph, x, y *ir.Value) *ir.Value{
		"return x0": func(g *ir.Graph, x, _ *ir.Value) *ir.Value {
			ones := g.Apply(op.Broadcast{To: x.Shape}, g.Apply(op.Scalar(1)))
			return g.Apply(op.Neg, g.Apply(op.Mul, ones, g.Apply(op.Neg, x)))
		},
		"return x1": func(g *ir.Graph, x, y *ir.Value) *ir.Value {
			return g.Apply(op.Where, g.Apply(op.Less, g.Apply(op.Scalar(2)), g.Apply(op.Scalar(1))), x, y)
		},
		"v0 = 0; v1 = mul x0 v0; return v1": func(g *ir.Graph, x, _ *ir.Value) *ir.Value {
			return g.Apply(op.Mul, x, g.Apply(op.Scalar(0))) // NaN·0 is NaN.
		},
		"v0 = 1.6777216e+07; return v0": func(g *ir.Graph, _, _ *ir.Value) *ir.Value {
			return g.Apply(op.Add, g.Apply(op.Scalar(1<<24)), g.Apply(op.Scalar(1))) // rounded to float32
		},
		"v0 = sub x1 x0; return v0": func(g *ir.Graph, x, y *ir.Value) *ir.Value {
			return g.Apply(op.Add, g.Apply(op.Neg, x), y)
		},
		"v0 = mul x0 x0; v1 = mul x0 v0; return v1": func(g *ir.Graph, x, _ *ir.Value) *ir.Value {
			return g.Apply(op.Pow, x, g.Apply(op.Scalar(3)))
		},
		"v0 = sum[1] x0; v1 = neg v0; return v1": func(g *ir.Graph, x, _ *ir.Value) *ir.Value {
			return g.Apply(op.Sum{Axes: []int{1}}, g.Apply(op.Neg, x))
		},
		"v0 = reshape(6, 1) x0; return v0": func(g *ir.Graph, x, _ *ir.Value) *ir.Value {
			swap := op.Transpose{Order: []int{1, 0}}
			return g.Apply(swap, g.Apply(op.Reshape{To: []int{1, 6}}, g.Apply(swap, g.Apply(swap, x))))
		},
		"v0 = concat[0] x0 x1; return v0": func(g *ir.Graph, x, y *ir.Value) *ir.Value {
			pad := func(start int) op.Pad { return op.Pad{Span: op.Span{Start: start, Count: 2, Step: 1}, Length: 4} }
			return g.Apply(op.Add, g.Apply(pad(2), y), g.Apply(pad(0), x))
		},
	} {
		g := &ir.Graph{Dtype: op.Float32}
		expectRewrite(t, "algebraic-simplification", g, []*ir.Value{build(g, g.AddInput(2, 3), g.AddInput(2, 3))}, expected)
	}
}
