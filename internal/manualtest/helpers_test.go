package main

import (
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkClose(t *testing.T, name string, actual, expected []float64, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		t.Errorf("%s = %v, expected %v within %g", name, actual, expected, tolerance)
	}
}

func newTensor[T float32 | float64](data []T, shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
}
