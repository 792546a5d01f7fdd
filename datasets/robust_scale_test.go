package datasets_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/preprocess"
)

// fitFeatureScale returns the scale of a feature x for a target y. generateRow takes a row's index and a normal deviate.
func fitFeatureScale(t *testing.T, isRobust bool, generateRow func(i int, normal float64) (x, y float64)) preprocess.Scale {
	t.Helper()
	var contents strings.Builder
	contents.WriteString("x,target\n")
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 1000 {
		x, y := generateRow(i, rng.NormFloat64())
		fmt.Fprintf(&contents, "%e,%e\n", x, y)
	}
	return fitStoredPreparation(t, contents.String(), datasets.Options{RobustScaling: isRobust}).Columns[0].Scales[0]
}

func TestRobustScaleIgnoresOutliers(t *testing.T) {
	for name, computeTarget := range map[string]func(float64) float64{
		"linear":    func(x float64) float64 { return 2 * x },
		"quadratic": func(x float64) float64 { return x * x },
		"classes":   func(x float64) float64 { return math.Copysign(1, x) },
	} {
		generateRow := func(i int, x float64) (float64, float64) {
			if i%100 == 7 {
				return 999999, computeTarget(x)
			}
			return x, computeTarget(x)
		}
		scale := fitFeatureScale(t, true, generateRow)
		if step := scale.Apply(1) - scale.Apply(-1); step < 1.5 || step > 2.5 || scale.Apply(math.Inf(1)) > 8 {
			t.Errorf("%s: scale %+v maps [-1, 1] to a width of %v, expected about 2, with bounded outliers", name, scale, step)
		}
		if scale := fitFeatureScale(t, false, generateRow); scale != (preprocess.Scale{Mean: scale.Mean, StdDev: scale.StdDev}) || scale.StdDev < 9e4 {
			t.Errorf("%s: got %+v without RobustScaling, expected plain standardization", name, scale)
		}
	}
}

func TestRobustScaleFollowsSkewedTarget(t *testing.T) {
	linear := fitFeatureScale(t, true, func(_ int, z float64) (float64, float64) { return math.Exp(2 * z), 3 * math.Exp(2*z) })
	if ratio := (linear.Apply(200) - linear.Apply(0)) / (linear.Apply(1) - linear.Apply(0)); math.Abs(ratio-200) > 1e-6 {
		t.Errorf("scale %+v is not linear over the training range: got ratio %v, expected 200", linear, ratio)
	}
	if actual, expected := linear.Apply(700), (700-linear.Mean)/linear.StdDev; actual <= linear.High || actual < 0.95*expected {
		t.Errorf("scale %+v maps 700 to %v, expected an extrapolation towards %v", linear, actual, expected)
	}
	logarithmic := fitFeatureScale(t, true, func(_ int, z float64) (float64, float64) { return math.Exp(3 * z), z })
	for _, z := range []float64{-1, 0, 1, 2} {
		if actual := logarithmic.Apply(math.Exp(3 * z)); math.Abs(actual-z) > 0.25 {
			t.Errorf("scale %+v maps exp(3·%v) to %v, expected about %v", logarithmic, z, actual, z)
		}
	}
}

func TestRobustScaleOfMostlyZeroFeature(t *testing.T) {
	scale := fitFeatureScale(t, true, func(i int, _ float64) (float64, float64) {
		switch {
		case i == 5:
			return 1e9, 0
		case i%10 == 0:
			return 1, 1
		}
		return 0, 0
	})
	if step := scale.Apply(1) - scale.Apply(0); math.Abs(step-1/0.3) > 0.1 { // The indicator's standard deviation is 0.3.
		t.Errorf("scale %+v separates 0 and 1 by %v, expected 3.33", scale, step)
	}
}

func TestScaleFormula(t *testing.T) {
	scale := preprocess.Scale{Mean: 1, StdDev: 2, Center: 3, Width: 4, Low: -1, High: 0.5, Margin: 2}
	for x, expected := range map[float64]float64{3: -0.5, 3 + 4*math.Sinh(6): 0.5 + 2*math.Tanh(1), math.Inf(-1): -3, math.NaN(): 0} {
		if actual := scale.Apply(x); !(math.Abs(actual-expected) < 1e-12) {
			t.Errorf("Apply(%v) = %v, expected %v", x, actual, expected)
		}
	}
}

func TestRobustScaleFindsMaskedLinearEffect(t *testing.T) {
	var contents strings.Builder
	contents.WriteString("minor,major,target\n")
	rng := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		minor, major := math.Exp(3*rng.NormFloat64()), math.Exp(3*rng.NormFloat64())
		fmt.Fprintf(&contents, "%e,%e,%e\n", minor, major, minor+1000*major)
	}
	scale := fitStoredPreparation(t, contents.String(), datasets.Options{RobustScaling: true}).Columns[0].Scales[0]
	if ratio := (scale.Apply(2000) - scale.Apply(1)) / (scale.Apply(2) - scale.Apply(1)); math.Abs(ratio-1999) > 1e-3 {
		t.Errorf("scale %+v is not linear over the training range: got ratio %v, expected 1999", scale, ratio)
	}
}

func TestRobustScaleIgnoresFrequentSentinel(t *testing.T) {
	for _, sentinel := range []float64{-9999, 9999} {
		scale := fitFeatureScale(t, true, func(i int, x float64) (float64, float64) {
			if i%3 == 0 {
				return sentinel, x
			}
			return x, x
		})
		if step := scale.Apply(1) - scale.Apply(-1); step < 1 {
			t.Errorf("sentinel %v: scale %+v maps [-1, 1] to a width of %v, expected at least 1", sentinel, scale, step)
		}
	}
}

func TestRobustScalingDropsTargetOutliers(t *testing.T) {
	for name, c := range map[string]struct {
		generateRow   func(isRare bool, normal float64) (x, y float64)
		expectedCount int
	}{
		"sentinel": {func(isRare bool, z float64) (float64, float64) { return z, chooseValue(isRare, 999999, z) }, 990},
		"explained by a feature": {func(isRare bool, z float64) (float64, float64) {
			return chooseValue(isRare, 1, 0), chooseValue(isRare, 1000, 0) + z
		}, 1000},
		"heavy tail":    {func(_ bool, z float64) (float64, float64) { return z, math.Exp(2 * z) }, 1000},
		"zero-inflated": {func(isRare bool, z float64) (float64, float64) { return z, chooseValue(isRare, 1000+z, 0) }, 1000},
	} {
		var contents strings.Builder
		contents.WriteString("x,target\n")
		rng := rand.New(rand.NewPCG(1, 2))
		for i := range 1000 {
			x, y := c.generateRow(i%100 == 7, rng.NormFloat64())
			fmt.Fprintf(&contents, "%e,%e\n", x, y)
		}
		data := must(prepareFile(t, contents.String(), datasets.Options{RobustScaling: true}, datasets.Split{Validation: 0.2}))
		if actual := data.Train.Len() + data.Validation.Len(); actual != c.expectedCount {
			t.Errorf("%s: got %d rows, expected %d", name, actual, c.expectedCount)
		}
		if scale := data.Train.Preparation().Target.Scales[0]; name == "sentinel" && math.Abs(scale.StdDev-1) > 0.1 {
			t.Errorf("%s: got target scale %+v, expected a standard deviation of 1", name, scale)
		}
	}
}

func chooseValue(condition bool, ifTrue, ifFalse float64) float64 {
	if condition {
		return ifTrue
	}
	return ifFalse
}
