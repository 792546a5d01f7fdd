package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/descent/descent/internal/numeric"
)

// This file chooses a feature's scale under [Options].RobustScaling.
//
// No single transform suits every heavy-tailed feature: clipping or compressing the
// tail misfits a target that is linear in it, and keeping it misfits any other target.
// The training targets therefore select among a few candidates.

const (
	// clipMargin is how many standard deviations a clipped value can lie outside the inliers.
	clipMargin = 1
	// innerFence and outerFence are distances from the quartiles, in interquartile ranges.
	innerFence, outerFence = 3, 30
	// maxUnpenalizedStdDev is the standard deviation, in interquartile ranges, up to
	// which a network still resolves the bulk of a standardized feature.
	maxUnpenalizedStdDev = 5
	// minSignificantLossGain is a difference in the loss that neither chance nor a penalty explains.
	minSignificantLossGain = 100
	// maxQuantileSample bounds the values that are sorted.
	maxQuantileSample = 1 << 14
)

// fitRobustScales replaces the standard scales of the numbers and dates in inputs.
// For regression it backfits an additive model, so that each feature is compared
// with the residuals of the others, which could otherwise mask its effect.
func (p *Preprocessor) fitRobustScales(inputs, targets *Array, rows []int) {
	standardScales, classCount := p.Scales(), len(p.Target.Categories)
	residuals, slopes := extractFeature(targets, rows, 0), make([]float64, len(p.Columns))
	scaled := make([]float64, len(rows))
	passCount := 2
	if classCount > 0 {
		passCount = 1
	}
	for range passCount {
		for i, offset := range p.listFeatureOffsets() {
			scale := &p.Columns[i].Scales[0]
			if p.Columns[i].Kind == Categorical || scale.Constant {
				continue
			}
			values := extractFeature(inputs, rows, offset)
			floats.AddScaled(residuals, slopes[i], applyScale(scaled, values, *scale))
			*scale = fitRobustScale(standardScales[offset], values, residuals, classCount)
			if classCount == 0 {
				_, slopes[i] = stat.LinearRegression(applyScale(scaled, values, *scale), residuals, nil, false)
				floats.AddScaled(residuals, -slopes[i], scaled)
			}
		}
	}
}

// applyScale stores the scaled values in dst, and returns it.
func applyScale(dst, values []float64, scale Scale) []float64 {
	for i, x := range values {
		dst[i] = scale.Apply(x)
	}
	return dst
}

// fitRobustScale returns the scale of a feature, given its standard scale and its
// values. classCount is zero if the targets are not class indices.
func fitRobustScale(standard Scale, values, targets []float64, classCount int) Scale {
	f := newFeatureSample(values, targets, classCount)
	low, high := findRange(f.values)
	standard.Low, standard.High, standard.Margin = standard.Apply(low), standard.Apply(high), clipMargin

	median := f.getQuantile(0.5)
	lowerQuartile, upperQuartile := f.getQuantile(0.25), f.getQuantile(0.75)
	spread := upperQuartile - lowerQuartile
	if isRoundingDistance(spread, median) {
		spread = f.getDistanceQuantile(median, 0.5)
	}
	hasLowerTail, hasUpperTail := low < lowerQuartile-innerFence*spread, high > upperQuartile+innerFence*spread
	if spread == 0 || !hasLowerTail && !hasUpperTail {
		return standard
	}
	fitWithinFence := func(fence float64) Scale {
		return f.fitClippedScale(Scale{}, lowerQuartile-fence*spread, upperQuartile+fence*spread)
	}

	best, bestLoss := standard, math.Inf(1)
	considerScale := func(scale Scale, penalty float64) {
		if !(scale.StdDev > 0) || !numeric.IsFinite(scale.StdDev) {
			return
		}
		if loss := f.computeLoss(scale) + penalty; loss < bestLoss {
			best, bestLoss = scale, loss
		}
	}
	considerScale(fitWithinFence(innerFence), 0)
	// The logarithmic transform starts from the end that has no tail, or else from the median.
	compressed := Scale{Center: median, Width: spread}
	if !hasLowerTail {
		compressed = Scale{Center: low, Width: f.getDistanceQuantile(low, 0.1)}
	} else if !hasUpperTail {
		compressed = Scale{Center: high, Width: f.getDistanceQuantile(high, 0.1)}
	}
	considerScale(f.fitClippedScale(compressed, low, high), 0)
	// The more a linear scale compresses the bulk, the more evidence it needs from the targets.
	nonlinearLoss := bestLoss
	for _, linear := range []Scale{fitWithinFence(outerFence), standard} {
		considerScale(linear, 10*math.Log(linear.StdDev/(maxUnpenalizedStdDev*spread)))
	}
	// New data often exceeds the range of a heavy tail, so a target that is clearly linear in it needs extrapolation.
	if bestLoss < nonlinearLoss-minSignificantLossGain {
		best.Margin = 3 * (best.High - best.Low)
	}
	return best
}

