package graph

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/cpu"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/optim"
)

// A plan has its own representation of integers, so each run converts integer inputs
// and outputs through staging buffers. Floating-point tensors are used in place.

// bindTensor makes the plan read v from a tensor that checkValue accepts.
func (e *executable) bindTensor(v *variable, value *tensor.Dense) {
	if !v.node.expr.IsInteger() {
		e.bindInput(v.inputIndex, dense.Vector(value))
		return
	}
	if v.integers == nil {
		v.staging = dense.Vector(dense.Zeros(e.graph.Dtype(), v.node.Shape()))
		e.bindInput(v.inputIndex, v.staging)
	}
	v.integers = value
}

// stageIntegers converts the current contents of each integer variable.
func (e *executable) stageIntegers() (err error) {
	for _, v := range e.variables {
		switch {
		case v.integers == nil:
		case v.staging.Float32s() != nil:
			err = packIntegers(v.staging.Float32s(), v.integers)
		default:
			err = packIntegers(v.staging.Float64s(), v.integers)
		}
		if err != nil {
			return fmt.Errorf("input %q: %w", v.node.Unwrap().Name(), err)
		}
	}
	return nil
}

func packIntegers[T kernel.Float](dst []T, src *tensor.Dense) error {
	switch src.Dtype() {
	case tensor.Int32:
		return cpu.PackIntegers(dst, src.Int32s())
	case tensor.Int64:
		return cpu.PackIntegers(dst, src.Int64s())
	case tensor.Uint8:
		return cpu.PackIntegers(dst, src.Uint8s())
	}
	return cpu.PackIntegers(dst, src.Ints())
}

// An output holds the value of a node after a run.
type output struct {
	tensor *tensor.Dense
	// buffer is what the plan writes: the tensor's memory, or a staging buffer.
	buffer optim.Vector
}

func newOutput(x Node) (output, error) {
	value, err := dense.New(x.Graph().Dtype(), x.Shape())
	if err != nil {
		return output{}, err
	}
	out := output{value, dense.Vector(value)}
	if x.expr.IsInteger() {
		out.tensor = dense.Wrap(make([]int, x.Size()), x.Shape())
	}
	return out, nil
}

// unstageIntegers completes the integer outputs after a run.
func unstageIntegers(outputs []output) {
	for _, out := range outputs {
		switch {
		case out.tensor.Dtype() != tensor.Int:
		case out.buffer.Float32s() != nil:
			cpu.UnpackIntegers(out.tensor.Ints(), out.buffer.Float32s())
		default:
			cpu.UnpackIntegers(out.tensor.Ints(), out.buffer.Float64s())
		}
	}
}

// readElement returns element i of the buffer to which a plan wrote x.
func readElement(x Node, buffer optim.Vector, i int) float64 {
	var element [1]float64
	switch {
	case !x.expr.IsInteger():
		return buffer.At(i)
	case buffer.Float32s() != nil:
		cpu.UnpackIntegers(element[:], buffer.Float32s()[i:])
	default:
		cpu.UnpackIntegers(element[:], buffer.Float64s()[i:])
	}
	return element[0]
}
