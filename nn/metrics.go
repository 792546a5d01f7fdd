package nn

import (
	"math"

	"github.com/descent/descent/internal/metrics"
	"github.com/descent/descent/internal/shapes"
)

// Metrics holds the results of evaluating a model on a set.
type Metrics struct {
	// Loss is the mean over all examples, with any class and sample weights. It includes
	// the auxiliary losses, but no L2 term.
	Loss float64

	// If the targets are class labels, Accuracy is the fraction that is predicted correctly,
	// and Confusion[i][j] counts the examples of class i that are predicted as class j.
	// Confusion is nil for more than 1,000 classes. Each pixel or position that has a label
	// counts as an example, unless its label is ignored or it is padding.
	Accuracy  float64
	Confusion [][]int

	// Otherwise these compare outputs with targets, in the targets' own units.
	// R2 is not finite if the targets are constant.
	//
	// A multi-label model has both groups: each output counts as one decision between
	// classes 0 and 1, at probability 0.5, and the errors are those of the probabilities.
	// So does [CrossEntropy] on one-hot or probability targets, whose label is their most probable class.
	RMSE, MAE, R2 float64

	// Outputs holds the fields above for each named output that has a target, with its loss
	// before the loss weight. For such a model, Loss is the total, and the others above are zero.
	Outputs map[string]Metrics
	// AuxiliaryLosses holds the losses of [Scope.AddLoss], and Custom the result of each [Metric], by name.
	AuxiliaryLosses, Custom map[string]float64
}

// Precision returns the fraction of the predictions of a class that are correct, or NaN if there are none.
func (m Metrics) Precision(class int) float64 {
	return m.computeCorrectFraction(class, func(actual int) int { return m.Confusion[actual][class] })
}

// Recall returns the fraction of a class's examples that are predicted correctly, or NaN if it has none.
func (m Metrics) Recall(class int) float64 {
	return m.computeCorrectFraction(class, func(predicted int) int { return m.Confusion[class][predicted] })
}

// computeCorrectFraction divides a diagonal element of Confusion by the sum of the row or column that getCount reads.
func (m Metrics) computeCorrectFraction(class int, getCount func(index int) int) float64 {
	if class < 0 || class >= len(m.Confusion) {
		return math.NaN()
	}
	total := 0
	for index := range m.Confusion {
		total += getCount(index)
	}
	return float64(getCount(class)) / float64(total)
}

// addOutput adds the metrics of one task to those of its model.
func (m *Metrics) addOutput(t task, output Metrics) {
	if t.outputName == "" {
		*m = output
		return
	}
	if m.Outputs == nil {
		m.Outputs = map[string]Metrics{}
	}
	m.Outputs[t.outputName] = output
	if t.lossWeight != 0 {
		m.Loss += t.lossWeight * output.Loss
	}
}

// addToEntry adds value to an element of a map, which it creates if necessary.
func addToEntry(values *map[string]float64, name string, value float64) {
	if *values == nil {
		*values = map[string]float64{}
	}
	(*values)[name] += value
}

// newAccumulator returns the accumulator of the metrics that apply to the task, for outputs whose
// class axis is last. targetScale is the standard deviation by which the targets were divided.
func (t task) newAccumulator(targetScale float64) metrics.Accumulator {
	targetSize, areLogits := shapes.Size(t.data.TargetShape()), t.outputsAreLogits(t.loss)
	switch {
	case t.isMultiLabel():
		return metrics.NewMultiLabel(targetSize, targetScale, areLogits)
	case t.hasSoftLabels():
		return metrics.NewSoftLabel(t.getClassAxisLength(), targetSize, areLogits)
	case t.hasClassAxis():
		return metrics.NewClassification(max(shapes.Size(t.outputShape)/targetSize, 2), areLogits)
	case t.data.Classes() != nil:
		return metrics.NewClassification(max(len(t.data.Classes()), shapes.Size(t.outputShape)/targetSize, 2), areLogits)
	}
	return metrics.NewRegression(targetSize, targetScale)
}
