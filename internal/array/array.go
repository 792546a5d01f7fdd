// Package array holds n-dimensional arrays of examples, and decodes their elements from binary files.
package array

import (
	"fmt"
	"math"
	"slices"

	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/shapes"
)

// A Kind classifies the dtype that an array had in its source.
type Kind int

// The kinds.
const (
	Float   Kind = iota // also the cells of a table, which have no dtype
	Uint8               // uint8 only
	Integer             // any other integer dtype
)

// An Array holds Len examples of one shape in row-major order. Exactly one of its slices is set.
type Array struct {
	Len   int
	Shape []int // of one example
	Kind  Kind

	Uint8s   []byte
	Float32s []float32
	Float64s []float64
}

// ExampleSize returns the number of elements in one example.
func (a *Array) ExampleSize() int { return shapes.Size(a.Shape) }

// At returns the element at a flat index.
func (a *Array) At(i int) float64 {
	switch {
	case a.Uint8s != nil:
		return float64(a.Uint8s[i])
	case a.Float32s != nil:
		return float64(a.Float32s[i])
	}
	return a.Float64s[i]
}

// AsFloat64s returns all elements. It copies them unless they are stored as float64.
func (a *Array) AsFloat64s() ([]float64, error) {
	if a.Float64s != nil {
		return a.Float64s, nil
	}
	size := a.Len * a.ExampleSize()
	if err := memory.Check("the data", 8*float64(size)); err != nil {
		return nil, err
	}
	values := make([]float64, size)
	for i := range values {
		values[i] = a.At(i)
	}
	return values, nil
}

// FitsUint8 reports whether x is an integer from 0 to 255.
func FitsUint8(x float64) bool { return x >= 0 && x <= 255 && x == math.Trunc(x) }

// CanDowncast reports whether every float64 element fits a uint8.
func (a *Array) CanDowncast() bool {
	return !slices.ContainsFunc(a.Float64s, func(x float64) bool { return !FitsUint8(x) })
}

// Downcast stores float64 elements as uint8 if that loses nothing. It does not modify the old slice.
func (a *Array) Downcast() {
	if a.Float64s == nil || !a.CanDowncast() {
		return
	}
	a.Uint8s = make([]byte, len(a.Float64s))
	for i, x := range a.Float64s {
		a.Uint8s[i] = byte(x)
	}
	a.Float64s = nil
}

// CheckFinite returns an error if an element is NaN or Inf.
func (a *Array) CheckFinite() error {
	for i := range len(a.Float32s) + len(a.Float64s) {
		if x := a.At(i); !numeric.IsFinite(x) {
			return fmt.Errorf("example %d contains %v", i/a.ExampleSize(), x)
		}
	}
	return nil
}

// Transpose permutes the axes, as numpy.transpose does. Axis 0 indexes the examples.
func (a *Array) Transpose(axes []int) {
	oldShape := shapes.Prepend(a.Len, a.Shape)
	shape, strides := shapes.Permute(oldShape, axes), make([]int, len(axes))
	for i, axis := range axes {
		strides[i] = shapes.Size(oldShape[axis+1:])
	}
	a.Len, a.Shape = shape[0], shape[1:]
	a.Uint8s = copyStrided(a.Uint8s, shape, strides)
	a.Float32s = copyStrided(a.Float32s, shape, strides)
	a.Float64s = copyStrided(a.Float64s, shape, strides)
}

func copyStrided[T any](elements []T, shape, strides []int) []T {
	if elements == nil {
		return nil
	}
	return shapes.AppendStrided(make([]T, 0, len(elements)), elements, shape, strides)
}
