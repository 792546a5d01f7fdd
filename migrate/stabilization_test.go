package migrate_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/migrate"
)

func newVectorNode(g *G.ExprGraph, name string, values ...float64) *G.Node {
	return G.NewVector(g, G.Float64, G.WithName(name), G.WithShape(len(values)), G.WithValue(tensor.New(tensor.WithBacking(values))))
}

// newStabilizingGraph returns a graph in which Log(1+x) and Log(1-x) are rewritten.
// Gorgonia compares the 1 by pointer with its own constant, which BinaryXent adds to the graph.
func newStabilizingGraph() *G.ExprGraph {
	g := G.NewGraph()
	must(G.BinaryXent(newVectorNode(g, "unused p", 0.5, 0.5), newVectorNode(g, "unused y", 0, 1)))
	return g
}

func TestImportStabilizedOps(t *testing.T) {
	const target = 0.3
	point := []float64{0.2, 0.5, 0.7}
	newOne := func() *G.Node { return G.NewConstant(1.0) }
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	crossEntropy := func(p float64) float64 { return -target*math.Log(p) - (1-target)*math.Log(1-p) }
	binaryXent := func(p *G.Node) (*G.Node, error) {
		return G.BinaryXent(p, newVectorNode(p.Graph(), "y", target, target, target))
	}
	for name, c := range map[string]struct {
		build    func(x *G.Node) (*G.Node, error)
		expected func(x float64) float64
	}{
		"BinaryXent":            {binaryXent, crossEntropy},
		"BinaryXent of sigmoid": {func(x *G.Node) (*G.Node, error) { return binaryXent(must(G.Sigmoid(x))) }, func(x float64) float64 { return crossEntropy(sigmoid(x)) }},
		"two BinaryXent": {
			func(x *G.Node) (*G.Node, error) { return G.Add(must(binaryXent(x)), must(binaryXent(must(G.Tanh(x))))) },
			func(x float64) float64 { return crossEntropy(x) + crossEntropy(math.Tanh(x)) },
		},
		"log(1+x)": {func(x *G.Node) (*G.Node, error) { return G.Log(must(G.Add(newOne(), x))) }, math.Log1p},
		"log(x+1)": {func(x *G.Node) (*G.Node, error) { return G.Log(must(G.Add(x, newOne()))) }, math.Log1p},
		"log(1-x)": {func(x *G.Node) (*G.Node, error) { return G.Log(must(G.Sub(newOne(), x))) }, func(x float64) float64 { return math.Log(1 - x) }},
		"expm1":    {G.Expm1, math.Expm1},
		"exp(x)-1": {func(x *G.Node) (*G.Node, error) { return G.Sub(must(G.Exp(x)), newOne()) }, math.Expm1},
		"log(1+exp(x))": {
			func(x *G.Node) (*G.Node, error) { return G.Log(must(G.Add(newOne(), must(G.Exp(x))))) },
			func(x float64) float64 { return math.Log(1 + math.Exp(x)) },
		},
		"log(1-sigmoid(x))": {
			func(x *G.Node) (*G.Node, error) { return G.Log(must(G.Sub(newOne(), must(G.Sigmoid(x))))) },
			func(x float64) float64 { return math.Log(1 - sigmoid(x)) },
		},
		"log1p(-sigmoid(x))": {
			func(x *G.Node) (*G.Node, error) { return G.Log1p(must(G.Neg(must(G.Sigmoid(x))))) },
			func(x float64) float64 { return math.Log(1 - sigmoid(x)) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkCostAndGradient(t, point, c.build, func(w []float64) float64 { return c.expected(w[0]) + c.expected(w[1]) + c.expected(w[2]) })
		})
	}
	t.Run("log(x*softmax(x))", func(t *testing.T) {
		checkCostAndGradient(t, point,
			func(x *G.Node) (*G.Node, error) { return G.Log(must(G.HadamardProd(x, must(G.SoftMax(x))))) },
			func(w []float64) float64 { return math.Log(floats.Prod(w)) + floats.Sum(w) - 3*floats.LogSumExp(w) })
	})
}

// checkCostAndGradient compares the imported sum of build with cost and its finite differences.
func checkCostAndGradient(t *testing.T, point []float64, build func(x *G.Node) (*G.Node, error), cost func([]float64) float64) {
	t.Helper()
	x := newVectorNode(newStabilizingGraph(), "x", point...)
	sum := must(G.Sum(must(build(x))))
	machine, err := migrate.Import(sum, x)
	if err != nil {
		t.Fatal(err)
	}
	runMachine(t, machine)
	actual := append(toFloat64s(must(x.Grad())), toFloat64s(sum.Value())...)
	expected := append(fd.Gradient(nil, cost, point, &fd.Settings{Formula: fd.Central}), cost(point))
	if !floats.EqualApprox(actual, expected, 1e-7) {
		t.Errorf("gradient and cost = %v, expected %v", actual, expected)
	}
}

func TestImportRejectsCorruptedGraphs(t *testing.T) {
	for expected, build := range map[string]func(x *G.Node) *G.Node{
		"removed a node": func(x *G.Node) *G.Node {
			shifted := must(G.Add(x, G.NewConstant(1.0)))
			product := must(G.HadamardProd(shifted, x))
			return must(G.Add(product, must(G.Log(shifted))))
		},
		"turn a SoftMax": func(x *G.Node) *G.Node {
			return must(G.BinaryXent(must(G.SoftMax(x)), newVectorNode(x.Graph(), "y", 0, 1)))
		},
	} {
		x := newVectorNode(newStabilizingGraph(), "x", 1, 2)
		if _, err := migrate.Import(must(G.Sum(build(x))), x); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected %q", err, expected)
		}
	}
}
