package cpu

import (
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
)

// An axisSource is the input of a routine that traverses the middle axis of the shape (outer, length, inner).
type axisSource[T kernel.Float] struct {
	src                  view[T]
	outer, length, inner int
}

func (l *lowering[T]) newAxisSource(v *ir.Value, axis int) axisSource[T] {
	a := axisSource[T]{src: l.contiguousViewOf(v)}
	a.outer, a.length, a.inner = splitShape(v.Shape, axis)
	return a
}

func (l *lowering[T]) emitAlongAxis(v *ir.Value, r routine[T], src view[T]) view[T] {
	s := &step[T]{routine: r, name: v.Op().String(), inputs: []view[T]{src}}
	return l.emit(s.addMemoryTime(2*src.size()), v.Shape)
}

// forEachStrip calls visit for a partition's strips, each of which is up to stripCols
// adjacent columns of one (length, inner) matrix.
func (a *axisSource[T]) forEachStrip(partition, partitions int, visit func(matrix, left, width int)) {
	strips := numeric.CeilDiv(a.inner, stripCols)
	start, end := parallel.PartitionRange(a.outer*strips, 1, partition, partitions)
	for i := start; i < end; i++ {
		left := i % strips * stripCols
		visit(i/strips, left, min(stripCols, a.inner-left))
	}
}

// A flipRoutine runs op.Flip.
type flipRoutine[T kernel.Float] struct{ axisSource[T] }

func (l *lowering[T]) lowerFlip(v *ir.Value, o op.Flip) view[T] {
	r := &flipRoutine[T]{l.newAxisSource(v.Operand(0), o.Axis)}
	return l.emitAlongAxis(v, r, r.src)
}

func (r *flipRoutine[T]) run(_ *workspace[T], dst []T, partition, partitions int) {
	r.forEachStrip(partition, partitions, func(matrix, left, width int) {
		offset := matrix*r.length*r.inner + left
		out, in := dst[offset:], r.src.data()[offset:]
		if r.inner == 1 {
			for i, x := range in[:r.length] {
				out[r.length-1-i] = x
			}
			return
		}
		for i := range r.length {
			copy(out[(r.length-1-i)*r.inner:][:width], in[i*r.inner:])
		}
	})
}

// A cumSumRoutine runs op.CumSum.
type cumSumRoutine[T kernel.Float] struct {
	axisSource[T]
	// The sums begin at firstOffset in a matrix, and advance by stride.
	firstOffset, stride int
}

func (l *lowering[T]) lowerCumSum(v *ir.Value, o op.CumSum) view[T] {
	r := &cumSumRoutine[T]{axisSource: l.newAxisSource(v.Operand(0), o.Axis)}
	r.stride = r.inner
	if o.Reverse {
		r.firstOffset, r.stride = (r.length-1)*r.inner, -r.inner
	}
	return l.emitAlongAxis(v, r, r.src)
}

func (r *cumSumRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	src := r.src.data()
	r.forEachStrip(partition, partitions, func(matrix, left, width int) {
		offset := matrix*r.length*r.inner + left + r.firstOffset
		if r.inner == 1 {
			sum := 0.0 // A float32 sum would stop growing on a long axis.
			for range r.length {
				sum += float64(src[offset])
				dst[offset], offset = T(sum), offset+r.stride
			}
			return
		}
		copy(dst[offset:][:width], src[offset:])
		for range r.length - 1 {
			w.Add(dst[offset+r.stride:][:width], dst[offset:][:width], src[offset+r.stride:][:width])
			offset += r.stride
		}
	})
}
