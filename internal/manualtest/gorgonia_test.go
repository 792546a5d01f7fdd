package main

import (
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/migrate"
	"github.com/descent/descent/optim"
)

// newStockGraph returns the cost Σ(w − x)² at w = (1, 2) and x = (3, −1).
func newStockGraph(t *testing.T) (g *gorgonia.ExprGraph, cost, residual *gorgonia.Node, learnables gorgonia.Nodes) {
	t.Helper()
	g = gorgonia.NewGraph()
	w := gorgonia.NewVector(g, gorgonia.Float64, gorgonia.WithName("w"), gorgonia.WithShape(2), gorgonia.WithValue(newTensor([]float64{1, 2}, 2)))
	x := gorgonia.NewVector(g, gorgonia.Float64, gorgonia.WithName("x"), gorgonia.WithShape(2))
	check(t, gorgonia.Let(x, newTensor([]float64{3, -1}, 2)))
	residual = gorgonia.Must(gorgonia.Sub(w, x))
	return g, gorgonia.Must(gorgonia.Sum(gorgonia.Must(gorgonia.Square(residual)))), residual, gorgonia.Nodes{w}
}

// checkFirstStep relies on the first step of Adam and Eve being the rate, 1e-3, against the gradient's sign.
func checkFirstStep(t *testing.T, vm gorgonia.VM, solver gorgonia.Solver, learnables gorgonia.Nodes) {
	t.Helper()
	check(t, vm.RunAll())
	grad, err := learnables[0].Grad()
	check(t, err)
	checkClose(t, "gradient", grad.Data().([]float64), []float64{-4, 6}, 0)
	check(t, solver.Step(gorgonia.NodesToValueGrads(learnables)))
	checkClose(t, "weights", learnables[0].Value().Data().([]float64), []float64{1.001, 1.999}, 1e-9)
	vm.Reset()
	check(t, vm.Close())
}

func TestMigrationSnippetBefore(t *testing.T) {
	g, cost, _, learnables := newStockGraph(t)

	gorgonia.Grad(cost, learnables...) //nolint:errcheck // The snippet is verbatim, and checkFirstStep checks the gradient.
	vm := gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(learnables...))
	solver := gorgonia.NewAdamSolver()

	checkFirstStep(t, vm, solver, learnables)
}

func TestMigrationSnippetAfter(t *testing.T) {
	_, cost, residual, learnables := newStockGraph(t)
	var costValue gorgonia.Value
	gorgonia.Read(cost, &costValue)

	vm, err := migrate.Import(cost, learnables...)
	check(t, err)
	solver, err := migrate.NewSolver(optim.NewEve(1e-3), cost)
	check(t, err)

	vm.Watch(residual)
	vm.SetTraining(false)
	checkFirstStep(t, vm, solver, learnables)
	checkClose(t, "cost", []float64{costValue.Data().(float64), cost.Value().Data().(float64)}, []float64{13, 13}, 0)
	checkClose(t, "residual", residual.Value().Data().([]float64), []float64{-2, 3}, 0)
	values, err := graph.Eval(graph.Hessian(vm.Node(cost), vm.Node(learnables[0])))
	check(t, err)
	checkClose(t, "Hessian", values[0].Float64s(), []float64{2, 0, 0, 2}, 0)
}
