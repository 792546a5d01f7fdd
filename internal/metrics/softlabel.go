package metrics

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

type softLabel struct {
	classification, regression Accumulator
	classCount                 int
	outputsAreLogits           bool
	probabilities, labels      []float64
}

// NewSoftLabel returns an accumulator for targets that are class probabilities, such as
// one-hot rows, with targetCount elements per example. The most probable class of a
// target is its label. The regression metrics compare the probabilities with the targets.
func NewSoftLabel(classCount, targetCount int, outputsAreLogits bool) Accumulator {
	return &softLabel{
		classification: NewClassification(classCount, false), regression: NewRegression(targetCount, 1),
		classCount: classCount, outputsAreLogits: outputsAreLogits,
	}
}

func (s *softLabel) AddBatch(outputs, targets []float64) {
	s.probabilities, s.labels = append(s.probabilities[:0], outputs...), s.labels[:0]
	for start := 0; start < len(targets); start += s.classCount {
		if s.outputsAreLogits {
			applySoftmax(s.probabilities[start:][:s.classCount])
		}
		label := math.NaN()
		if !math.IsNaN(targets[start]) {
			label = float64(floats.MaxIdx(targets[start:][:s.classCount]))
		}
		s.labels = append(s.labels, label)
	}
	s.classification.AddBatch(outputs, s.labels)
	s.regression.AddBatch(s.probabilities, targets)
}

func (s *softLabel) Summarize() Summary { return mergeSummaries(s.classification, s.regression) }
