package cpu

import (
	"time"

	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
)

// A routine fills one buffer. Its partitions are independent, and the result
// does not depend on their number.
type routine[T kernel.Float] interface {
	run(w *workspace[T], dst []T, partition, partitions int)
}

// A workspace is the state that one thread needs to run its partition of a step.
type workspace[T kernel.Float] struct {
	*kernel.DispatchTable[T]
	scratch []T
	err     error
}

// A step is a routine with the metadata for memory planning and scheduling.
type step[T kernel.Float] struct {
	routine routine[T]
	name    string
	inputs  []view[T]
	output  view[T]
	// inPlaceCandidates lists the input buffers that the output may overwrite.
	inPlaceCandidates []*buffer[T]
	scratchLen        int           // in elements
	estimate          time.Duration // on one thread

	partitions int
	workspaces *[]workspace[T]
}

// RunPartition implements parallel.Task.
func (s *step[T]) RunPartition(partition, partitions int) {
	s.routine.run(&(*s.workspaces)[partition], s.output.buffer.data, partition, partitions)
}

// cacheLineBytes is the size of a cache line. Threads write to different lines.
const cacheLineBytes = 64

func cacheLineLen[T kernel.Float]() int { return cacheLineBytes / kernel.SizeOf[T]() }

func roundUpToCacheLine[T kernel.Float](n int) int {
	return numeric.RoundUp(n, cacheLineLen[T]())
}

// Estimates decide only how many threads a step uses, so they can be rough.

// estimateComputeTime estimates n additions on operands in the L1 cache.
func estimateComputeTime[T kernel.Float](n int) time.Duration {
	return time.Duration(n / (2 * cacheLineLen[T]()))
}

// estimateMemoryTime estimates moving n elements through the L2 cache.
func estimateMemoryTime[T kernel.Float](n int) time.Duration {
	return time.Duration(n * kernel.SizeOf[T]() / 32)
}

// addMemoryTime adds the traffic of a memory-bound step's inputs and output to its estimate.
func (s *step[T]) addMemoryTime(outputSize int) *step[T] {
	elementCount := outputSize
	for _, input := range s.inputs {
		elementCount += min(input.size(), input.buffer.size)
	}
	s.estimate += estimateMemoryTime[T](elementCount)
	return s
}
