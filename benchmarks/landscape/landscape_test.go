package landscape_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/descent/descent/benchmarks/landscape"
	"github.com/descent/descent/optim"
)

func TestLeastSquares(t *testing.T) {
	run, err := landscape.NewLeastSquares().Minimize(t.Context(), "newton")
	if err != nil || run.Steps != 1 || !floats.EqualApprox(run.W.Float64s(), []float64{-0.5, 0, 0.5}, 1e-14) {
		t.Errorf("got %d Newton steps to %v with error %v, expected 1 step to the minimum-norm solution", run.Steps, run.W, err)
	}
	_, ends, err := landscape.SampleSolutions(t.Context(), 200, 0)
	if err != nil || len(ends) != 200 {
		t.Fatalf("got %d final points with error %v, expected 200", len(ends), err)
	}
	for _, w := range ends {
		c := (w[0] - 2*w[1] + w[2] + 3) / 6 // of the nearest solution
		distance := floats.Distance(w, []float64{c - 1, 1 - 2*c, c}, 2)
		if distance > 2e-3 || !floats.EqualApprox([]float64{distance}, []float64{landscape.ComputeSolutionDistance(w)}, 1e-12) {
			t.Fatalf("got distance %v for %v, expected %v and at most 2e-3", landscape.ComputeSolutionDistance(w), w, distance)
		}
	}
}

func TestEveryMethodReducesLossOnEveryLandscape(t *testing.T) {
	specs := []string{"newton(solver=cg)"}
	for _, method := range optim.Methods() {
		specs = append(specs, method.Describe().Name)
	}
	for _, l := range landscape.ListBuiltins() {
		for _, spec := range specs {
			run, err := l.Minimize(t.Context(), spec)
			if err != nil || run.Reason == optim.Diverged || run.Loss >= run.Path[0].Loss {
				t.Errorf("%s on %s: %s at %v, with error %v", spec, l.Name, run.Reason, run.Loss, err)
			}
			atMinimum := slices.ContainsFunc(l.Minima, func(w []float64) bool { return floats.Distance(w, run.W.Float64s(), 2) < 1e-5 })
			if run.Method.Describe().UsesLineSearch && !atMinimum {
				t.Errorf("%s on %s: %s at %v", spec, l.Name, run.Reason, run.W)
			}
		}
	}
}
