package graph_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/optim"
)

func TestRepeatedGrad(t *testing.T) {
	g := graph.New(tensor.Float64)
	x := g.Param("x", tensor.New(tensor.FromScalar(5.0)))
	shared := x.Square()
	first := graph.Grad(shared.Mul(x), x)
	expectClose(t, "(x³)'", eval(t, first), []float64{75}, 0)
	expectClose(t, "(x³)''", eval(t, graph.Grad(first, x)), []float64{30}, 0)
	expectClose(t, "(3x²)'", eval(t, graph.Grad(shared.Scale(3), x)), []float64{30}, 0)
}

func TestDerivativesAreNodes(t *testing.T) {
	g := graph.New(tensor.Float64)
	x := g.Param("x", tensor.New(tensor.FromScalar(5.0)))
	expectClose(t, "the Hessian of x³", eval(t, graph.Hessian(x.Pow(3), x)), []float64{30}, 0)
	fourth := graph.Hessian(graph.Hessian(x.Mul(x.Sin()), x), x)
	expectClose(t, "the fourth derivative of x sin x", eval(t, fourth), []float64{5*math.Sin(5) - 4*math.Cos(5)}, 1e-15)
}

func TestHessianGraphDoesNotGrow(t *testing.T) {
	countNodes := func(n int) int {
		g := graph.New(tensor.Float32)
		w := g.Input("w", n, 3)
		graph.Hessian(g.Input("x", 4, n).MatMul(w).Tanh().LogSumExp(), w)
		return len(g.ExprGraph().AllNodes())
	}
	if few, many := countNodes(2), countNodes(500); few != many {
		t.Errorf("6 parameters take %d nodes, and 1500 take %d", few, many)
	}
}

func TestStockGradUsesOurSymDiff(t *testing.T) {
	g := graph.New(tensor.Float64)
	x := g.Param("x", dense.Wrap([]float64{1, 2, 3}, shape{3}))
	grads, err := gorgonia.Grad(x.Square().Sum().Unwrap(), x.Unwrap())
	if err == nil {
		err = gorgonia.NewTapeMachine(g.ExprGraph()).RunAll()
	}
	if err != nil {
		t.Fatal(err)
	}
	expectClose(t, "the gradient", copyElements(t, exprgraph.Tensor(grads[0].Value())), []float64{2, 4, 6}, 0)
}

