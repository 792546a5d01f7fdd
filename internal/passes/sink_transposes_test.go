package passes

import (
	"testing"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

func TestSinkTransposesCancelsInverses(t *testing.T) {
	g := &ir.Graph{}
	y := g.Apply(op.Tanh, g.Apply(op.Add, g.Apply(channelsFirst, g.AddInput(2, 4, 5, 3)), g.AddInput(3, 1, 1)))
	outputs := []*ir.Value{g.Apply(channelsLast, y), g.Apply(op.Sum{Axes: []int{0, 2, 3}}, y)}
	expectRewrite(t, "sink-transposes", g, outputs,
		"v0 = reshape(1, 1, 1, 3) x1; v1 = add x0 v0; v2 = tanh v1; v3 = sum[0 1 2] v2; v4 = reshape(1, 3, 1, 1) v3; return v2 v4")
}

func TestSinkTransposesKeepsConflictingLayouts(t *testing.T) {
	g := &ir.Graph{}
	x := g.AddInput(2, 2, 2, 2)
	y := g.Apply(op.Add, g.Apply(channelsFirst, x), g.Apply(channelsLast, x))
	expectRewrite(t, "sink-transposes", g, []*ir.Value{y}, "v0 = transpose[0 3 1 2] x0; v1 = transpose[0 2 3 1] x0; v2 = add v0 v1; return v2")
}
