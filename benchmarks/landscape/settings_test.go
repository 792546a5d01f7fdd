package landscape_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/descent/descent/benchmarks/landscape"
	"github.com/descent/descent/benchmarks/landscape/figure"
	"github.com/descent/descent/optim"
)

func TestComparedMethodsHaveEqualSettings(t *testing.T) {
	for _, l := range landscape.ListBuiltins() {
		getSetting := func(spec, name string) string {
			method, err := l.ParseMethod(spec)
			if err != nil {
				t.Fatal(err)
			}
			for _, setting := range method.Describe().Settings {
				if setting.Name() == name {
					return setting.Value()
				}
			}
			t.Fatalf("%s has no setting %s", spec, name)
			return ""
		}
		for _, pair := range []struct{ first, second, setting string }{
			{"gd", "sgd", "lr"}, {"gd", "momentum", "lr"}, {"momentum", "nag", "lr"}, {"momentum", "nag", "gamma"},
			{"adam", "eve", "lr"}, {"eve", "eve(beta3=0.999)", "beta3"},
		} {
			if a, b := getSetting(pair.first, pair.setting), getSetting(pair.second, pair.setting); a != b {
				t.Errorf("%s: %s is %s for %s but %s for %s", l.Name, pair.setting, a, pair.first, b, pair.second)
			}
		}
	}
}

// NAG is stable on a quadratic if lr·λ < 2(1+γ)/3, which here is lr < 0.04.
func TestFiniteExplosionCountsAsDiverged(t *testing.T) {
	valley, err := landscape.FindBuiltin("valley")
	if err != nil {
		t.Fatal(err)
	}
	for spec, expected := range map[string]bool{"nag(0.039,gamma=0.5)": false, "nag(0.041,gamma=0.5)": true} {
		trajectory, err := valley.Minimize(t.Context(), spec)
		if err != nil || (trajectory.Reason == optim.Diverged) != expected {
			t.Errorf("%s: got outcome %q at loss %v with error %v, expected diverged = %v", spec, trajectory.Reason, trajectory.Loss, err, expected)
		}
	}
}

func TestPlotsShowSettings(t *testing.T) {
	l := landscape.NewLeastSquares()
	l.MaxSteps = 3
	trajectory, err := l.Minimize(t.Context(), "eve")
	if err != nil {
		t.Fatal(err)
	}
	for name, drawPlot := range map[string]func(io.Writer, landscape.Landscape, []landscape.Trajectory) error{
		"DrawTrajectories": figure.DrawTrajectories, "DrawLossCurves": figure.DrawLossCurves, "DrawEveFeedback": figure.DrawEveFeedback,
	} {
		var images [2]bytes.Buffer
		for i, beta3 := range []float64{0.9, 0.999} {
			trajectory.Method.(*optim.Eve).Beta3 = beta3
			if err := drawPlot(&images[i], l, []landscape.Trajectory{trajectory}); err != nil {
				t.Fatal(err)
			}
		}
		if bytes.Equal(images[0].Bytes(), images[1].Bytes()) {
			t.Errorf("%s draws the same image for one trajectory with different settings", name)
		}
	}
}
