package parallel

import (
	"runtime"
	"time"

	"github.com/descent/descent/internal/numeric"
)

// minPartitionTime is the least work that amortizes moving its data to another core.
const minPartitionTime = 4 * time.Microsecond

// ResolveThreadCount returns requested if it is between 1 and GOMAXPROCS, and GOMAXPROCS otherwise.
func ResolveThreadCount(requested int) int {
	if limit := runtime.GOMAXPROCS(0); requested <= 0 || requested > limit {
		return limit
	}
	return requested
}

// ChoosePartitionCount returns the number of partitions, from 1 to threadCount, for a task that
// takes an estimated serialTime on one thread.
func ChoosePartitionCount(serialTime time.Duration, threadCount int) int {
	return int(max(1, min(serialTime/minPartitionTime, time.Duration(threadCount))))
}

// PartitionRange divides [0, n) into partitionCount nearly equal ranges, and returns the
// range [start, end) with index partition. Each bound is a multiple of grainSize, or n.
func PartitionRange(n, grainSize, partition, partitionCount int) (start, end int) {
	grainCount := numeric.CeilDiv(n, grainSize)
	return min(n, grainCount*partition/partitionCount*grainSize), min(n, grainCount*(partition+1)/partitionCount*grainSize)
}
