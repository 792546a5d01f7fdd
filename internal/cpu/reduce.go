package cpu

import (
	"slices"

	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/parallel"
)

// Long axes are reduced in blocks of a fixed length, and then the blocks'
// results. That bounds the rounding error and lets threads divide the work
// without changing the order of the operations.
const (
	rowBlockLen    = 4096
	columnBlockLen = 256
	stripCols      = 256 // columns that one thread reduces together
)

// A reductionRoutine reduces each block along the middle axis of the shape (outer, length, inner).
type reductionRoutine[T kernel.Float] struct {
	src                            view[T]
	outer, length, inner, blockLen int
	rows                           func(dst, src []T, cols int)
	columns                        func(dst, src []T, rows, stride int)
}

func (l *lowering[T]) emitSum(src view[T], axes []int) view[T] {
	return l.emitReduction("sum", src, axes, l.kernels.SumRows, l.kernels.SumColumns)
}

func (l *lowering[T]) emitReduction(name string, src view[T], axes []int, rows func(dst, src []T, cols int), columns func(dst, src []T, rows, stride int)) view[T] {
	shape := slices.Clone(src.shape)
	for i, axis := range axes {
		if i+1 < len(axes) && axes[i+1] == axis+1 {
			shape[axis], shape[axis+1] = 1, shape[axis]*shape[axis+1] // Adjacent axes are reduced as one.
		}
		for shape[axis] > 1 {
			r := &reductionRoutine[T]{src: src, blockLen: columnBlockLen, rows: rows, columns: columns}
			r.outer, r.length, r.inner = splitShape(shape, axis)
			if r.inner == 1 {
				r.blockLen = rowBlockLen
			}
			shape[axis] = numeric.CeilDiv(r.length, r.blockLen)
			s := &step[T]{routine: r, name: name, inputs: []view[T]{src}, estimate: estimateComputeTime[T](src.size())}
			src = l.emit(s.addMemoryTime(0), slices.Clone(shape))
		}
	}
	out, _ := src.reshape(shape)
	return out
}

func (r *reductionRoutine[T]) run(_ *workspace[T], dst []T, partition, partitions int) {
	src := r.src.data()
	if r.inner == 1 && r.length <= r.blockLen {
		start, end := parallel.PartitionRange(r.outer, 1, partition, partitions)
		r.rows(dst[start:end], src[start*r.length:], r.length)
		return
	}
	blocks, strips := numeric.CeilDiv(r.length, r.blockLen), numeric.CeilDiv(r.inner, stripCols)
	start, end := parallel.PartitionRange(r.outer*blocks*strips, 1, partition, partitions)
	for i := start; i < end; i++ {
		outputRow, left := i/strips, i%strips*stripCols
		blockStart := outputRow % blocks * r.blockLen
		n := min(r.blockLen, r.length-blockStart)
		out := dst[outputRow*r.inner+left:][:min(stripCols, r.inner-left)]
		in := src[(outputRow/blocks*r.length+blockStart)*r.inner+left:]
		if r.inner == 1 {
			r.rows(out, in, n)
		} else {
			r.columns(out, in, n, r.inner)
		}
	}
}
