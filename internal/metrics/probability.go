package metrics

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// ConvertToLabelProbabilities replaces each output by an independent probability:
// the sigmoid of a logit, or any other value clamped to [0, 1].
func ConvertToLabelProbabilities(outputs []float64, areLogits bool) {
	for i, x := range outputs {
		if areLogits {
			outputs[i] = 1 / (1 + math.Exp(-x))
		} else {
			outputs[i] = min(max(x, 0), 1)
		}
	}
}

// applySoftmax replaces logits by probabilities.
func applySoftmax(logits []float64) {
	maxLogit := floats.Max(logits)
	for i, x := range logits {
		logits[i] = math.Exp(x - maxLogit)
	}
	floats.Scale(1/floats.Sum(logits), logits)
}

// Classify returns the most probable class of one example, and class probabilities
// that sum to 1. A single output is the score of class 1 of two. isOneVsRest means
// that each logit scores its class against all others. Classify may overwrite outputs.
func Classify(outputs []float64, areLogits, isOneVsRest bool) (class int, probabilities []float64) {
	scores := outputs
	switch {
	case len(outputs) == 1 && areLogits:
		scores = []float64{0, outputs[0]}
	case len(outputs) == 1:
		scores = []float64{1 - outputs[0], outputs[0]}
	case areLogits && isOneVsRest:
		for i, x := range scores {
			scores[i] = min(x, 0) - math.Log1p(math.Exp(-math.Abs(x))) // ln sigmoid(x)
		}
	}
	class = floats.MaxIdx(scores)
	if areLogits {
		applySoftmax(scores)
		return class, scores
	}
	const minProbability = 1e-12 // It keeps the sum positive.
	for i, x := range scores {
		scores[i] = min(max(x, minProbability), 1)
	}
	floats.Scale(1/floats.Sum(scores), scores)
	return class, scores
}
