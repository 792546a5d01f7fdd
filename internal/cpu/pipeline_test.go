package cpu_test

import (
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/cpu"
	"github.com/descent/descent/internal/exprgraph"
)

// An optimizationCase is a graph with the plan that one pass achieves.
type optimizationCase struct {
	expectedSteps string
	// prerequisite is a pass that creates the opportunity, if the graph has none by itself.
	prerequisite string
	build        func(r *generator) node
}

// newImages returns a batch that is stored with its channels last.
func newImages(r *generator) node { return r.newLeaf(8, 4, 4, 3).Transpose(0, 3, 1, 2) }

func toChannelsLast(x node) node { return x.Transpose(0, 2, 3, 1) }

func applyMaxPool(x node) node { return x.MaxPool2D([2]int{2, 2}, graph.Window{}) }

func newConvolution(r *generator) node {
	return newImages(r).Conv2D(r.newParam(1, 1, 3, 5).Transpose(3, 2, 0, 1), graph.Window{})
}

// newRecurrence returns a function of the final state of a recurrent network.
func newRecurrence(r *generator, rowCount, width int) node {
	weight := r.newParam(width, width)
	final, _ := graph.Scan([]node{r.newParam(rowCount, width)}, []node{r.newParam(5, rowCount, width)}, func(h, x []node) (_, _ []node) {
		return []node{h[0].MatMul(weight).Add(x[0]).Tanh()}, nil
	})
	return final[0].Exp()
}

var optimizationCases = map[string]optimizationCase{
	"commute-relu-max-pool": {"max-pool (8, 2, 2, 3); copy (8, 3, 2, 2); relu (8, 3, 2, 2); copy (8, 2, 2, 3);", "", func(r *generator) node {
		return toChannelsLast(applyMaxPool(newImages(r).ReLU()))
	}},
	"algebraic-simplification": {"mul (4);", "", func(r *generator) node {
		return r.newLeaf(4).Scale(1).Pow(2)
	}},
	"sink-transposes": {"tanh (8, 4, 4, 3);", "", func(r *generator) node {
		return toChannelsLast(newImages(r).Tanh())
	}},
	"fold-scatter-sum": {"max-pool (8, 2, 2, 3); cos (8, 2, 2, 3); mul (8, 2, 2, 3); sum (1, 1, 1, 3);", "sink-transposes", func(r *generator) node {
		x := newImages(r)
		return graph.Grad(applyMaxPool(x).Sin().Sum(), x).Sum(0, 2, 3)
	}},
	"late-algebraic-simplification": {"sub (8, 4, 4, 3);", "sink-transposes", func(r *generator) node {
		return r.newParam(8, 4, 4, 3).Add(toChannelsLast(newImages(r).Neg()))
	}},
	"cse": {"exp (4); mul (4);", "", func(r *generator) node {
		x := r.newLeaf(4)
		return x.Exp().Mul(x.Exp())
	}},
	"split-k": {"matmul (2, 8, 4); add (8, 4);", "", func(r *generator) node {
		return r.newParam(8, 256).MatMul(r.newLeaf(256, 4))
	}},
	"prune-loops":       {"scan[5] (96); exp (2, 3);", "", func(r *generator) node { return newRecurrence(r, 2, 3) }},
	"pack-loop-weights": {"pack-panels (3, 3); scan[5] (96); exp (2, 3);", "prune-loops", func(r *generator) node { return newRecurrence(r, 2, 3) }},
	"block-loop-rows":   {"scan[5] in 2 blocks (688); exp (20, 15);", "prune-loops", func(r *generator) node { return newRecurrence(r, 20, 15) }},
	"fuse-conv-bias": {"conv, add (8, 4, 4, 5);", "sink-transposes", func(r *generator) node {
		return toChannelsLast(newConvolution(r).Add(r.newParam(5, 1, 1)))
	}},
	"fuse-conv-pool": {"conv, max-pool (8, 2, 2, 5);", "sink-transposes", func(r *generator) node {
		return toChannelsLast(applyMaxPool(newConvolution(r)))
	}},
	"fuse-elementwise": {"exp, tanh (4);", "", func(r *generator) node {
		return r.newLeaf(4).Exp().Tanh()
	}},
}

// TestEachOptimizationAlone compiles each case with and without its pass, and with no other optimization.
func TestEachOptimizationAlone(t *testing.T) {
	for _, name := range cpu.ListOptimizations() {
		c, ok := optimizationCases[name]
		if !ok {
			t.Errorf("the pass %q has no entry in optimizationCases", name)
			continue
		}
		r := newGenerator(1, 1, tensor.Float32)
		output := c.build(r)
		listSteps := func(enabled ...string) string {
			disabled := slices.DeleteFunc(cpu.ListOptimizations(), func(name string) bool { return slices.Contains(enabled, name) })
			plan := compile[float32](t, exprgraph.Signature{Outputs: toExprs(output), Trainable: toExprs(r.params...)}, disabled...)
			return strings.Join(strings.Fields(strings.ReplaceAll(plan.String(), "\n", "; ")), " ")
		}
		if got := listSteps(name, c.prerequisite); got != c.expectedSteps {
			t.Errorf("with %s the steps are %q, expected %q", name, got, c.expectedSteps)
		}
		if listSteps(c.prerequisite) == c.expectedSteps {
			t.Errorf("disabling %s does not change the steps", name)
		}
	}
	if got, expected := len(cpu.ListOptimizations()), len(optimizationCases); got != expected {
		t.Errorf("the pipeline has %d optimizations, expected %d", got, expected)
	}
}
