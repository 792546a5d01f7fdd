package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// FindTargetOutliers returns a predicate for the regression targets that are data errors,
// judging by the given rows, or nil if there are none. They are at most a tenth of the rows,
// are separated from the others by a wide gap, unlike a heavy tail, and no feature explains them.
func (p *Preprocessor) FindTargetOutliers(inputs, targets *Array, rows []int) (isOutlier func(float64) bool) {
	const minGapRatio, maxUnexplainedRSquared = 10, 0.25
	if !p.IsTabular() || p.Target.Kind != Numeric {
		return nil
	}
	values := extractFeature(targets, rows, 0)
	sample := newFeatureSample(values, values, 0)
	median := sample.getQuantile(0.5)
	distances := make([]float64, len(values))
	for i, y := range values {
		distances[i] = math.Abs(y - median)
	}
	slices.Sort(distances)
	// The typical non-zero distance keeps the non-zero targets of a zero-inflated column.
	minDistance, threshold := outerFence*sample.getDistanceQuantile(median, 0.5), 0.0
	for i := len(distances) - len(distances)/10; i < len(distances) && threshold == 0; i++ {
		if distances[i] > minDistance && distances[i] > minGapRatio*distances[i-1] {
			threshold = max(minDistance, minGapRatio*distances[i-1])
		}
	}
	if threshold == 0 {
		return nil
	}
	for feature := range inputs.ExampleSize() {
		present := newFeatureSample(extractFeature(inputs, rows, feature), values, 0)
		if r := stat.Correlation(present.values, present.targets, nil); r*r > maxUnexplainedRSquared {
			return nil
		}
	}
	return func(y float64) bool { return math.Abs(y-median) > threshold }
}
