package datasets_test

import (
	"math"
	"slices"
	"testing"

	"github.com/descent/descent/datasets"
)

func TestPixelTargets(t *testing.T) {
	images := encodeNPY("|u1", "1, 5, 2", []byte{0, 10, 20, 30, 40, 50, 60, 70, 80, 90})
	repeatPair := func(a, b byte) []byte { return slices.Repeat([]byte{a, b}, 5) }
	repeatValues := func(count int, values ...float64) []float64 { return slices.Repeat(values, count) }
	for name, c := range map[string]struct {
		targets        []byte
		options        datasets.Options
		shape          []int
		classes        []string
		expectedValues []float64
	}{
		"labels": {encodeNPY("|u1", "1, 5, 2", repeatPair(0, 2)), datasets.Options{}, []int{5, 2}, []string{"0", "1", "2"}, repeatValues(5, 0, 2)},
		"mask":   {encodeNPY("|u1", "1, 5, 2, 1", repeatPair(255, 0)), datasets.Options{}, []int{5, 2}, []string{"0", "255"}, repeatValues(5, 1, 0)},
		"ignored label": {
			encodeNPY("|u1", "1, 5, 2", repeatPair(1, 255)), datasets.Options{IgnoreIndex: new(255)},
			[]int{5, 2}, []string{"0", "1"}, repeatValues(5, 1, 255),
		},
		"channels last": {
			encodeNPY("|u1", "1, 5, 2, 2", slices.Repeat(repeatPair(1, 0), 2)), datasets.Options{},
			[]int{2, 5, 2}, []string{"0", "1"}, slices.Concat(repeatValues(10, 1), repeatValues(10, 0)),
		},
		"floats":          {encodeNPY("<f4", "1, 5, 2", slices.Repeat([]float32{0.5, 4.5}, 5)), datasets.Options{}, []int{5, 2}, nil, repeatValues(5, 0.5, 4.5)},
		"regression task": {encodeNPY("|u1", "1, 5, 2", repeatPair(9, 3)), datasets.Options{Task: "regression"}, []int{5, 2}, nil, repeatValues(5, 9, 3)},
	} {
		t.Run(name, func(t *testing.T) {
			file := encodeNPZ(map[string][]byte{"x_train": images, "y_train": c.targets, "x_test": images, "y_test": c.targets})
			data := must(prepareFile(t, file, c.options, datasets.Split{}))
			mean, stdDev := (c.expectedValues[0]+c.expectedValues[1])/2, math.Abs(c.expectedValues[0]-c.expectedValues[1])/2
			scales := data.Train.Preparation().Target.Scales
			if c.classes == nil && (len(scales) != 1 || math.Abs(scales[0].Mean-mean)+math.Abs(scales[0].StdDev-stdDev) > 1e-9) {
				t.Errorf("got the target scales %+v, expected one with mean %v and standard deviation %v", scales, mean, stdDev)
			}
			for _, set := range []*datasets.Set{data.Train, data.Test} {
				_, values := readExamples(t, set)
				isClose := slices.EqualFunc(values, c.expectedValues, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 })
				if !slices.Equal(set.TargetShape(), c.shape) || !slices.Equal(set.Classes(), c.classes) || !isClose {
					t.Errorf("got shape %v, classes %v and targets %v, expected %v, %v and %v",
						set.TargetShape(), set.Classes(), values, c.shape, c.classes, c.expectedValues)
				}
			}
		})
	}
	transposed := encodeNPZ(map[string][]byte{"x": images, "y": encodeNPY("|u1", "1, 2, 5", repeatPair(0, 2))})
	_, err := prepareFile(t, transposed, datasets.Options{}, datasets.Split{})
	expectError(t, err, "the height and width of the input images")
}

func TestSequenceNotes(t *testing.T) {
	file := encodeNPZ(map[string][]byte{"x": encodeNPY("|u1", "2, 3", []byte{1, 2, 0, 3, 4, 5}), "y": encodeNPY("|u1", "2,", []byte{0, 1})})
	for expected, options := range map[string]datasets.Options{
		"The inputs are sequences of 3 tokens. The padding value is 0.":                                              {InputType: datasets.Tokens, Padding: new(0.0)},
		"The inputs are sequences of shape (3, 1), whose features are standardized. No value is treated as padding.": {InputType: datasets.Sequences},
	} {
		if notes := must(prepareFile(t, file, options, datasets.Split{})).Notes; !slices.Contains(notes, expected) {
			t.Errorf("got the notes %q, expected %q among them", notes, expected)
		}
	}
}
