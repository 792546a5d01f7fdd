package cpu

import (
	"math"
	"unsafe"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
)

// A solveRoutine runs op.Solve by Gaussian elimination with partial pivoting. It works
// in float64 in either precision, so that rounding does not hide a singular matrix.
type solveRoutine[T kernel.Float] struct {
	a, b        view[T]
	batch, n, k int
	kernels     *kernel.DispatchTable[float64]
}

func (l *lowering[T]) lowerSolve(v *ir.Value) view[T] {
	r := &solveRoutine[T]{a: l.contiguousViewOf(v.Operand(0)), b: l.contiguousViewOf(v.Operand(1)), kernels: kernel.GetDispatchTable[float64]()}
	r.batch, r.n, r.k = splitShape(v.Shape, len(v.Shape)-2)
	augmentedSize := r.n * (r.n + r.k)
	return l.emit(&step[T]{
		routine: r, name: "solve", inputs: []view[T]{r.a, r.b},
		scratchLen: augmentedSize * kernel.SizeOf[float64]() / kernel.SizeOf[T](), estimate: estimateComputeTime[float64](r.batch * augmentedSize * r.n),
	}, v.Shape)
}

func (r *solveRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	n, k, stride := r.n, r.k, r.n+r.k
	augmented := unsafe.Slice((*float64)(unsafe.Pointer(&w.scratch[0])), n*stride) // [A | B]
	start, end := parallel.PartitionRange(r.batch, 1, partition, partitions)
	for matrix := start; matrix < end; matrix++ {
		for i := range n {
			op.Convert(augmented[i*stride:], r.a.data()[(matrix*n+i)*n:][:n])
			op.Convert(augmented[i*stride+n:], r.b.data()[(matrix*n+i)*k:][:k])
		}
		r.eliminate(augmented)
		if err := op.CheckPivots(augmented, n, stride, matrix); err != nil {
			w.reportError(op.Solve{}, err)
			return
		}
		r.substituteBack(augmented)
		for i := range n {
			op.Convert(dst[(matrix*n+i)*k:], augmented[i*stride+n:][:k])
		}
	}
}

// eliminate overwrites [A | B] with [LU | L⁻¹PB], where PA = LU.
func (r *solveRoutine[T]) eliminate(augmented []float64) {
	stride := r.n + r.k
	for col := range r.n {
		pivotRow := augmented[col*stride:][:stride]
		largest := pivotRow
		for i := col + 1; i < r.n; i++ {
			if math.Abs(augmented[i*stride+col]) > math.Abs(largest[col]) {
				largest = augmented[i*stride:][:stride]
			}
		}
		for j := range pivotRow {
			pivotRow[j], largest[j] = largest[j], pivotRow[j]
		}
		for i := col + 1; i < r.n; i++ {
			row := augmented[i*stride:][:stride]
			row[col] /= pivotRow[col]
			r.kernels.AddScaled(row[col+1:], pivotRow[col+1:], -row[col])
		}
	}
}

// substituteBack overwrites the last k columns of [U | Y] with U⁻¹Y.
func (r *solveRoutine[T]) substituteBack(augmented []float64) {
	stride := r.n + r.k
	for i := r.n - 1; i >= 0; i-- {
		solution := augmented[i*stride+r.n:][:r.k]
		for j := i + 1; j < r.n; j++ {
			r.kernels.AddScaled(solution, augmented[j*stride+r.n:], -augmented[i*stride+j])
		}
		for j := range solution {
			solution[j] /= augmented[i*stride+i]
		}
	}
}
