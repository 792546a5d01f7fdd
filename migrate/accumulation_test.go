package migrate_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/migrate"
	"github.com/descent/descent/optim"
)

func letVector(t *testing.T, n *G.Node, values ...float64) {
	t.Helper()
	if err := G.Let(n, tensor.New(tensor.WithBacking(values))); err != nil {
		t.Fatal(err)
	}
}

func TestGradientsAccumulateAsOnTheTapeMachine(t *testing.T) {
	for name, newSolver := range map[string]func(cost *G.Node) G.Solver{
		"stock SGD":     func(*G.Node) G.Solver { return G.NewVanillaSolver(G.WithLearnRate(0.1)) },
		"stock Adam":    func(*G.Node) G.Solver { return G.NewAdamSolver(G.WithLearnRate(0.1)) },
		"stock RMSProp": func(*G.Node) G.Solver { return G.NewRMSPropSolver(G.WithLearnRate(0.1)) },
		"Eve":           func(cost *G.Node) G.Solver { return must(migrate.NewSolver(optim.NewEve(0.1), cost)) },
	} {
		// trace returns the cost and the gradients after each run and each solver step.
		trace := func(newMachine func(p *program, cost *G.Node) G.VM) (results []float64) {
			p := newProgram(tensor.Float64)
			x := newVectorNode(p.g, "x", 0, 0, 0)
			output := must(G.Sigmoid(must(G.Add(must(G.HadamardProd(p.newWeight(3), x)), p.newWeight()))))
			cost := must(G.Mean(must(G.BinaryXent(output, newVectorNode(p.g, "y", 1, 0, 1)))))
			machine, solver := newMachine(p, cost), newSolver(cost)
			for i := range 9 {
				letVector(t, x, 1, float64(i)/4, -2)
				runMachine(t, machine)
				results = append(results, p.collectResults(cost)...)
				if i%3 == 2 {
					if err := solver.Step(G.NodesToValueGrads(p.learnables)); err != nil {
						t.Fatal(err)
					}
					results = append(results, p.collectResults(cost)...)
				}
			}
			return results
		}
		actual := trace(func(p *program, cost *G.Node) G.VM { return must(migrate.Import(cost, p.learnables...)) })
		if expected := trace(newTapeMachine); !floats.EqualApprox(actual, expected, 1e-10) {
			t.Errorf("%s:\ngot      %v\nexpected %v", name, actual, expected)
		}
	}
}

// newDotProduct returns the cost w·x, at w = (1, 2) and x = (3, 4).
func newDotProduct() (cost, w, x *G.Node) {
	g := G.NewGraph()
	w, x = newVectorNode(g, "w", 1, 2), newVectorNode(g, "x", 3, 4)
	return must(G.Sum(must(G.HadamardProd(w, x)))), w, x
}

func TestMachinesShareOneGradient(t *testing.T) {
	cost, w, _ := newDotProduct()
	must(G.Grad(cost, w))
	first, second := must(migrate.Import(cost, w, w)), must(migrate.Import(cost, w))
	runMachine(t, first)
	runMachine(t, second)
	runMachine(t, must(migrate.Import(cost)))
	if grad := toFloat64s(must(w.Grad())); !slices.Equal(grad, []float64{6, 8}) {
		t.Errorf("gradient = %v, expected [6 8]", grad)
	}
}

func TestRejectedStepDoesNotAffectTheNext(t *testing.T) {
	cost, w, x := newDotProduct()
	machine, solver := must(migrate.Import(cost, w)), must(migrate.NewSolver(optim.NewSGD(1), nil))
	for _, first := range []float64{math.NaN(), 3} {
		letVector(t, x, first, 4)
		runMachine(t, machine)
		if err := solver.Step([]G.ValueGrad{w}); errors.Is(err, optim.ErrNotFinite) != math.IsNaN(first) {
			t.Fatalf("x[0] = %v gave the error %v", first, err)
		}
	}
	if actual := toFloat64s(w.Value()); !slices.Equal(actual, []float64{-2, -2}) {
		t.Errorf("w = %v, expected [-2 -2]", actual)
	}
}

func TestSolverRejectsReorderedLearnablesAndVectorCost(t *testing.T) {
	cost, w, x := newDotProduct()
	runMachine(t, must(migrate.Import(cost, w, x)))
	solver := must(migrate.NewSolver(optim.NewAdam(1), nil))
	if err := solver.Step([]G.ValueGrad{w, x}); err != nil {
		t.Fatal(err)
	}
	if err := solver.Step([]G.ValueGrad{x, w}); err == nil || !strings.Contains(err.Error(), `was "w"`) {
		t.Errorf("reordered learnables gave the error %v", err)
	}
	if _, err := migrate.NewSolver(optim.NewEve(1), w); err == nil || !strings.Contains(err.Error(), "scalar cost") {
		t.Errorf("a vector cost gave the error %v", err)
	}
}

func TestNodeUsesTheValueOfTheLatestLet(t *testing.T) {
	cost, w, x := newDotProduct()
	machine := must(migrate.Import(cost, w))
	letVector(t, x, 5, 6)
	grad := must(graph.Eval(graph.Grad(machine.Node(cost), machine.Node(w))))[0].Float64s()
	if !slices.Equal(grad, []float64{5, 6}) {
		t.Errorf("gradient = %v, expected [5 6]", grad)
	}
}

func TestRunRejectsSliceChangedAfterImport(t *testing.T) {
	element := must(G.Slice(newVectorNode(G.NewGraph(), "x", 1, 2, 3), G.S(0)))
	machine := must(migrate.Import(element))
	runMachine(t, machine)
	if err := G.UnsafeLet(element, G.S(1)); err != nil {
		t.Fatal(err)
	}
	if err := machine.RunAll(); err == nil || !strings.Contains(err.Error(), "Slice changed") {
		t.Errorf("got the error %v", err)
	}
}

func TestEvaluationRunsDoNotAffectTheNextStep(t *testing.T) {
	cost, w, x := newDotProduct()
	machine, solver := must(migrate.Import(cost, w)), G.NewVanillaSolver()
	runMachine(t, machine)
	letVector(t, x, 100, 100)
	for _, c := range []struct {
		takesStep bool
		expected  []float64
	}{{false, []float64{3, 4}}, {true, []float64{0, 0}}} {
		machine.SetTraining(false)
		runMachine(t, machine)
		runMachine(t, machine)
		if c.takesStep {
			if err := solver.Step([]G.ValueGrad{w}); err != nil {
				t.Fatal(err)
			}
		}
		machine.SetTraining(true)
		if grad := toFloat64s(must(w.Grad())); !slices.Equal(grad, c.expected) {
			t.Errorf("takesStep = %v: gradient = %v, expected %v", c.takesStep, grad, c.expected)
		}
	}
}
