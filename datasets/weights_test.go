package datasets_test

import (
	"math"
	"slices"
	"testing"

	"github.com/descent/descent/datasets"
)

func TestBalancedClassWeights(t *testing.T) {
	data, err := datasets.Classification(slices.Repeat([][]float64{{1}}, 6), []int{0, 0, 0, 2, -100, 255})
	if err != nil {
		t.Fatal(err)
	}
	// scikit-learn's formula is labelCount/(classCount·count), over the classes that occur.
	weights, err := data.BalancedClassWeights(3)
	if expected := []float64{4.0 / 6, 1, 2}; err != nil || !slices.Equal(weights, expected) {
		t.Errorf("got %v and error %v, expected %v", weights, err, expected)
	}
}

func TestInvalidSampleWeights(t *testing.T) {
	data, err := datasets.Regression([][]float64{{1}, {2}}, [][]float64{{1}, {2}})
	if err != nil {
		t.Fatal(err)
	}
	for _, weights := range [][]float64{nil, {1}, {1, -1}, {0, 0}, {1, math.NaN()}, {1, math.Inf(1)}} {
		if _, err := data.WithSampleWeights(weights); err == nil {
			t.Errorf("the weights %v were accepted", weights)
		}
	}
}
