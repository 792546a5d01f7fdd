package modelfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/nlpodyssey/safetensors"

	"github.com/descent/descent/internal/shapes"
)

// A Tensor is a row-major array in its stored encoding.
type Tensor struct {
	Shape []int
	dtype safetensors.DType
	data  []byte
}

// EncodeTensor returns a tensor that holds a copy of values.
func EncodeTensor[T float32 | float64](values []T, shape []int) Tensor {
	t := Tensor{Shape: slices.Clone(shape)}
	switch values := any(values).(type) {
	case []float32:
		t.dtype, t.data = safetensors.F32, make([]byte, 4*len(values))
		for i, x := range values {
			binary.LittleEndian.PutUint32(t.data[4*i:], math.Float32bits(x))
		}
	case []float64:
		t.dtype, t.data = safetensors.F64, make([]byte, 8*len(values))
		for i, x := range values {
			binary.LittleEndian.PutUint64(t.data[8*i:], math.Float64bits(x))
		}
	}
	return t
}

var elementDecoders = map[safetensors.DType]func([]byte) float64{
	safetensors.F64: func(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) },
	safetensors.F32: func(b []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(b))) },
	safetensors.F16: func(b []byte) float64 { return decodeFloat16(binary.LittleEndian.Uint16(b)) },
	safetensors.BF16: func(b []byte) float64 {
		return float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16))
	},
}

// decodeFloat16 converts an IEEE 754 binary16 number, which has 5 exponent bits and 10 fraction bits.
func decodeFloat16(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&0x1f), float64(bits&0x3ff)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// EncodeBytes returns a tensor that holds opaque data.
func EncodeBytes(data []byte) Tensor {
	return Tensor{Shape: []int{len(data)}, dtype: safetensors.U8, data: data}
}

// Bytes returns the stored encoding of the tensor's elements.
func (t Tensor) Bytes() []byte { return t.data }

// DecodeTensor returns the elements of t, converted to T.
func DecodeTensor[T float32 | float64](t Tensor) ([]T, error) {
	decodeElement, ok := elementDecoders[t.dtype]
	if !ok {
		return nil, fmt.Errorf("dtype %v is not supported; save the tensors as F32 or F64", t.dtype)
	}
	if err := shapes.Check(t.Shape); err != nil {
		return nil, err
	}
	values, elementSize := make([]T, shapes.Size(t.Shape)), int(t.dtype.Size())
	for i := range values {
		values[i] = T(decodeElement(t.data[i*elementSize:]))
	}
	return values, nil
}

// A tensorView adapts a Tensor to safetensors.View.
type tensorView struct{ tensor Tensor }

func (v tensorView) DType() safetensors.DType { return v.tensor.dtype }
func (v tensorView) Data() []byte             { return v.tensor.data }
func (v tensorView) DataLen() uint64          { return uint64(len(v.tensor.data)) }

func (v tensorView) Shape() []uint64 {
	shape := make([]uint64, len(v.tensor.Shape))
	for i, length := range v.tensor.Shape {
		shape[i] = uint64(length)
	}
	return shape
}
