package metrics

import "math"

type regression struct {
	targetScale                       float64
	elementCount                      int
	absoluteErrorSum, squaredErrorSum float64
	// These follow Welford's algorithm, with one mean and one count per target column.
	targetCounts      []int
	targetMeans       []float64
	totalSumOfSquares float64
}

// NewRegression returns an accumulator of RMSE, MAE and R², for targetCount targets
// per example. It multiplies RMSE and MAE by targetScale.
func NewRegression(targetCount int, targetScale float64) Accumulator {
	return &regression{targetScale: targetScale, targetCounts: make([]int, targetCount), targetMeans: make([]float64, targetCount)}
}

func (r *regression) AddBatch(outputs, targets []float64) {
	if len(outputs) != len(targets) { // A custom loss may compare tensors of different shapes.
		return
	}
	width := len(r.targetMeans)
	for i, target := range targets {
		if math.IsNaN(target) {
			continue
		}
		column := i % width
		mean := &r.targetMeans[column]
		residual, delta := outputs[i]-target, target-*mean
		r.targetCounts[column]++
		*mean += delta / float64(r.targetCounts[column])
		r.elementCount++
		r.absoluteErrorSum += math.Abs(residual)
		r.squaredErrorSum += residual * residual
		r.totalSumOfSquares += delta * (target - *mean)
	}
}

func (r *regression) Summarize() Summary {
	count := float64(r.elementCount)
	return Summary{
		RMSE: r.targetScale * math.Sqrt(r.squaredErrorSum/count),
		MAE:  r.targetScale * r.absoluteErrorSum / count,
		R2:   1 - r.squaredErrorSum/r.totalSumOfSquares,
	}
}
