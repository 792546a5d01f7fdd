package passes

import (
	"math"
	"testing"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

func TestCSEMergesEqualNodes(t *testing.T) {
	g := &ir.Graph{}
	x, y := g.AddInput(2, 2), g.AddInput(2, 2)
	sumExp := func(v *ir.Value, axis int) *ir.Value { return g.Apply(op.Sum{Axes: []int{axis}}, g.Apply(op.Exp, v)) }
	outputs := []*ir.Value{sumExp(x, 0), sumExp(x, 0), sumExp(x, 1), sumExp(y, 0)}
	expectRewrite(t, "cse", g, outputs, "v0 = exp x0; v1 = sum[0] v0; v2 = sum[1] v0; v3 = exp x1; v4 = sum[0] v3; return v1 v1 v2 v4")
}

// opaqueOp is an op whose String omits its attributes.
type opaqueOp struct {
	mode    string
	inverse bool
}

func (opaqueOp) String() string { return "op" }

func TestCSEComparesAttributesInsteadOfText(t *testing.T) {
	g := &ir.Graph{}
	shared := op.NewConstant(op.Float64, []float64{1}, nil)
	var outputs []*ir.Value
	for _, o := range []ir.Op{
		opaqueOp{"a", false}, opaqueOp{"b", false}, opaqueOp{"a", true}, opaqueOp{"a", false},
		shared, op.NewConstant(op.Float64, []float64{2}, nil), shared,
		op.Scalar(0), op.Scalar(math.Copysign(0, -1)),
	} {
		outputs = append(outputs, g.AddNode(o, nil, nil)...)
	}
	expectRewrite(t, "cse", g, outputs, "v0 = op; v1 = op; v2 = op; v3 = constant; v4 = constant; v5 = 0; v6 = -0; return v0 v1 v2 v0 v3 v4 v3 v5 v6")
}
