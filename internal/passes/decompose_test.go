package passes

import (
	"testing"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

func TestDecomposeElementwise(t *testing.T) {
	g := &ir.Graph{}
	y := g.Apply(op.Softplus, g.Apply(op.StopGradient, g.AddInput(3)))
	expectRewrite(t, "decompose", g, []*ir.Value{y}, "v0 = abs x0; v1 = neg v0; v2 = exp v1; v3 = relu x0; v4 = log1p v2; v5 = add v3 v4; return v5")
}

func TestDecomposePaddedPool(t *testing.T) {
	g, window := &ir.Graph{}, poolWindow
	window.Image[1], window.Pad[1] = 2, 1
	x := g.AddInput(1, 4, 2, 3)
	y := g.Apply(op.MaxPoolGather{Window: window}, x, x)
	expectRewrite(t, "decompose", g, []*ir.Value{y}, "v0 = -Inf; v1 = broadcast(1, 4, 1, 3) v0; v2 = concat[2] v1 x0 v1; v3 = max-pool-gather v2 v2; return v3")
}
