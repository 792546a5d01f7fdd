package exprgraph_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/op/optest"
	"github.com/descent/descent/internal/shapes"
)

func addVariable(b *op.Builder, value op.Array) op.Expr {
	return b.Wrap(exprgraph.GraphOf(b).AddVariable("x", tensor.Float64, value.Shape, dense.Wrap(slices.Clone(value.Data), value.Shape)))
}

func runTapeMachine(t *testing.T, g *gorgonia.ExprGraph) {
	t.Helper()
	if err := gorgonia.NewTapeMachine(g).RunAll(); err != nil {
		t.Fatal(err)
	}
}

func TestSymDiffMatchesFiniteDifferences(t *testing.T) {
	for _, c := range optest.Cases() {
		for i := range c.Inputs {
			if op.IsDifferentiable(c.Primitive, i) {
				t.Run(c.String(), func(t *testing.T) { checkSymDiff(t, c, i) })
			}
		}
	}
}

// checkSymDiff differentiates a weighted sum of the output by one input, with gorgonia.Grad.
func checkSymDiff(t *testing.T, c optest.Case, inputIndex int) {
	weights := c.Eval()
	for i := range weights.Data {
		weights.Data[i] = math.Sin(float64(i + 1))
	}
	expected := fd.Gradient(nil, func(x []float64) float64 {
		perturbed := optest.Case{Primitive: c.Primitive, Inputs: slices.Clone(c.Inputs)}
		perturbed.Inputs[inputIndex].Data = x
		return floats.Dot(perturbed.Eval().Data, weights.Data)
	}, c.Inputs[inputIndex].Data, &fd.Settings{Formula: fd.Central, Step: 1e-6})

	g := gorgonia.NewGraph()
	b := exprgraph.NewBuilder(g, tensor.Float64)
	var inputs []op.Expr
	for _, value := range c.Inputs {
		inputs = append(inputs, addVariable(b, value))
	}
	weighted := b.Apply(c.Primitive, inputs...).Apply(op.Mul, addVariable(b, weights))
	loss := weighted.Apply(op.Sum{Axes: shapes.Iota(len(weights.Shape))}).Reshape(nil)
	grads, err := gorgonia.Grad(exprgraph.Unwrap(loss), exprgraph.Unwrap(inputs[inputIndex]))
	if err != nil {
		t.Fatal(err)
	}
	runTapeMachine(t, g)
	got := exprgraph.Tensor(grads[0].Value())
	if !slices.Equal(got.Shape(), c.Inputs[inputIndex].Shape) || !floats.EqualApprox(got.Float64s(), expected, 1e-7) {
		t.Errorf("the gradient of input %d is %v, of shape %v; expected %v", inputIndex, got.Data(), got.Shape(), expected)
	}
}

func TestGorgoniaTraversesEdges(t *testing.T) {
	g := gorgonia.NewGraph()
	b := exprgraph.NewBuilder(g, tensor.Float64)
	x := addVariable(b, op.Array{Shape: []int{2}, Data: []float64{2, 3}})
	square := x.Apply(op.Mul, x)
	result := square.Apply(op.Sub, x)
	nodes := gorgonia.Nodes{exprgraph.Unwrap(result), exprgraph.Unwrap(square), exprgraph.Unwrap(x)}

	if sorted, err := gorgonia.Sort(g); err != nil || !slices.Equal(sorted, nodes) {
		t.Errorf("Sort returned %v, %v, expected %v", sorted, err, nodes)
	}
	if roots := g.Roots(); !slices.Equal(roots, nodes[:1]) {
		t.Errorf("Roots returned %v, expected %v", roots, nodes[:1])
	}
	for i, expected := range [][2]int{{2, 0}, {2, 1}, {0, 2}} {
		if got := [2]int{g.From(nodes[i].ID()).Len(), g.To(nodes[i].ID()).Len()}; got != expected {
			t.Errorf("%v has %v inputs and users, expected %v", nodes[i], got, expected)
		}
	}
	clone := g.Clone().(*gorgonia.ExprGraph)
	runTapeMachine(t, clone)
	if got := exprgraph.Tensor(clone.AllNodes()[2].Value()).Float64s(); !slices.Equal(got, []float64{2, 6}) {
		t.Errorf("x² − x is %v in a clone of the graph, expected [2 6]", got)
	}
}

// gorgonia.Grad removes unused constants, after which the node count repeats.
func TestConstantsStayDistinctAfterRemoveNode(t *testing.T) {
	g := gorgonia.NewGraph()
	b := exprgraph.NewBuilder(g, tensor.Float64)
	unused, two := b.Apply(op.Scalar(1)), b.Apply(op.Scalar(2))
	g.RemoveNode(exprgraph.Unwrap(unused))
	if three := b.Apply(op.Scalar(3)); three == two {
		t.Error("the constants 2 and 3 were merged")
	}
}
