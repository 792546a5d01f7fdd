package datasets

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/dense"
)

// FromTensors copies a set from tensors whose first axis indexes the examples.
// Targets of an integer type are class indices; floating-point targets are values to predict.
// A negative index belongs to no class, and needs a loss that ignores it.
//
// Inputs are copied unscaled, so bytes stay from 0 to 255. If the inputs are
// images, the set records their scale, and a model trained on it converts integer
// tensors and image files to that scale.
func FromTensors(inputs, targets *tensor.Dense) (*Set, error) {
	x, err := dataset.CopyTensor(inputs)
	if err != nil {
		return nil, fmt.Errorf("inputs: %w", err)
	}
	y, err := dataset.CopyTensor(targets)
	if err != nil {
		return nil, fmt.Errorf("targets: %w", err)
	}
	set, err := dataset.New(x, y, y.Kind != array.Float)
	return (*Set)(set), err
}

// Classification copies a set from rows of features and their class indices, which start at 0.
func Classification[T float32 | float64](inputs [][]T, labels []int) (*Set, error) {
	x, err := stackRows(inputs)
	if err != nil {
		return nil, fmt.Errorf("inputs: %w", err)
	}
	set, err := dataset.New(x, array.Array{Len: len(labels), Float64s: dense.Convert[float64](labels)}, true)
	return (*Set)(set), err
}

// Regression copies a set from rows of features and rows of targets.
func Regression[T float32 | float64](inputs, targets [][]T) (*Set, error) {
	x, err := stackRows(inputs)
	if err != nil {
		return nil, fmt.Errorf("inputs: %w", err)
	}
	y, err := stackRows(targets)
	if err != nil {
		return nil, fmt.Errorf("targets: %w", err)
	}
	set, err := dataset.New(x, y, false)
	return (*Set)(set), err
}

func stackRows[T float32 | float64](rows [][]T) (array.Array, error) {
	if len(rows) == 0 || len(rows[0]) == 0 {
		return array.Array{}, errors.New("expected at least 1 row of at least 1 value")
	}
	for i, row := range rows {
		if len(row) != len(rows[0]) {
			return array.Array{}, fmt.Errorf("row %d has %d values, but row 0 has %d", i, len(row), len(rows[0]))
		}
	}
	a := array.Array{Len: len(rows), Shape: []int{len(rows[0])}}
	switch elements := any(slices.Concat(rows...)).(type) {
	case []float32:
		a.Float32s = elements
	case []float64:
		a.Float64s = elements
	}
	return a, nil
}
