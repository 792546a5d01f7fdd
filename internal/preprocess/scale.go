package preprocess

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A Scale maps a feature x to the network input z:
//
//	u = x, or asinh((x − Center)/Width) if Width is not zero
//	z = (u − Mean)/StdDev
//	z = b + Margin·tanh((z − b)/Margin), where b = min(max(z, Low), High), if Margin is not zero
//
// A missing value becomes zero. The scale of a target has only a Mean and a StdDev.
type Scale struct {
	Mean   float64 `json:"mean"`
	StdDev float64 `json:"deviation"`
	// Center and Width compress the tails of a skewed feature.
	Center float64 `json:"center,omitempty"`
	Width  float64 `json:"width,omitempty"`
	// Low, High and Margin clip outliers smoothly.
	Low    float64 `json:"low,omitempty"`
	High   float64 `json:"high,omitempty"`
	Margin float64 `json:"margin,omitempty"`
	// Constant marks a feature that did not vary in training. It is always zero.
	Constant bool `json:"constant,omitempty"`
}

// Apply returns the network input for x.
func (s Scale) Apply(x float64) float64 {
	if s.Constant || math.IsNaN(x) {
		return 0
	}
	if s.Width != 0 {
		x = math.Asinh((x - s.Center) / s.Width)
	}
	z := (x - s.Mean) / s.StdDev
	if s.Margin == 0 || z >= s.Low && z <= s.High {
		return z
	}
	bound := min(max(z, s.Low), s.High)
	return bound + s.Margin*math.Tanh((z-bound)/s.Margin)
}

func (s Scale) isValid() bool {
	return s.StdDev > 0 && s.Width >= 0 && s.Margin >= 0 && s.Low <= s.High
}

// fitStandardScales returns the scale that standardizes each feature of a over the given rows, ignoring NaN.
func fitStandardScales(a *Array, rows []int) []Scale {
	width := a.ExampleSize()
	counts, means, squareSums := make([]float64, width), make([]float64, width), make([]float64, width)
	unique := make([]uniqueValues, width)
	for _, row := range rows {
		for j, x := range a.Float64s[row*width:][:width] {
			if !math.IsNaN(x) {
				counts[j], means[j] = counts[j]+1, means[j]+x
				unique[j].addValue(x)
			}
		}
	}
	floats.Div(means, counts)
	for _, row := range rows {
		for j, x := range a.Float64s[row*width:][:width] {
			if !math.IsNaN(x) {
				squareSums[j] += (x - means[j]) * (x - means[j])
			}
		}
	}
	scales := make([]Scale, width)
	for j := range scales {
		scales[j] = Scale{Mean: means[j], StdDev: math.Sqrt(squareSums[j] / counts[j])}
		if unique[j].isConstant() || scales[j].StdDev == 0 {
			scales[j].StdDev, scales[j].Constant = 1, true
		}
	}
	return scales
}

// fitTargetScale returns an affine scale, which a prediction can invert.
func fitTargetScale(targets *Array, rows []int) Scale {
	scale := fitStandardScales(targets, rows)[0]
	scale.Constant = false
	return scale
}

// findRange returns the minimum and the maximum of values, ignoring NaN.
func findRange(values []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, x := range values {
		if !math.IsNaN(x) {
			low, high = min(low, x), max(high, x)
		}
	}
	return low, high
}
