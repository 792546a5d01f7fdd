package op

import (
	"slices"
	"strconv"
)

// Scalar is a constant number.
type Scalar float64

func (s Scalar) String() string                  { return strconv.FormatFloat(float64(s), 'g', -1, 64) }
func (Scalar) InferShape([][]int) ([]int, error) { return nil, nil }

func (s Scalar) Eval(out Array, _ []Array) error {
	out.Data[0] = float64(s)
	return nil
}

// Constant is an immutable row-major tensor.
type Constant struct {
	Shape []int
	// Data is a []float32 or a []float64, to match the graph's element type, or an []int32.
	Data any
}

// NewConstant returns data, rounded to dtype, as a constant. It takes ownership of data.
func NewConstant(dtype Dtype, data []float64, shape []int) *Constant {
	c := &Constant{Shape: slices.Clone(shape), Data: data}
	if dtype == Float32 {
		rounded := make([]float32, len(data))
		Convert(rounded, data)
		c.Data = rounded
	}
	return c
}

func (*Constant) String() string                      { return "constant" }
func (c *Constant) InferShape([][]int) ([]int, error) { return c.Shape, nil }

func (c *Constant) Eval(out Array, _ []Array) error {
	switch data := c.Data.(type) {
	case []float32:
		Convert(out.Data, data)
	case []int32:
		Convert(out.Data, data)
	case []float64:
		Convert(out.Data, data)
	}
	return nil
}
