package nn

import (
	"fmt"
	"image"
	"io"
	"iter"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/metrics"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/optim"
)

// An Answer is a model's prediction for one example, after postprocessing.
type Answer struct {
	// Class is a classifier's most probable class, and Probabilities are in the order of
	// [Model.Classes]. A multi-label model has no Class, and one independent probability per output.
	Class         string
	Probabilities []float64
	// Values are the outputs of any other model, in the units of its targets.
	Values []float64
}

// Answers is like [Model.Predict], but returns class names and probabilities.
func (m *Model) Answers(inputs *tensor.Dense) ([]Answer, error) {
	if err := m.access.beginRead(); err != nil {
		return nil, err
	}
	defer m.access.endRead()
	outputs, err := m.predictWithDtype(tensor.Float64, inputs)
	if err != nil {
		return nil, err
	}
	var answers []Answer
	for row := range slices.Chunk(outputs.Float64s(), shapes.Size(outputs.Shape()[1:])) {
		if !optim.VectorOf(row).IsFinite() {
			return nil, fmt.Errorf("the prediction for row %d contains NaN or Inf", len(answers))
		}
		answers = append(answers, m.convertToAnswer(row))
	}
	return answers, nil
}

// IsClassifier reports whether the model predicts exactly one class for each example.
func (m *Model) IsClassifier() bool {
	metadata := m.getMetadata()
	return !metadata.isMultiLabel && len(m.outputShape) == 1 && len(metadata.classes) == m.getMaxClassCount()
}

// convertToAnswer postprocesses the outputs for one example, in place.
func (m *Model) convertToAnswer(outputs []float64) Answer {
	metadata := m.getMetadata()
	_, hasBinaryLoss := metadata.loss.(BinaryCrossEntropy)
	switch areLogits := m.outputsAreLogits(metadata.loss); {
	case m.IsClassifier():
		class, probabilities := metrics.Classify(outputs, areLogits, hasBinaryLoss)
		return Answer{Class: metadata.classes[class], Probabilities: probabilities}
	case metadata.isMultiLabel || hasBinaryLoss:
		metrics.ConvertToLabelProbabilities(outputs, areLogits)
		return Answer{Probabilities: outputs}
	}
	return Answer{Values: outputs}
}

// AnswerRecords is like [Model.Answers], for table rows that map column names to cell text.
func (m *Model) AnswerRecords(records ...map[string]string) ([]Answer, error) {
	inputs, err := m.Preparation().Records(records...)
	if err != nil {
		return nil, err
	}
	return m.Answers(inputs)
}

// AnswerImages is like [Model.Answers], for images of any size.
func (m *Model) AnswerImages(images ...image.Image) ([]Answer, error) {
	inputs, err := m.Preparation().Images(images...)
	if err != nil {
		return nil, err
	}
	return m.Answers(inputs)
}

// AnswerFile yields an answer for each row of a table or an array, or for an image, as
// [datasets.Preparation.Inputs] reads them. An error ends the sequence.
func (m *Model) AnswerFile(r io.Reader, format datasets.Format) iter.Seq2[Answer, error] {
	return func(yield func(Answer, error) bool) {
		for inputs, err := range m.Preparation().Inputs(r, format) {
			var answers []Answer
			if err == nil {
				answers, err = m.Answers(inputs)
			}
			if err != nil {
				yield(Answer{}, err)
				return
			}
			for _, answer := range answers {
				if !yield(answer, nil) {
					return
				}
			}
		}
	}
}
