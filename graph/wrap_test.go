package graph_test

import (
	"strings"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
)

func expectError(t *testing.T, err error, substrings ...string) {
	t.Helper()
	for _, expected := range substrings {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected one that contains %q", err, expected)
		}
	}
}

func TestStockOpIsRejected(t *testing.T) {
	evaluate := func(x node) error {
		_, err := graph.Eval(x)
		return err
	}
	for name, use := range map[string]func(loss, w node) error{
		"Eval":     func(loss, _ node) error { return evaluate(loss) },
		"Grad":     func(loss, w node) error { return evaluate(graph.Grad(loss, w)) },
		"HVP":      func(loss, w node) error { return evaluate(graph.HVP(loss, w, w)) },
		"Jacobian": func(loss, w node) error { return evaluate(graph.Jacobian(loss, w)) },
		"Hessian":  func(loss, w node) error { return evaluate(graph.Hessian(loss, w)) },
		"NewObjective": func(loss, w node) error {
			_, err := graph.NewObjective(loss, w)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := graph.New(tensor.Float64)
			w := g.Param("w", dense.Wrap([]float64{1, 2, 3}, shape{3}))
			squares := gorgonia.Must(gorgonia.Square(w.Unwrap()))
			loss := g.Wrap(squares).Sum().Add(w.Sum())
			// The tape machine leaves a value on the stock node, which must not be taken for a constant.
			if err := gorgonia.NewTapeMachine(g.ExprGraph()).RunAll(); err != nil {
				t.Fatal(err)
			}
			expectError(t, use(loss, w), "square", "migrate")
		})
	}
}

func TestPlanReadsValueSetByLet(t *testing.T) {
	g := graph.New(tensor.Float64)
	stock := gorgonia.NewScalar(g.ExprGraph(), tensor.Float64, gorgonia.WithName("x"), gorgonia.WithValue(2.0))
	x := g.Wrap(stock)
	run := compile(t, graph.Grad(x.Square(), x))
	expectClose(t, "the gradient at 2", run()[0], []float64{4}, 0)
	if err := gorgonia.Let(stock, 5.0); err != nil {
		t.Fatal(err)
	}
	expectClose(t, "the gradient at 5", run()[0], []float64{10}, 0)
}

func TestFloat32IndexLimit(t *testing.T) {
	const length = 1<<24 + 2
	for name, build := range map[string]func(x node) node{
		"gather":   func(x node) node { return x.Gather(3, x.Graph().Scalar(length-1)) },
		"one-hot":  func(x node) node { return x.Sum().OneHot(length) },
		"max pool": func(x node) node { return x.MaxPool2D([2]int{1, length}, graph.Window{Stride: [2]int{1, 1}}) },
	} {
		g := graph.New(tensor.Float32)
		build(g.Input("x", 1, 1, 1, length))
		expectError(t, g.Err(), name, "float32")
	}
}