func TestConstReadsViews(t *testing.T) {
	matrix := func() *tensor.Dense { return dense.Wrap([]float32{1, 2, 3, 4, 5, 6}, shape{2, 3}) }
	transposed := matrix()
	column, err := matrix().Slice(nil, tensor.S(1))
	if err != nil || transposed.T() != nil {
		t.Fatal("could not create the views")
	}
	g := graph.New(tensor.Float32)
	expectClose(t, "the transpose", eval(t, g.Const(transposed)), []float64{1, 4, 2, 5, 3, 6}, 0)
	expectClose(t, "the column", eval(t, g.Const(column.(*tensor.Dense))), []float64{2, 5}, 0)
	g.Param("w", transposed)
	if g.Err() == nil {
		t.Error("a parameter shares a transposed view")
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	other := graph.New(tensor.Float32).Scalar(1)
	for expected, build := range map[string]func(x node) node{
		"matmul of (2, 3) and (2, 3): 3 columns do not match 2 rows": func(x node) node { return x.MatMul(x.Neg()) },
		"matmul of (2, 3) and (2)":                                   func(x node) node { return x.MatMul(x.Sum(1)) },
		"a scalar is not a matrix":                                   func(x node) node { return x.Sum().MatMul(x) },
		"add of (2, 3) and (3, 2): sizes 2 and 3 do not broadcast":   func(x node) node { return x.Add(x.T()) },
		"sum of (2, 3): there is no axis -3":                         func(x node) node { return x.Sum(-3) },
		"axis 1 is given twice":                                      func(x node) node { return x.Max(1, -1) },
		"6 elements cannot become 4":                                 func(x node) node { return x.Reshape(4) },
		"6 elements do not fit (-1, 0)":                              func(x node) node { return x.Reshape(-1, 0) },
		"must name each axis once":                                   func(x node) node { return x.Transpose(0) },
		"1:4:1 is not a range":                                       func(x node) node { return x.Slice(1, 1, 4) },
		"the other axes must agree":                                  func(x node) node { return graph.Concat(1, x, x.Sum(1)) },
		"only axes of length 1":                                      func(x node) node { return x.BroadcastTo(3) },
		"the loss must be a scalar":                                  func(x node) node { return graph.Grad(x, x) },
		"different graphs":                                           func(x node) node { return x.Add(other) },
		"a zero Node":                                                func(x node) node { return x.Add(node{}) },
		"belongs to no graph":                                        func(node) node { return node{}.Exp() },
		"more than the limit":                                        func(x node) node { return x.Graph().Input("big", 1<<20, 1<<20) },
		`parameter "w": the tensor is nil`:                           func(x node) node { return x.Graph().Param("w", nil) },
		"holds float64, not float32":                                 func(x node) node { return x.Graph().Param("w", dense.Zeros(tensor.Float64, nil)) },
		`input "y" has no value`:                                     func(x node) node { return x.Graph().Input("y", 2) },
		"index 3 is not an integer from 0 to 2":                      func(x node) node { return x.Gather(1, x.Sum().Shift(3)) },
		"one-hot: index 0.5":                                         func(x node) node { return x.Shift(0.5).OneHot(2) },
	} {
		x := build(graph.New(tensor.Float32).Param("x", dense.Zeros(tensor.Float32, shape{2, 3})))
		// Ops on an invalid node must neither panic nor replace the error.
		x = x.Reshape(-1).Unsqueeze(0).Softmax(1).T().At(0).LogSumExp()
		_, err := graph.Eval(x, graph.Grad(x, x))
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got the error %q, expected %q", err, expected)
		}
	}
}

func TestBuildingFromManyGoroutines(t *testing.T) {
	shared := graph.New(tensor.Float64)
	var builders sync.WaitGroup
	for i := range 8 {
		builders.Go(func() {
			for range 20 {
				g := []*graph.Graph{shared, graph.New(tensor.Float64)}[i%2]
				x := g.Param("x", dense.Wrap([]float64{float64(i)}, shape{1, 1}))
				got, err := graph.Eval(graph.Grad(x.MatMul(x).Sum(), x))
				if err != nil || got[0].Float64s()[0] != float64(2*i) {
					t.Errorf("got %v, %v, expected %d", got, err, 2*i)
				}
			}
		})
	}
	builders.Wait()
}

func TestObjectiveAllocatesNothing(t *testing.T) {
	g, rng := graph.New(tensor.Float32), rand.New(rand.NewPCG(1, 2))
	w := g.Param("w", newRandomTensor(rng, tensor.Float32, shape{300, 200}))
	loss := g.Const(newRandomTensor(rng, tensor.Float32, shape{100, 300})).MatMul(w).LogSoftmax(1).Mean()
	objective, err := graph.NewObjective(loss, w)
	if err != nil {
		t.Fatal(err)
	}
	optimizer, err := optim.New(optim.NewAdam(0.1), objective.Point())
	if err != nil {
		t.Fatal(err)
	}
	n := testing.AllocsPerRun(20, func() { _, err = optimizer.Step(objective) })
	if n != 0 || err != nil {
		t.Errorf("a step makes %v allocations, with error %v", n, err)
	}
}

func TestWriteDotEscapesNames(t *testing.T) {
	var text strings.Builder
	if err := graph.WriteDot(&text, graph.New(tensor.Float32).Input(`a"]\N&`, 2).Exp()); err != nil {
		t.Fatal(err)
	}
	const expected = `digraph {
	n0 [shape=ellipse, label="a\"]\\N&amp;\n(2)"]
	n1 [shape=box, label="exp\n(2)"]
	n0 -> n1
}
`
	if text.String() != expected {
		t.Errorf("got\n%s", text.String())
	}
}
