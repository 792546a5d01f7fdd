package parallel

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRunVisitsEachIndexOnce(t *testing.T) {
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for n := range 400 {
				visitCounts := make([]int, n)
				Run(TaskFunc(func(partition, partitionCount int) {
					start, end := PartitionRange(n, 1+n%7, partition, partitionCount)
					for i := start; i < end; i++ {
						visitCounts[i]++
					}
				}), 1+n%5)
				for i, count := range visitCounts {
					if count != 1 {
						t.Errorf("index %d of %d was visited %d times, expected 1", i, n, count)
					}
				}
			}
		})
	}
	callers.Wait()
}

// newBarrier returns a function that blocks until partyCount goroutines have
// called it. The timeout only turns a deadlock into a test failure.
func newBarrier(t *testing.T, partyCount int32) (wait func()) {
	var arrivedCount atomic.Int32
	released := make(chan struct{})
	return func() {
		if arrivedCount.Add(1) == partyCount {
			close(released)
		}
		select {
		case <-released:
		case <-time.After(30 * time.Second):
			t.Errorf("%d of %d partitions started concurrently", arrivedCount.Load(), partyCount)
		}
	}
}

func TestRunExecutesPartitionsConcurrently(t *testing.T) {
	waitAtBarrier := newBarrier(t, 3)
	Run(TaskFunc(func(_, _ int) { waitAtBarrier() }), 3)
}

func TestRunPropagatesPanic(t *testing.T) {
	const partitionCount, panicValue = 3, "partition failed"
	checkPanic := func(panickingPartition int, beforePanic func()) {
		defer func() {
			if actual := recover(); actual != panicValue {
				t.Fatalf("partition %d: recovered %v, expected %q", panickingPartition, actual, panicValue)
			}
		}()
		Run(TaskFunc(func(partition, _ int) {
			beforePanic()
			if partition == panickingPartition {
				panic(panicValue)
			}
		}), partitionCount)
	}
	for i := range 300 {
		checkPanic(i%partitionCount, func() {})
	}
	// The barrier keeps the calling goroutine from running the last partition itself.
	checkPanic(partitionCount-1, newBarrier(t, partitionCount))
}
