package metrics

import (
	"math"
	"slices"
)

// maxConfusionClasses is the largest class count that gets a confusion matrix.
const maxConfusionClasses = 1000

type classification struct {
	correctCount, totalCount int
	confusion                [][]int
	threshold                float64 // A single output above it predicts class 1.
}

// NewClassification returns an accumulator of the accuracy and the confusion matrix.
// Each target is a class index, with one output per class or a single output for class 1.
func NewClassification(classCount int, outputsAreLogits bool) Accumulator {
	c := new(classification)
	if !outputsAreLogits {
		c.threshold = 0.5
	}
	if classCount <= maxConfusionClasses {
		c.confusion = slices.Collect(slices.Chunk(make([]int, classCount*classCount), classCount))
	}
	return c
}

func (c *classification) AddBatch(outputs, targets []float64) {
	width := len(outputs) / len(targets)
	if width == 0 { // A custom loss may take more targets than outputs.
		return
	}
	for i, target := range targets {
		if math.IsNaN(target) {
			continue
		}
		actual, predicted := int(math.Round(target)), c.predictClass(outputs[i*width:][:width])
		c.totalCount++
		if predicted == actual {
			c.correctCount++
		}
		if actual >= 0 && actual < len(c.confusion) {
			c.confusion[actual][predicted]++
		}
	}
}

// predictClass returns the index of the first maximum, or thresholds a single output.
func (c *classification) predictClass(outputs []float64) (class int) {
	if len(outputs) == 1 && outputs[0] > c.threshold {
		return 1
	}
	for i, output := range outputs {
		if output > outputs[class] {
			class = i
		}
	}
	return class
}

func (c *classification) Summarize() Summary {
	return Summary{Accuracy: float64(c.correctCount) / float64(c.totalCount), Confusion: c.confusion}
}
