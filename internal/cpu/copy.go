package cpu

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
)

// The routines in this file move elements without changing them.

// A copyRoutine stores a view in row-major order.
type copyRoutine[T kernel.Float] struct{ src view[T] }

func (l *lowering[T]) emitCopy(src view[T]) view[T] {
	s := &step[T]{routine: &copyRoutine[T]{src.asMatrices()}, name: "copy", inputs: []view[T]{src}, estimate: src.estimateReadTime()}
	return l.emit(s.addMemoryTime(src.size()), src.shape)
}

func (c *copyRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	start, end := parallel.PartitionRange(len(dst), cacheLineLen[T](), partition, partitions)
	c.src.read(w.DispatchTable, dst[start:end], start)
}

// A padRoutine writes src to a span of the middle axis of zeros of shape (outer, Length, inner).
type padRoutine[T kernel.Float] struct {
	op.Pad
	src          view[T]
	outer, inner int
}

func (l *lowering[T]) lowerPad(v *ir.Value, o op.Pad) view[T] {
	p := &padRoutine[T]{Pad: o, src: l.contiguousViewOf(v.Operand(0))}
	p.outer, _, p.inner = splitShape(v.Shape, o.Axis)
	s := &step[T]{routine: p, name: "pad", inputs: []view[T]{p.src}}
	return l.emit(s.addMemoryTime(v.Size()), v.Shape)
}

func (p *padRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	start, end := parallel.PartitionRange(p.outer, 1, partition, partitions)
	for i := start; i < end; i++ {
		out := dst[i*p.Length*p.inner:][:p.Length*p.inner]
		clear(out)
		src := kernel.Matrix[T]{Data: p.src.data()[i*p.Count*p.inner:], RowStride: p.inner, ColStride: 1}
		if p.Step == 1 {
			copy(out[p.Start*p.inner:][:p.Count*p.inner], src.Data)
		} else {
			w.Copy(out[p.Start*p.inner:], p.Step*p.inner, src, p.Count, p.inner)
		}
	}
}

// A concatRoutine concatenates the columns of matrices that have the same number of rows.
type concatRoutine[T kernel.Float] struct {
	inputs     []view[T]
	rows, cols int
}

func (l *lowering[T]) lowerConcat(v *ir.Value, o op.Concat) view[T] {
	c := &concatRoutine[T]{}
	c.rows, _, _ = splitShape(v.Shape, o.Axis)
	c.cols = v.Size() / c.rows
	for _, in := range v.Node.Inputs {
		input, _ := l.contiguousViewOf(in).reshape([]int{c.rows, in.Size() / c.rows})
		c.inputs = append(c.inputs, input)
	}
	s := &step[T]{routine: c, name: "concat", inputs: c.inputs}
	return l.emit(s.addMemoryTime(v.Size()), v.Shape)
}

func (c *concatRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	offset := 0
	for i := range c.inputs {
		input := &c.inputs[i]
		top, bottom, left, right := 0, c.rows, 0, input.shape[1]
		if c.rows >= partitions {
			top, bottom = parallel.PartitionRange(c.rows, 1, partition, partitions)
		} else {
			left, right = parallel.PartitionRange(right, cacheLineLen[T](), partition, partitions)
		}
		if left < right {
			w.Copy(dst[offset+top*c.cols+left:], c.cols, input.getMatrix(0).Submatrix(top, left), bottom-top, right-left)
		}
		offset += input.shape[1]
	}
}
