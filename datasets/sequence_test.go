package datasets_test

import (
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/shapes"
)

// readScaledExamples returns the values that a network receives.
func readScaledExamples(t *testing.T, s *datasets.Set) (inputs, targets []float64) {
	t.Helper()
	x, y, err := s.Tensors(tensor.Float64)
	if err == nil {
		err = s.Fill(x, y, shapes.Iota(s.Len()))
	}
	if err != nil {
		t.Fatal(err)
	}
	return x.Float64s(), y.Float64s()
}

func TestSequenceScalesIgnorePaddingAndTestRows(t *testing.T) {
	contents := encodeNPZ(map[string][]byte{
		"x_train": encodeNPY("<f8", "2, 3, 2", []float64{1, 10, 3, 10, -9, -9, -9, -9, 1, 30, 3, 30}),
		"y_train": encodeNPY("<f8", "2, 3", []float64{2, 6, 99, 99, 2, 6}),
		"x_test":  encodeNPY("<f8", "1, 2, 2", []float64{-9, 50, -7, -70}),
		"y_test":  encodeNPY("<f8", "1, 2", []float64{8, 0}),
	})
	data := must(prepareFile(t, contents, datasets.Options{InputType: datasets.Sequences, Padding: new(-9.0)}, datasets.Split{}))
	inputs, targets := readScaledExamples(t, data.Train)
	if !slices.Equal(inputs, []float64{-1, -1, 1, -1, -9, -9, -9, -9, -1, 1, 1, 1}) || !slices.Equal(targets[:2], []float64{-1, 1}) {
		t.Errorf("got training inputs %v and targets %v", inputs, targets)
	}
	// The second test position is valid, although its features both scale to -9.
	inputs, targets = readScaledExamples(t, data.Test)
	if !slices.Equal(inputs[:2], []float64{-11, 3}) || inputs[2] == -9 || inputs[2] > -8.999 || !slices.Equal(targets, []float64{2, -2}) {
		t.Errorf("got test inputs %v and targets %v", inputs, targets)
	}
	p := reloadPreparation(data.Train.Preparation())
	expectInputs(t, p, string(encodeNPY("<f8", "1, 1, 2", []float64{4, 5})), 4, 5)
	expectInputsError(t, p, string(encodeNPY("<f8", "1, 1, 3", []float64{4, 5, 6})), "of any length, but got arrays of shape")
}

func TestTokensAreNotScaled(t *testing.T) {
	options := datasets.Options{InputType: datasets.Tokens}
	contents := encodeNPZ(map[string][]byte{
		"x": encodeNPY("|u1", "2, 2", []byte{0, 255, 7, 3}), "y": encodeNPY("<i8", "2, 2", []int64{0, 1, 1, 0}),
	})
	train := must(prepareFile(t, contents, options, datasets.Split{})).Train
	if inputs, labels := readScaledExamples(t, train); !slices.Equal(inputs, []float64{0, 255, 7, 3}) || !slices.Equal(labels, []float64{0, 1, 1, 0}) || len(train.Classes()) != 2 {
		t.Errorf("got tokens %v, labels %v and classes %v", inputs, labels, train.Classes())
	}
	expectInputsError(t, train.Preparation(), string(encodeNPY("<f8", "1, 3", []float64{4, 0.5, 6})), "integers from 0, got 0.5")
	_, err := prepareFile(t, "a,label\n1,0\n2,1\n", options, datasets.Split{})
	expectError(t, err, "tokens are read from a .npz file")
}
