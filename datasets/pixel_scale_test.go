package datasets_test

import (
	"image"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"gonum.org/v1/gonum/floats"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dataset"
)

func TestStoredScaleIsAlwaysApplied(t *testing.T) {
	encodeFloats := func(x ...float64) string { return string(encodeNPY("<f8", "2, 1, 2", x)) }
	encodeBytes := func(x ...byte) string { return string(encodeNPY("|u1", "2, 1, 2", x)) }
	fitScale := func(x string) *datasets.Preparation {
		return fitPreparation(t, encodeNPZ(map[string][]byte{"x": []byte(x), "y": encodeNPY("|u1", "2,", []byte{0, 1})}), "")
	}
	byteModel, unitModel := fitScale(encodeBytes(0, 9, 80, 255)), fitScale(encodeFloats(0, 0.5, 1, 0))
	expectInputs(t, byteModel, encodeFloats(-51, 0, 255, 256), -0.2, 0, 1, 256./255)
	expectInputs(t, byteModel, "256,25.5\n0,-51\n", 256./255, 0.1, 0, -0.2)
	expectInputs(t, unitModel, encodeBytes(0, 51, 102, 255), 0, 0.2, 0.4, 1)
	expectInputs(t, fitScale(encodeFloats(0, 1, 1, 0)), encodeBytes(1, 0, 0, 1), 1, 0, 0, 1)
	for _, normalized := range []string{encodeFloats(0, 0.1, 0.5, 1), "0.5,1\n0,0.25\n"} {
		expectInputsError(t, byteModel, normalized, "trained on integers from 0 to 255")
	}
	expectInputs(t, fitScale(encodeFloats(0, 9.5, 80, 255)), encodeFloats(0, 0.51, 0, 0), 0, 0.002, 0, 0)
	for file, expected := range map[string]int{encodeFloats(0, 1, 1, 0): 1, "2.5,1\n0,0.25\n": 1, encodeFloats(0, 9, 80, 256): 0} {
		warningCount := 0
		must(readInputs(byteModel, file, datasets.Format{Warn: func(string) { warningCount++ }}))
		if warningCount != expected {
			t.Errorf("%q: got %d warnings, expected %d", file, warningCount, expected)
		}
	}
}

func TestPixelScaleIsFittedOnTrainingData(t *testing.T) {
	encodeFloats := func(x ...float64) []byte { return encodeNPY("<f8", "2, 1, 2", x) }
	encodeBytes := func(x ...byte) []byte { return encodeNPY("|u1", "2, 1, 2", x) }
	y := encodeNPY("|u1", "2,", []byte{0, 1})
	fitScale := func(x []byte) *datasets.Preparation {
		return fitPreparation(t, encodeNPZ(map[string][]byte{"x": x, "y": y}), "")
	}

	for _, x := range [][]byte{encodeBytes(0, 9, 80, 255), encodeFloats(0, 9.5, 80, 250.1)} {
		expectInputs(t, fitScale(x), string(encodeBytes(0, 51, 102, 255)), 0, 0.2, 0.4, 1)
		expectInputs(t, fitScale(x), string(encodeFloats(0, 25.5, 51, 0)), 0, 0.1, 0.2, 0)
	}
	for _, x := range [][]byte{encodeBytes(0, 1, 1, 0), encodeFloats(0, 1, 1, 0)} {
		expectInputs(t, fitScale(x), string(encodeBytes(1, 0, 0, 1)), 1, 0, 0, 1)
		expectInputs(t, fitScale(x), string(encodePNG(&image.Gray{Pix: []byte{51, 255}, Stride: 2, Rect: image.Rect(0, 0, 2, 1)}).Data), 0.2, 1)
	}
	expectInputs(t, fitScale(encodeFloats(0, 9, 80, 300)), string(encodeBytes(0, 51, 102, 255)), 0, 51, 102, 255)

	mixed := encodeNPZ(map[string][]byte{"x_train": encodeFloats(0, 25.5, 51, 255), "y_train": y, "x_test": encodeFloats(0, 51, 102, 255), "y_test": y})
	data := must(prepareFile(t, mixed, datasets.Options{}, datasets.Split{}))
	train, _ := readExamples(t, data.Train)
	test, _ := readExamples(t, data.Test)
	if actual := slices.Concat(train, test); !floats.EqualApprox(actual, []float64{0, 0.1, 0.2, 1, 0, 0.2, 0.4, 1}, 1e-12) {
		t.Errorf("the training and test pixels are %v", actual)
	}
}

func TestBinaryIntegersAreNotPixels(t *testing.T) {
	fractions := encodeNPY("<f8", "2, 1, 2", []float64{0, 0.5, 1, 0})
	p := fitPreparation(t, encodeNPZ(map[string][]byte{"x": fractions, "y": encodeNPY("|u1", "2,", []byte{0, 1})}), "")
	expectInputs(t, p, string(encodeNPY("<i8", "1, 1, 2", []int64{1, 0})), 1, 0)

	newBatch := func(elements any) *tensor.Dense {
		return tensor.New(tensor.WithShape(1, 2, 2), tensor.WithBacking(elements))
	}
	set := must(datasets.FromTensors(newBatch([]float64{0, 0.5, 1, 0}), tensor.New(tensor.WithShape(1, 1), tensor.WithBacking([]float64{1}))))
	for _, c := range []struct {
		elements any
		expected float64
	}{{[]int{0, 1, 1, 0}, 1}, {[]uint8{0, 1, 1, 0}, 1}, {[]uint8{0, 1, 200, 0}, 255}} {
		if _, divisor := dataset.GetTensorScale((*dataset.Set)(set).Preprocessor(), newBatch(c.elements)); divisor != c.expected {
			t.Errorf("%T %[1]v: got divisor %v, expected %v", c.elements, divisor, c.expected)
		}
	}
}

func TestBadlyScaledArraysNeedStandardization(t *testing.T) {
	for x, expected := range map[[2]float64]bool{{280, 300}: true, {0, 1e-5}: true, {-900, 900}: true, {99, 101}: true, {0, 1}: false, {0, 255}: false, {-4, 4}: false} {
		file := encodeNPZ(map[string][]byte{"x": encodeNPY("<f8", "2, 1, 1", x[:]), "y": encodeNPY("|u1", "2,", []byte{0, 1})})
		if actual := must(prepareFile(t, file, datasets.Options{}, datasets.Split{})).NeedsStandardization; actual != expected {
			t.Errorf("range %v: got %v, expected %v", x, actual, expected)
		}
	}
}
