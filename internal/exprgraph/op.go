package exprgraph

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/op"
)

// A primitiveOp is the gorgonia.Op of one node that applies a primitive.
type primitiveOp struct {
	primitive op.Primitive
	// floatDtype is the element type of the graph, and dtype that of the node.
	floatDtype tensor.Dtype
	dtype      op.Dtype
	// inputs repeats the node's children, which Gorgonia looks up in linear time.
	inputs []op.Node
	shape  []int
	// serial is unique in the graph. Gorgonia merges nodes whose 32-bit hashes
	// collide unless their ops' hash codes differ.
	serial uint32
}

var _ gorgonia.SDOp = (*primitiveOp)(nil)

func (o *primitiveOp) String() string       { return o.primitive.String() }
func (o *primitiveOp) Arity() int           { return len(o.inputs) }
func (o *primitiveOp) ReturnsPtr() bool     { return false }
func (o *primitiveOp) CallsExtern() bool    { return false }
func (o *primitiveOp) OverwritesInput() int { return -1 }
func (o *primitiveOp) Hashcode() uint32     { return o.serial }

func (o *primitiveOp) WriteHash(h hash.Hash) {
	h.Write(binary.LittleEndian.AppendUint32(nil, o.serial))
}

func (o *primitiveOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.Shape(o.shape).Clone(), nil
}

func (o *primitiveOp) getTensorDtype() tensor.Dtype {
	if o.dtype == op.Int32 {
		return tensor.Int
	}
	return o.floatDtype
}

func (o *primitiveOp) Type() hm.Type {
	result := nodeType(o.getTensorDtype(), o.shape)
	if len(o.inputs) == 0 {
		return result
	}
	var types []hm.Type
	for _, input := range o.inputs {
		types = append(types, nodeType(input.(*node).unwrap().Dtype(), input.Shape()))
	}
	return hm.NewFnType(append(types, result)...)
}

func nodeType(dtype tensor.Dtype, shape []int) hm.Type {
	if len(shape) == 0 {
		return dtype
	}
	return gorgonia.TensorType{Dims: len(shape), Of: dtype}
}

// Do runs the reference implementation in float64 and rounds the result.
func (o *primitiveOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	in := make([]op.Array, len(values))
	for i, v := range values {
		data, err := dense.Copy[float64](Tensor(v))
		if err == nil && o.inputs[i].Dtype() == op.Int32 {
			err = cmp.Or(op.CheckInt32(slices.Min(data)), op.CheckInt32(slices.Max(data)))
		}
		if err != nil {
			return nil, fmt.Errorf("%v: %w", o, err)
		}
		in[i] = op.Array{Shape: o.inputs[i].Shape(), Data: data}
	}
	out := op.NewArray(o.shape)
	if err := o.primitive.Eval(out, in); err != nil {
		return nil, fmt.Errorf("%v: %w", o, err)
	}
	return Value(dense.FromFloat64s(o.getTensorDtype(), out.Data, out.Shape)), nil
}

func (o *primitiveOp) DiffWRT(inputCount int) []bool {
	differentiable := make([]bool, inputCount)
	for i := range differentiable {
		differentiable[i] = op.IsDifferentiable(o.primitive, i)
	}
	return differentiable
}

func (o *primitiveOp) SymDiff(inputs gorgonia.Nodes, output, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	b := NewBuilder(output.Graph(), o.floatDtype)
	in := make([]op.Expr, len(inputs))
	for i, n := range inputs {
		in[i] = Wrap(b, n)
	}
	grads := make(gorgonia.Nodes, len(inputs))
	for i, inputGrad := range op.InputGradients(o.primitive, in, Wrap(b, output), Wrap(b, grad), func(op.Expr) bool { return true }) {
		grads[i] = Unwrap(inputGrad)
	}
	return grads, b.Err()
}
