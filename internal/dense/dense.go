// Package dense converts between Gorgonia's tensors and plain slices.
package dense

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"gorgonia.org/tensor"

	// Gorgonia panics at start-up with the old version of this package that
	// it asks for. Importing it keeps a newer one in every user's build.
	_ "go4.org/unsafe/assume-no-moving-gc"

	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/shapes"
)

// CheckDtype rejects every element type except float32 and float64.
func CheckDtype(dtype tensor.Dtype) error {
	if dtype != tensor.Float32 && dtype != tensor.Float64 {
		return fmt.Errorf("element type %v is neither float32 nor float64", dtype.Type)
	}
	return nil
}

// Wrap returns a tensor that shares data's memory.
func Wrap[T kernel.Float | Integer](data []T, shape []int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
}

// New is like Zeros, but checks its arguments and that the tensor fits in memory.
func New(dtype tensor.Dtype, shape []int) (*tensor.Dense, error) {
	if err := cmp.Or(CheckDtype(dtype), shapes.Check(shape)); err != nil {
		return nil, err
	}
	if err := memory.Check("a tensor", float64(shapes.Size(shape))*float64(dtype.Size())); err != nil {
		return nil, err
	}
	return Zeros(dtype, shape), nil
}

// Zeros returns a new tensor of a valid dtype and shape.
func Zeros(dtype tensor.Dtype, shape []int) *tensor.Dense {
	if dtype == tensor.Float32 {
		return Wrap(make([]float32, shapes.Size(shape)), shape)
	}
	return Wrap(make([]float64, shapes.Size(shape)), shape)
}

// FromFloat64s returns a tensor of float32, float64 or int that holds data, rounded if necessary.
func FromFloat64s(dtype tensor.Dtype, data []float64, shape []int) *tensor.Dense {
	if dtype == tensor.Int {
		return Wrap(Convert[int](data), shape)
	}
	if dtype == tensor.Float32 {
		return Wrap(Convert[float32](data), shape)
	}
	return Wrap(data, shape)
}

// Data returns the memory of a tensor whose elements are of type T.
func Data[T kernel.Float](t *tensor.Dense) []T {
	var data []T
	switch p := any(&data).(type) {
	case *[]float32:
		*p = t.Float32s()
	case *[]float64:
		*p = t.Float64s()
	}
	return data
}

var errNilTensor = errors.New("the tensor is nil or empty")

// CheckShared checks that a tensor's memory can be read in place.
func CheckShared(t *tensor.Dense, dtype tensor.Dtype) error {
	switch {
	case t == nil || t.Dtype().Type == nil:
		return errNilTensor
	case t.Dtype() != dtype:
		return fmt.Errorf("the tensor holds %v, not %v", t.Dtype(), dtype)
	case !isRowMajor(t):
		return errors.New("the tensor is a transposed or sliced view, not contiguous in row-major order")
	}
	return shapes.Check(t.Shape())
}

// CheckFloat is CheckShared for either float32 or float64.
func CheckFloat(t *tensor.Dense) error {
	if t != nil && t.Dtype() == tensor.Float64 {
		return CheckShared(t, tensor.Float64)
	}
	return CheckShared(t, tensor.Float32)
}

func isRowMajor(t *tensor.Dense) bool {
	shape, strides, size := t.Shape(), t.Strides(), 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		if shape[axis] > 1 && getStride(strides, axis) != size {
			return false
		}
		size *= shape[axis]
	}
	return t.MemSize() == uintptr(size)*t.Dtype().Size()
}

// getStride returns the stride of an axis. It allows for row and column vectors, which may record a single stride.
func getStride(strides []int, axis int) int { return strides[min(axis, len(strides)-1)] }

// Copy returns the elements of any real tensor or view, in row-major order.
func Copy[T kernel.Float](t *tensor.Dense) ([]T, error) {
	if t == nil || t.Dtype().Type == nil {
		return nil, errNilTensor
	}
	if err := shapes.Check(t.Shape()); err != nil {
		return nil, err
	}
	var elements []T
	switch t.Dtype().Kind() {
	case reflect.Float32:
		elements = Convert[T](t.Float32s())
	case reflect.Float64:
		elements = Convert[T](t.Float64s())
	case reflect.Int:
		elements = Convert[T](t.Ints())
	case reflect.Int8:
		elements = Convert[T](t.Int8s())
	case reflect.Int16:
		elements = Convert[T](t.Int16s())
	case reflect.Uint16:
		elements = Convert[T](t.Uint16s())
	case reflect.Uint32:
		elements = Convert[T](t.Uint32s())
	case reflect.Int32:
		elements = Convert[T](t.Int32s())
	case reflect.Int64:
		elements = Convert[T](t.Int64s())
	case reflect.Uint8:
		elements = Convert[T](t.Uint8s())
	default:
		return nil, fmt.Errorf("tensors of %v are not supported", t.Dtype())
	}
	if isRowMajor(t) {
		return elements, nil
	}
	strides := make([]int, t.Dims())
	for axis := range strides {
		strides[axis] = getStride(t.Strides(), axis)
	}
	return shapes.AppendStrided(make([]T, 0, shapes.Size(t.Shape())), elements, t.Shape(), strides), nil
}

// As returns t if it is a row-major tensor of a valid dtype, and otherwise a copy that is.
func As(dtype tensor.Dtype, t *tensor.Dense) (*tensor.Dense, error) {
	if CheckShared(t, dtype) == nil {
		return t, nil
	}
	data, err := Copy[float64](t)
	if err != nil {
		return nil, err
	}
	return FromFloat64s(dtype, data, t.Shape()), nil
}

// Transpose returns a copy of a row-major tensor of float32 or float64 whose
// axis i is t's axis order[i].
func Transpose(t *tensor.Dense, order []int) *tensor.Dense {
	shape, strides := make([]int, len(order)), make([]int, len(order))
	for i, axis := range order {
		shape[i], strides[i] = t.Shape()[axis], shapes.Size(t.Shape()[axis+1:])
	}
	if t.Dtype() == tensor.Float32 {
		return Wrap(shapes.AppendStrided(make([]float32, 0, shapes.Size(shape)), t.Float32s(), shape, strides), shape)
	}
	return Wrap(shapes.AppendStrided(make([]float64, 0, shapes.Size(shape)), t.Float64s(), shape, strides), shape)
}

// Convert returns a copy of a slice with another element type.
func Convert[T kernel.Float | int, S kernel.Float | int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](from []S) []T {
	to := make([]T, len(from))
	for i, x := range from {
		to[i] = T(x)
	}
	return to
}