func isRoundingDistance(distance, origin float64) bool { return distance <= 1e-12*math.Abs(origin) }

// A featureSample is a feature's non-missing training values, with their targets.
type featureSample struct {
	values, targets []float64
	classCount      int
	sorted          []float64 // at most maxQuantileSample of the values
	scratch         []float64 // as long as values
}

func newFeatureSample(values, targets []float64, classCount int) *featureSample {
	f := &featureSample{values: values, targets: targets, classCount: classCount}
	if slices.ContainsFunc(values, math.IsNaN) {
		f.values, f.targets = nil, nil
		for i, x := range values {
			if !math.IsNaN(x) {
				f.values, f.targets = append(f.values, x), append(f.targets, targets[i])
			}
		}
	}
	if len(f.values) <= maxQuantileSample {
		f.sorted = slices.Clone(f.values)
	} else {
		for i := range maxQuantileSample { // Unlike a fixed stride, the golden ratio does not alias with periodic data.
			_, fraction := math.Modf(float64(i) * math.Phi)
			f.sorted = append(f.sorted, f.values[int(fraction*float64(len(f.values)))])
		}
	}
	slices.Sort(f.sorted)
	f.sorted = trimSentinels(f.sorted)
	f.scratch = make([]float64, len(f.values))
	return f
}

// trimSentinels removes a minimum or a maximum that is frequent enough to be a quartile,
// but lies beyond the outer fence of the other values.
func trimSentinels(sorted []float64) []float64 {
	if len(sorted) == 0 {
		return nil
	}
	for _, extreme := range []float64{sorted[0], sorted[len(sorted)-1]} {
		others := slices.DeleteFunc(slices.Clone(sorted), func(x float64) bool { return x == extreme })
		if len(others) == 0 || 4*len(others) > 3*len(sorted) {
			continue
		}
		lower, upper := stat.Quantile(0.25, stat.Empirical, others, nil), stat.Quantile(0.75, stat.Empirical, others, nil)
		if fence := outerFence * (upper - lower); !isRoundingDistance(upper-lower, lower) && (extreme < lower-fence || extreme > upper+fence) {
			sorted = others
		}
	}
	return sorted
}

func (f *featureSample) getQuantile(p float64) float64 {
	return stat.Quantile(p, stat.Empirical, f.sorted, nil)
}

// getDistanceQuantile returns a quantile of the non-zero distances from center, or zero if there are none.
func (f *featureSample) getDistanceQuantile(center, p float64) float64 {
	var distances []float64
	for _, x := range f.sorted {
		if distance := math.Abs(x - center); !isRoundingDistance(distance, center) {
			distances = append(distances, distance)
		}
	}
	if distances == nil {
		return 0
	}
	slices.Sort(distances)
	return stat.Quantile(p, stat.Empirical, distances, nil)
}

// fitClippedScale completes a scale that has at most a Center and a Width. The values
// from lowerFence to upperFence are inliers; the others are winsorized for the moments.
func (f *featureSample) fitClippedScale(scale Scale, lowerFence, upperFence float64) Scale {
	low, high := math.Inf(1), math.Inf(-1)
	for _, x := range f.values {
		if x >= lowerFence && x <= upperFence {
			low, high = min(low, x), max(high, x)
		}
	}
	scale.StdDev = 1
	for i, x := range f.values {
		f.scratch[i] = scale.Apply(min(max(x, low), high))
	}
	scale.Mean, scale.StdDev = stat.PopMeanStdDev(f.scratch, nil)
	scale.Low, scale.High, scale.Margin = scale.Apply(low), scale.Apply(high), clipMargin
	return scale
}

// computeLoss returns n·log(1 − R²) for the scaled feature and the targets, whose differences are
// likelihood-ratio statistics. For classes, R² is the fraction of the feature's variance between classes.
func (f *featureSample) computeLoss(scale Scale) float64 {
	applyScale(f.scratch, f.values, scale)
	n := float64(len(f.values))
	var rSquared float64
	if f.classCount == 0 {
		correlation := stat.Correlation(f.scratch, f.targets, nil)
		rSquared = correlation * correlation
	} else {
		mean, variance := stat.PopMeanVariance(f.scratch, nil)
		sums, counts := make([]float64, f.classCount), make([]float64, f.classCount)
		for i, z := range f.scratch {
			class := int(f.targets[i])
			sums[class], counts[class] = sums[class]+z-mean, counts[class]+1
		}
		for class, sum := range sums {
			rSquared += sum * sum / (max(counts[class], 1) * n * variance)
		}
	}
	if math.IsNaN(rSquared) { // The targets are constant where the feature is present.
		return 0
	}
	return n * math.Log(max(1-rSquared, 1e-12))
}
