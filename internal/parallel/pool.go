// Package parallel runs the partitions of a task on a process-wide worker pool.
//
// A training step of a small model takes microseconds, less than it takes to wake
// a thread, so workers spin between tasks. They exit after an idle timeout, so an
// idle program has no goroutine from this package.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A Task is work that can be divided into any number of independent partitions.
type Task interface {
	// RunPartition runs the partition with the given index, 0 ≤ partition < partitionCount.
	RunPartition(partition, partitionCount int)
}

// TaskFunc adapts a function to [Task]. Creating one from a closure usually allocates.
type TaskFunc func(partition, partitionCount int)

// RunPartition implements [Task].
func (f TaskFunc) RunPartition(partition, partitionCount int) { f(partition, partitionCount) }

const (
	// idleTimeout is how long a worker waits for a task before it exits.
	idleTimeout = 200 * time.Microsecond
	// spinCount is how many times a worker polls its state between reads of the clock.
	spinCount = 2048
	// spinCountPerYield is how many times Run polls a worker between calls to the scheduler.
	spinCountPerYield = 16 * spinCount
)

var pool struct {
	sync.Mutex // held by the call of Run that is using the workers
	workers    []*worker
}

// Run runs partitions 0 to partitionCount-1 of task, and returns when all have
// finished. Each partition index is always submitted to the same worker, which
// keeps its data in that core's cache. The calling goroutine runs partition 0 and
// any partition that its worker has not started, or all of them if the pool is in use.
func Run(task Task, partitionCount int) {
	if partitionCount == 1 || !pool.TryLock() {
		for partition := range partitionCount {
			task.RunPartition(partition, partitionCount)
		}
		return
	}
	for len(pool.workers) < partitionCount-1 {
		pool.workers = append(pool.workers, newWorker(len(pool.workers)+1))
	}
	workers := pool.workers[:partitionCount-1]
	defer waitForWorkers(workers)
	for _, w := range workers {
		w.submitTask(task, partitionCount)
	}
	task.RunPartition(0, partitionCount)
	for _, w := range workers {
		if w.cancelTask() {
			task.RunPartition(w.partition, partitionCount)
		}
	}
}

// waitForWorkers waits until no worker is running, and unlocks the pool. It
// re-raises a worker's panic, so that the caller of Run can recover from it.
func waitForWorkers(workers []*worker) {
	var panicValue any
	for _, w := range workers {
		w.cancelTask() // A task is still pending only if the calling goroutine panicked.
		for i := 1; w.state.Load() == stateRunning; i++ {
			if i%spinCountPerYield == 0 {
				runtime.Gosched()
			}
		}
		if w.panicValue != nil {
			panicValue = w.panicValue
		}
		w.task, w.panicValue = nil, nil
	}
	pool.Unlock()
	if panicValue != nil {
		panic(panicValue)
	}
}

// Values of worker.state.
const (
	stateExited  int32 = iota // the worker has no goroutine
	stateIdle                 // spinning, with no task
	statePending              // a task is submitted but not started
	stateRunning
)

type worker struct {
	state                     atomic.Int32
	partition, partitionCount int
	task                      Task
	panicValue                any
	entryPoint                func()   // runLoop, bound once so that the go statement does not allocate
	_                         [64]byte // prevents false sharing between workers
}

func newWorker(partition int) *worker {
	w := &worker{partition: partition}
	w.entryPoint = w.runLoop
	return w
}

// submitTask makes task pending, and starts the worker's goroutine if it has none.
func (w *worker) submitTask(task Task, partitionCount int) {
	w.task, w.partitionCount = task, partitionCount
	if w.state.Swap(statePending) == stateExited {
		go w.entryPoint()
	}
}

// cancelTask withdraws a pending task, and reports whether there was one.
func (w *worker) cancelTask() bool { return w.state.CompareAndSwap(statePending, stateIdle) }

func (w *worker) runLoop() {
	for w.waitForTask() {
		w.runTask()
	}
}

// waitForTask spins until it claims a pending task and returns true, or until
// idleTimeout expires, when it marks the worker as exited and returns false.
func (w *worker) waitForTask() bool {
	for idleStart := time.Now(); ; {
		for range spinCount {
			if w.state.Load() == statePending && w.state.CompareAndSwap(statePending, stateRunning) {
				return true
			}
		}
		if time.Since(idleStart) > idleTimeout && w.state.CompareAndSwap(stateIdle, stateExited) {
			return false
		}
	}
}

func (w *worker) runTask() {
	defer func() {
		w.panicValue = recover()
		w.state.Store(stateIdle)
	}()
	w.task.RunPartition(w.partition, w.partitionCount)
}
