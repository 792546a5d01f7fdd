package cpu

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
)

// A foreignRoutine runs a user's op through its Eval, on one thread.
type foreignRoutine[T kernel.Float] struct {
	primitive op.Foreign
	inputs    []view[T]
	isInteger []bool // for each input
	shape     []int
}

func (l *lowering[T]) lowerForeign(v *ir.Value, primitive op.Foreign) view[T] {
	r := &foreignRoutine[T]{primitive: primitive, shape: v.Shape}
	for _, input := range v.Node.Inputs {
		r.inputs, r.isInteger = append(r.inputs, l.contiguousViewOf(input)), append(r.isInteger, input.Dtype == op.Int32)
	}
	return l.emit(&step[T]{routine: r, name: primitive.String(), inputs: r.inputs}, v.Shape)
}

func (r *foreignRoutine[T]) run(w *workspace[T], dst []T, partition, _ int) {
	if partition > 0 {
		return
	}
	in, out := make([]op.Array, len(r.inputs)), op.NewArray(r.shape)
	for i, input := range r.inputs {
		in[i] = op.NewArray(input.shape)
		if r.isInteger[i] {
			UnpackIntegers(in[i].Data, input.data())
		} else {
			op.Convert(in[i].Data, input.data()[:input.size()])
		}
	}
	if err := r.primitive.Eval(out, in); err != nil {
		w.reportError(r.primitive, err)
	}
	op.Convert(dst, out.Data)
}
