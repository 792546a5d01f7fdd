package cpu

import (
	"slices"
	"time"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/internal/shapes"
)

// A matMulRoutine multiplies a batch of pairs of matrices. The kernel takes any strides,
// so transposed and broadcast operands are never copied.
type matMulRoutine[T kernel.Float] struct {
	a, b           view[T]
	batch, m, n, k int
	lastK          int // of the last pair, since the halves of a split-K matmul may differ
}

func (l *lowering[T]) lowerMatMul(v *ir.Value) view[T] {
	rank := len(v.Shape)
	operand := func(in *ir.Value) view[T] {
		return l.viewOf(in).broadcast(slices.Concat(v.Shape[:rank-2], in.Shape[len(in.Shape)-2:]))
	}
	a, b := operand(v.Operand(0)), operand(v.Operand(1))
	if v.Shape[rank-1] == 1 {
		// A column would fill one lane of each vector. As a row it has the same layout.
		order := shapes.Iota(rank)
		slices.Reverse(order[rank-2:])
		a, b = b.transpose(order), a.transpose(order)
	}
	p := &matMulRoutine[T]{a: a, b: b, m: a.shape[rank-2], k: a.shape[rank-1], n: b.shape[rank-1]}
	p.batch, p.lastK = v.Size()/(p.m*p.n), p.k
	if ir.Is[splitKMatMul](v) {
		_, p.k = parallel.PartitionRange(p.k, rowAlignment, 0, 2)
		p.lastK -= p.k
		p.a.strides[0], p.b.strides[0] = p.k*a.strides[2], p.k*b.strides[1]
	}

	// With fewer than four rows, loading B takes longer than the arithmetic.
	vectorOps := p.batch * max(p.m, 4) * numeric.CeilDiv(p.n, cacheLineLen[T]()) * p.k
	estimate := time.Duration(vectorOps/8+30*p.batch) + estimateMemoryTime[T](v.Size())
	if v.Operand(1).Trainable {
		estimate += estimateMemoryTime[T](v.Operand(1).Size())
	}
	return l.emit(&step[T]{routine: p, name: "matmul", inputs: []view[T]{a, b}, scratchLen: l.kernels.ScratchLen(), estimate: estimate}, v.Shape)
}

func (p *matMulRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	start, end, top, bottom, left, right := 0, p.batch, 0, p.m, 0, p.n
	if p.batch >= partitions && (p.batch%partitions == 0 || p.batch > 2*partitions) {
		start, end = parallel.PartitionRange(p.batch, 1, partition, partitions)
	} else {
		if partitions%p.batch == 0 {
			partitions /= p.batch
			start, end, partition = partition/partitions, partition/partitions+1, partition%partitions
		}
		if p.partitionsByColumns(w.PanelCols(), partitions) {
			left, right = parallel.PartitionRange(p.n, w.PanelCols(), partition, partitions)
		} else {
			top, bottom = parallel.PartitionRange(p.m, p.chooseRowAlignment(partitions), partition, partitions)
		}
	}
	params := kernel.GEMMParams[T]{LDC: p.n, M: bottom - top, N: right - left, K: p.k, FiniteB: p.b.buffer.finite}
	for i := start; i < end && top < bottom && left < right; {
		params.C, params.A, params.B = dst[(i*p.m+top)*p.n+left:], p.a.getMatrix(i).Submatrix(top, 0), p.b.getMatrix(i).Submatrix(0, left)
		if i == p.batch-1 {
			params.K = p.lastK
		}
		if axis := len(p.a.shape) - 3; axis < 0 || p.lastK != p.k {
			w.MatMul(&params, w.scratch)
			i++
		} else { // Along the last axis of the batch, matrices are evenly spaced.
			runLength := min(end-i, p.a.shape[axis]-i%p.a.shape[axis])
			w.BatchedMatMul(&params, runLength, p.m*p.n, p.a.strides[axis], p.b.strides[axis], w.scratch)
			i += runLength
		}
	}
}

// rowAlignment is the multiple at which a tall matrix is partitioned, so that
// every step gives a thread the same rows.
const rowAlignment = 16

func (p *matMulRoutine[T]) chooseRowAlignment(partitions int) int {
	if p.m >= 8*rowAlignment*partitions {
		return rowAlignment
	}
	return 2
}

// partitionsByColumns chooses the longer axis, so that all threads read the smaller operand.
// A transposed A indicates a weight gradient, which is partitioned by rows like the weights.
func (p *matMulRoutine[T]) partitionsByColumns(panelCols, partitions int) bool {
	isWeightGradient := p.a.strides[len(p.a.strides)-1] > 1 && p.m >= 16*partitions
	return p.n > p.m && p.n >= partitions*panelCols && !isWeightGradient
}
