package passes

import (
	"testing"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

func TestCommuteReLUMaxPool(t *testing.T) {
	const forward = "v0 = transpose[0 2 3 1] x0; v1 = max-pool-gather v0 v0; v2 = transpose[0 3 1 2] v1; v3 = relu v2; "
	for name, c := range map[string]struct {
		build    func(g *ir.Graph, relu, keys *ir.Value) *ir.Value
		expected string
	}{
		"forward": {func(g *ir.Graph, _, keys *ir.Value) *ir.Value {
			return g.Apply(op.MaxPoolGather{Window: poolWindow}, keys, keys)
		}, forward + "v4 = transpose[0 2 3 1] v3; return v4"},
		"gradient": {func(g *ir.Graph, relu, keys *ir.Value) *ir.Value {
			scattered := g.Apply(op.MaxPoolScatter{Window: poolWindow}, g.AddInput(2, 2, 2, 3), keys)
			return g.Apply(op.Where, relu, g.Apply(channelsFirst, scattered), g.Apply(op.Scalar(0)))
		}, forward + "v4 = transpose[0 3 1 2] x1; v5 = 0; v6 = where v3 v4 v5; v7 = transpose[0 2 3 1] v6; " +
			"v8 = max-pool-scatter v7 v0; v9 = transpose[0 3 1 2] v8; return v9"},
		"tangent": {func(g *ir.Graph, relu, keys *ir.Value) *ir.Value {
			masked := g.Apply(op.Where, relu, g.AddInput(2, 3, 4, 4), g.Apply(op.Scalar(0)))
			return g.Apply(op.MaxPoolGather{Window: poolWindow}, g.Apply(channelsLast, masked), keys)
		}, forward + "v4 = transpose[0 2 3 1] x1; v5 = max-pool-gather v4 v0; v6 = transpose[0 3 1 2] v5; v7 = 0; " +
			"v8 = where v3 v6 v7; v9 = transpose[0 2 3 1] v8; return v9"},
		// Without the ReLU's mask, the argmax of a window of negative elements matters.
		"unmasked gradient": {func(g *ir.Graph, _, keys *ir.Value) *ir.Value {
			return g.Apply(op.MaxPoolScatter{Window: poolWindow}, g.AddInput(2, 2, 2, 3), keys)
		}, "v0 = relu x0; v1 = transpose[0 2 3 1] v0; v2 = max-pool-scatter x1 v1; return v2"},
	} {
		t.Run(name, func(t *testing.T) {
			g := &ir.Graph{}
			relu := g.Apply(op.ReLU, g.AddInput(2, 3, 4, 4))
			expectRewrite(t, "commute-relu-max-pool", g, []*ir.Value{c.build(g, relu, g.Apply(channelsLast, relu))}, c.expected)
		})
	}
}
