// Package metrics converts a model's outputs to probabilities, and compares them
// with targets. It works on Go slices and uses no Gorgonia types.
package metrics

// MaxLossRatio is the largest ratio of a run's final loss to its initial loss that does not count as divergence.
const MaxLossRatio = 100

// A Summary holds the metrics of a set, which nn.Metrics documents.
type Summary struct {
	Accuracy      float64
	Confusion     [][]int
	RMSE, MAE, R2 float64
}

// An Accumulator computes metrics over a sequence of batches.
type Accumulator interface {
	// AddBatch takes the row-major outputs and targets of one batch. It does not modify or retain them.
	// It skips each target that is NaN.
	AddBatch(outputs, targets []float64)
	// Summarize returns the metrics of all batches so far.
	Summarize() Summary
}

func mergeSummaries(classification, regression Accumulator) Summary {
	summary, decisions := regression.Summarize(), classification.Summarize()
	summary.Accuracy, summary.Confusion = decisions.Accuracy, decisions.Confusion
	return summary
}
