package dataset

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/preprocess"
	"github.com/descent/descent/internal/shapes"
)

// CopyTensor converts a tensor whose first axis indexes the examples.
func CopyTensor(t *tensor.Dense) (a array.Array, err error) {
	if t != nil && t.Dtype() == tensor.Float32 {
		a.Float32s, err = dense.Copy[float32](t)
	} else {
		a.Float64s, err = dense.Copy[float64](t)
	}
	if err != nil {
		return a, err
	}
	if t.Dims() == 0 {
		return a, errors.New("expected a tensor with a batch axis, got a scalar")
	}
	a.Len, a.Shape, a.Kind = t.Shape()[0], slices.Clone(t.Shape()[1:]), getKind(t.Dtype())
	return a, nil
}

func getKind(dtype tensor.Dtype) array.Kind {
	switch dtype {
	case tensor.Float32, tensor.Float64:
		return array.Float
	case tensor.Uint8:
		return array.Uint8
	}
	return array.Integer
}

// GetTensorScale returns how p converts the elements of a tensor: x becomes (x − offset)/divisor.
func GetTensorScale(p *preprocess.Preprocessor, t *tensor.Dense) (offset, divisor float64) {
	a := array.Array{Kind: getKind(t.Dtype())}
	if p.ScaleIntegers && !p.Pixels { // Only then does the scale depend on the elements.
		a, _ = CopyTensor(t) // Converting the tensor reports any error.
	}
	return p.TensorScale(&preprocess.Array{Array: a})
}

// FillPartition copies scaled examples into row-major tensors of float32 or float64, without
// allocating. Each of partitionCount calls, which may run in parallel, does part of the work.
// Partition 0 returns every error.
func (s *Set) FillPartition(inputs, targets *tensor.Dense, examples []int, partition, partitionCount int) error {
	if partition < 0 || partition >= partitionCount {
		return fmt.Errorf("partition %d is out of range for %d partitions", partition, partitionCount)
	}
	for _, example := range examples {
		if example < 0 || example >= s.Len() {
			return fmt.Errorf("example index %d is out of range for %d examples", example, s.Len())
		}
	}
	if err := checkBatchTensor(inputs, len(examples), s.inputs.Shape); err != nil {
		return fmt.Errorf("inputs: %w", err)
	}
	if err := checkBatchTensor(targets, len(examples), s.targets.Shape); err != nil {
		return fmt.Errorf("targets: %w", err)
	}
	switch {
	case s.provider == nil:
		s.gatherRows(inputs, &s.inputs, examples, partition, partitionCount)
		s.gatherRows(targets, &s.targets, examples, partition, partitionCount)
	case partition == 0: // A provider reads one example at a time.
		return s.fillFromProvider(inputs, targets, examples)
	}
	return nil
}

func checkBatchTensor(t *tensor.Dense, exampleCount int, exampleShape []int) error {
	if err := dense.CheckFloat(t); err != nil {
		return err
	}
	if shape := t.Shape(); len(shape) == 0 || shape[0] != exampleCount || !slices.Equal(shape[1:], exampleShape) {
		return fmt.Errorf("%d examples of shape %s do not fit a tensor of shape %v", exampleCount, shapes.Format(exampleShape), shape)
	}
	return nil
}

func (s *Set) gatherRows(dst *tensor.Dense, src *preprocess.Array, examples []int, partition, partitionCount int) {
	if dst.Dtype() == tensor.Float32 {
		preprocess.Gather(dst.Float32s(), src, examples, s.rows, partition, partitionCount)
	} else {
		preprocess.Gather(dst.Float64s(), src, examples, s.rows, partition, partitionCount)
	}
}
