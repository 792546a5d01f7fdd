package metrics

type multiLabel struct {
	classification, regression Accumulator
	outputsAreLogits           bool
	probabilities              []float64
}

// NewMultiLabel returns an accumulator that treats each output as one binary decision.
// Its regression metrics compare the probabilities with the targets, as in [NewRegression].
func NewMultiLabel(labelCount int, targetScale float64, outputsAreLogits bool) Accumulator {
	return &multiLabel{
		classification: NewClassification(2, false), regression: NewRegression(labelCount, targetScale),
		outputsAreLogits: outputsAreLogits,
	}
}

func (m *multiLabel) AddBatch(outputs, targets []float64) {
	m.probabilities = append(m.probabilities[:0], outputs...)
	ConvertToLabelProbabilities(m.probabilities, m.outputsAreLogits)
	m.classification.AddBatch(m.probabilities, targets)
	m.regression.AddBatch(m.probabilities, targets)
}

func (m *multiLabel) Summarize() Summary { return mergeSummaries(m.classification, m.regression) }
