package main

import (
	"bytes"
	"image"
	"os"
	"slices"
	"strconv"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/nn"
)

// The README's program writes the file that the serving snippet reads.
func TestReadmeProgramAndServingSnippet(t *testing.T) {
	t.Chdir(t.TempDir())
	main()
	_, test, err := sample.MNIST()
	check(t, err)
	const rowCount = 200
	rows, labels, err := test.Head(rowCount).Tensors(tensor.Float32)
	check(t, err)

	model, err := nn.LoadFile("digits.safetensors") // or nn.Load(reader), nn.LoadFS(embedded, name)
	check(t, err)
	logits, err := model.Predict(rows) // a *tensor.Dense whose first axis counts examples
	check(t, err)
	answers, err := model.Answers(rows) // the same, as class names and probabilities
	check(t, err)

	if !logits.Shape().Eq(tensor.Shape{rowCount, 10}) || len(answers) != rowCount {
		t.Fatalf("got logits of shape %v and %d answers for %d rows", logits.Shape(), len(answers), rowCount)
	}
	correctCount := 0
	for i, answer := range answers {
		if answer.Class == strconv.Itoa(int(labels.Float32s()[i])) {
			correctCount++
		}
	}
	if correctCount < 0.85*rowCount {
		t.Errorf("%d of %d predictions are correct, expected at least 85%%", correctCount, rowCount)
	}

	picture := image.NewGray(image.Rect(0, 0, 28, 28))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(255*rows.Float32s()[i] + 0.5)
	}
	imageAnswers, err := model.AnswerImages(picture)
	check(t, err)
	checkClose(t, "AnswerImages probabilities", imageAnswers[0].Probabilities, answers[0].Probabilities, 1e-4)

	data, err := os.ReadFile("digits.safetensors")
	check(t, err)
	fromReader, err := nn.Load(bytes.NewReader(data))
	check(t, err)
	fromFS, err := nn.LoadFS(os.DirFS("."), "digits.safetensors")
	check(t, err)
	rebuilt, err := nn.New(test.Shape(), nn.Dense(128), nn.ReLU(), nn.Dense(10))
	check(t, err)
	check(t, rebuilt.LoadWeights(bytes.NewReader(data)))
	for name, loaded := range map[string]*nn.Model{"Load": fromReader, "LoadFS": fromFS, "LoadWeights": rebuilt} {
		actual, err := loaded.Predict(rows)
		check(t, err)
		if !slices.Equal(actual.Float32s(), logits.Float32s()) || len(loaded.Params()) != 4 {
			t.Errorf("%s and LoadFile give different models", name)
		}
	}
}
