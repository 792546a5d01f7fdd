package optim

import (
	"fmt"
	"math"

	"github.com/descent/descent/internal/parallel"
)

var errGradientNotFinite = fmt.Errorf("%w: its gradient is NaN or infinite", ErrNotFinite)

// maxSquaredNorm returns the largest squared gradient norm whose moving averages cannot overflow.
func (v Vector) maxSquaredNorm() float64 {
	if v.data32 != nil {
		return math.MaxFloat32 / 8
	}
	return math.MaxFloat64 / 8
}

// squaredNormTask sets each thread's Chunk.squaredNorm. It partitions the gradient
// as Apply does, so that each thread reads the elements in its own cache.
type squaredNormTask updateTask

func (task *squaredNormTask) RunPartition(part, parts int) {
	s, sum := task.step, 0.0
	for _, dense := range task.spans {
		sum += s.Grad.Slice(dense.getPartition(part, parts)).estimateSquaredNorm()
	}
	for i := range s.tables {
		values := s.tables[i].values
		sum += values.Slice(span{0, values.Len()}.getPartition(part, parts)).estimateSquaredNorm()
	}
	task.chunks[part].squaredNorm = sum
}

// estimateSquaredNorm makes one kernel call, which is faster but less accurate than Dot.
func (v Vector) estimateSquaredNorm() float64 {
	if v.data32 != nil {
		return float64(kernels32.Dot(v.data32, v.data32))
	}
	return kernels64.Dot(v.data64, v.data64)
}

// checkGradient returns an error if s.Grad would put NaN or Inf into the point or the state.
func (s *Step) checkGradient() error {
	threadCount, squaredNorm := s.prepareTask(1), 0.0
	parallel.Run((*squaredNormTask)(&s.task), threadCount)
	for _, c := range s.task.chunks[:threadCount] {
		squaredNorm += c.squaredNorm
	}
	// The margin keeps the outcome independent of the summation order, and so of the thread count.
	limit := s.Grad.maxSquaredNorm()
	if squaredNorm < limit/2 {
		return nil
	}
	for i := range s.tables { // The checks below are rare, and read the dense gradient.
		s.tables[i].storeDense(s.Grad)
	}
	if !s.Grad.IsFinite() {
		return errGradientNotFinite
	}
	// An infinite second moment would freeze its weight for the rest of the run.
	schemas, err := s.listSchemas(s.method, State{})
	for _, schema := range schemas {
		if norm := schema.step.Grad.Norm(); schema.squaresGradient && norm*norm > limit {
			return fmt.Errorf("%w: the square of its gradient, of norm %.3g, overflows", ErrNotFinite, norm)
		}
	}
	return err
}
