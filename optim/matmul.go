package optim

import (
	"time"

	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/parallel"
)

// A matrixView interprets a vector as a row-major matrix, or as the transpose of one.
type matrixView struct {
	Vector
	rows, cols int
	transposed bool
}

// asMatrix views v, which has the shape of s.Tensor, as a matrix with one column per
// index of the last axis (the outputs). ok is false if the tensor has fewer than two axes.
func (s *Step) asMatrix(v Vector) (_ matrixView, ok bool) {
	shape := s.Tensor.Shape
	if len(shape) < 2 {
		return matrixView{}, false
	}
	cols := shape[len(shape)-1]
	return matrixView{v, v.Len() / cols, cols, false}, true
}

func (m matrixView) transpose() matrixView {
	return matrixView{m.Vector, m.cols, m.rows, !m.transposed}
}

// withData returns a view of v with the shape and transposition of m.
func (m matrixView) withData(v Vector) matrixView {
	m.Vector = v.Slice(0, m.rows*m.cols)
	return m
}

// matMul sets c ← a·b, with the rows of c partitioned among threads.
func (s *Step) matMul(c, a, b matrixView) {
	if c.transposed {
		c, a, b = c.transpose(), b.transpose(), a.transpose()
	}
	const productsPerNanosecond = 100
	threadCount := parallel.ChoosePartitionCount(time.Duration(c.rows*c.cols*a.cols/productsPerNanosecond), s.threadCount)
	for len(s.packingBuffers) < threadCount {
		s.packingBuffers = append(s.packingBuffers, c.Zeros(max(kernels32.ScratchLen(), kernels64.ScratchLen())))
	}
	s.matMulTask = matMulTask{c, a, b, s.packingBuffers}
	parallel.Run(&s.matMulTask, threadCount)
}

type matMulTask struct {
	c, a, b        matrixView
	packingBuffers []Vector
}

func (task *matMulTask) RunPartition(part, parts int) {
	if task.c.data32 != nil {
		multiplyRows(kernels32, task, Vector.Float32s, part, parts)
	} else {
		multiplyRows(kernels64, task, Vector.Float64s, part, parts)
	}
}

func multiplyRows[T kernel.Float](k *kernel.DispatchTable[T], task *matMulTask, data func(Vector) []T, part, parts int) {
	view := func(m matrixView) kernel.Matrix[T] {
		if m.transposed {
			return kernel.Matrix[T]{Data: data(m.Vector), RowStride: 1, ColStride: m.rows}
		}
		return kernel.Matrix[T]{Data: data(m.Vector), RowStride: m.cols, ColStride: 1}
	}
	if from, to := parallel.PartitionRange(task.c.rows, 2, part, parts); from < to {
		k.MatMul(&kernel.GEMMParams[T]{
			C: data(task.c.Vector)[from*task.c.cols:], LDC: task.c.cols, A: view(task.a).Submatrix(from, 0), B: view(task.b),
			M: to - from, N: task.c.cols, K: task.a.cols,
		}, data(task.packingBuffers[part]))
	}
}
