package passes

import (
	"testing"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

func TestFoldScatterSumNeedsBothSpatialAxes(t *testing.T) {
	g := &ir.Graph{}
	scattered := g.Apply(op.MaxPoolScatter{Window: poolWindow}, g.AddInput(5, 2, 2, 3), g.AddInput(5, 4, 4, 3))
	outputs := []*ir.Value{g.Apply(op.Sum{Axes: []int{0, 1, 2}}, scattered), g.Apply(op.Sum{Axes: []int{0, 1}}, scattered)}
	expectRewrite(t, "fold-scatter-sum", g, outputs, "v0 = max-pool-scatter x0 x1; v1 = sum[0 1 2] x0; v2 = sum[0 1] v0; return v1 v2")
}
