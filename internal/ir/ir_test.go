package ir_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

func expectGraph(t *testing.T, g *ir.Graph, expected string) {
	t.Helper()
	if got := strings.ReplaceAll(g.String(), "\n", "; "); got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestRewriteRemovesDeadNodesAndUpdatesStages(t *testing.T) {
	g := &ir.Graph{}
	x := g.AddInput()
	g.Apply(op.Cos, x)
	negated := g.Apply(op.Neg, g.Apply(op.Sin, x))
	g.Outputs = []*ir.Value{g.Apply(op.Exp, negated), negated}
	g.RewriteValues(func(v *ir.Value) *ir.Value {
		if v == negated {
			return g.Apply(op.Scalar(2))
		}
		return nil
	})
	expectGraph(t, g, "v0 = 2; v1 = exp v0; return v1 v0")
	if stage := g.Outputs[0].Stage; stage != ir.ConstantStage {
		t.Errorf("the stage of exp(2) is %d, expected ConstantStage", stage)
	}
}

func TestOutlineCapturesEachArgumentOnce(t *testing.T) {
	g := &ir.Graph{}
	x, y := g.AddInput(3), g.AddInput(3)
	sine := g.Apply(op.Sin, y)
	product := g.Apply(op.Mul, sine, x)
	subgraph, arguments := g.Outline([]*ir.Node{product.Node, g.Apply(op.Sub, product, sine).Node})
	expectGraph(t, subgraph, "v0 = mul x0 x1; v1 = sub v0 x0; return v1")
	if !slices.Equal(arguments, []*ir.Value{sine, x}) {
		t.Errorf("got the arguments %v, expected sin(y) and x", arguments)
	}
}

func TestCompilerDoesNotDependOnGorgonia(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".", "../op", "../passes", "../cpu").Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.Lines(string(output)) {
		if strings.HasPrefix(path, "gorgonia.org/") {
			t.Errorf("the compiler depends on %s", path)
		}
	}
}
