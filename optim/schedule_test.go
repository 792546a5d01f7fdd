package optim_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/descent/descent/optim"
)

func TestScheduleBoundaryValues(t *testing.T) {
	steps := []int{0, 1, 9, 10, 29, 50, 99, 100, 101}
	for spec, expected := range map[string][]float64{
		"step(3,gamma=0.5)": {1, 1, 1, 1, 1, 0.5, 0.125, 0.125, 0.125},
		"exponential(0.5)":  {1, 1, 1, 0.5, 0.25, 0x1p-5, 0x1p-9, 0x1p-10, 0x1p-10},
		"warmup(10)":        {0.1, 0.2, 1, 1, 1, 1, 1, 1, 1},
		// These are from PyTorch's CosineAnnealingLR and OneCycleLR.
		"cosine(0.1)": {1, 0.9997779522, 0.9821321586, 0.9779754323, 0.8258081741, 0.55, 0.1002220478, 0.1, 0.1},
		"onecycle":    {0.04, 0.04281378057, 0.2506302086, 0.2951639485, 1, 0.7938934506, 4e-06, 4e-06, 4e-06},
	} {
		schedule, err := optim.ParseSchedule(spec)
		if err != nil {
			t.Fatal(err)
		}
		var actual []float64
		for _, step := range steps {
			actual = append(actual, schedule.Factor(optim.Progress{Step: step, StepsPerEpoch: 10, TotalSteps: 100}))
		}
		if !floats.EqualApprox(actual, expected, 1e-9) {
			t.Errorf("%s gives %v, expected %v", spec, actual, expected)
		}
	}
	for epochsSinceBest, expected := range []float64{1, 1, 0.5, 1, 0.5} {
		if actual := optim.Plateau(1, 0.5).(optim.PlateauSchedule).PlateauFactor(epochsSinceBest); actual != expected {
			t.Errorf("%d epochs after the best, plateau gives %v, expected %v", epochsSinceBest, actual, expected)
		}
	}
	for spec, expected := range map[string]string{"step(0)": "every must be", "cosine(2)": "between 0 and 1", "linear": "unknown schedule"} {
		if _, err := optim.ParseSchedule(spec); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s gave the error %v, expected %q", spec, err, expected)
		}
	}
}

func TestClipping(t *testing.T) {
	for _, c := range []struct{ grad, expected []float64 }{
		{[]float64{0, 0}, []float64{0, 0}},
		{[]float64{0.3, 0.4}, []float64{-0.3, -0.4}},
		{[]float64{3e200, 4e200}, []float64{-1.2, -1.6}},
		{[]float64{math.Inf(1), 1}, nil},
		{[]float64{math.NaN(), 1}, nil},
	} {
		w := []float64{0, 0}
		_, err := newOptimizer(t, parseMethod(t, "sgd(1,clip=2)"), w).Step(optim.Func(func(_, grad []float64) float64 { return float64(copy(grad, c.grad)) }))
		if c.expected == nil && errors.Is(err, optim.ErrNotFinite) {
			c.expected, err = []float64{0, 0}, nil
		}
		if err != nil || !floats.EqualApprox(w, c.expected, 1e-15) {
			t.Errorf("a gradient of %v leads to %v, with error %v", c.grad, w, err)
		}
	}
	if _, err := optim.Parse("newton(clip=1)"); err == nil || !strings.Contains(err.Error(), "supports neither clip nor weight_decay") {
		t.Errorf("got the error %v", err)
	}
}
