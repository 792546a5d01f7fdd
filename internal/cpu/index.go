package cpu

import (
	"fmt"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
)

// An indexingRoutine gathers rows from a table of shape (outer, length, inner), or scatter-adds rows into one.
type indexingRoutine[T kernel.Float] struct {
	src                  view[T]
	indices              indexView[T]
	outer, length, inner int
	isScatter            bool
}

func (l *lowering[T]) lowerIndexing(v *ir.Value, axis int, isScatter bool) view[T] {
	x := &indexingRoutine[T]{src: l.contiguousViewOf(v.Operand(0)), indices: l.indicesOf(v.Operand(1)), isScatter: isScatter}
	table := v.Operand(0)
	if isScatter {
		table = v
	}
	x.outer, x.length, x.inner = splitShape(table.Shape, axis)
	return l.emit(&step[T]{
		routine: x, name: v.Op().String(), inputs: []view[T]{x.src, x.indices.view}, estimate: estimateComputeTime[T](2 * v.Size()),
	}, v.Shape)
}

func (x *indexingRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	const prefetchDistance = 16 // rows, to overlap the cache misses of a large table
	src, indexCount := x.src.data(), x.indices.shape[0]
	// Each partition owns a range of the table's rows, so sums keep their order.
	start, end := parallel.PartitionRange(x.outer*x.length, 1, partition, partitions)
	if x.isScatter {
		clear(dst[start*x.inner : end*x.inner])
	}
	for block := start / x.length; block*x.length < end; block++ {
		for i := range indexCount {
			row, err := x.indices.at(i, x.length)
			if err != nil {
				w.err = fmt.Errorf("gather: %w", err)
				return
			}
			row += block * x.length
			if row < start || row >= end {
				continue
			}
			tableOffset, listOffset := row*x.inner, (block*indexCount+i)*x.inner
			if x.isScatter {
				w.AddScaled(dst[tableOffset:][:x.inner], src[listOffset:], 1)
			} else {
				// An invalid later index is reported when the loop reaches it.
				nextRow, _ := x.indices.at(min(i+prefetchDistance, indexCount-1), x.length)
				w.CopyWithPrefetch(dst[listOffset:][:x.inner], src[tableOffset:], src[(block*x.length+nextRow)*x.inner:])
			}
		}
	}
}

// A oneHotRoutine sets one element of each row to 1.
type oneHotRoutine[T kernel.Float] struct {
	indices    indexView[T]
	rows, cols int
}

func (l *lowering[T]) lowerOneHot(v *ir.Value, o op.OneHot) view[T] {
	h := &oneHotRoutine[T]{l.indicesOf(v.Operand(0)), v.Operand(0).Size(), o.Length}
	return l.emit(&step[T]{routine: h, name: "one-hot", inputs: []view[T]{h.indices.view}, estimate: estimateComputeTime[T](v.Size())}, v.Shape)
}

func (h *oneHotRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	start, end := parallel.PartitionRange(h.rows, 1, partition, partitions)
	dst = dst[start*h.cols : end*h.cols]
	clear(dst)
	for row := range end - start {
		col, err := h.indices.at(start+row, h.cols)
		if err != nil {
			w.err = fmt.Errorf("one-hot: %w", err)
			return
		}
		dst[row*h.cols+col] = 1
	}
}
