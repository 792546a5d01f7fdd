package parallel

import "time"

// A ThreadAutotuner measures whether a repeated call is faster on all threads or on one.
// The answer depends on inter-core latency and on system load, which both change,
// so it periodically runs a trial of the other thread count. Use it only where
// results do not depend on the thread count.
type ThreadAutotuner struct {
	threadCount, alternateThreadCount int

	// Calls are timed in measurement windows of at least minWindowDuration.
	windowStart                  time.Time
	callCount, minCallsPerWindow int
	// windowCount is the number of windows since a trial last started or ended.
	// The next trial starts when it reaches trialInterval.
	windowCount, trialInterval int
	// secondsPerCall is a moving average over recent windows.
	secondsPerCall float64
	// baselineSecondsPerCall is secondsPerCall before the current trial, or 0 outside a trial.
	baselineSecondsPerCall float64
}

const (
	minWindowDuration = 2 * time.Millisecond
	// windowsPerTrial includes the first window, which only warms the caches.
	windowsPerTrial = 3
	// The trial interval backs off exponentially between these bounds, in windows.
	minTrialInterval, maxTrialInterval = 8, 256
)

// NewThreadAutotuner returns an autotuner that chooses between 1 and [ResolveThreadCount](maxThreads)
// threads, starting with the latter.
func NewThreadAutotuner(maxThreads int) *ThreadAutotuner {
	return &ThreadAutotuner{threadCount: ResolveThreadCount(maxThreads), alternateThreadCount: 1, minCallsPerWindow: 1, trialInterval: minTrialInterval}
}

// ResetWindow discards the current measurement window. Call it after a pause between calls.
func (a *ThreadAutotuner) ResetWindow() { a.windowStart, a.callCount = time.Now(), 0 }

// RecordCall records the end of a call. It returns the thread count for the next call
// if that changes, and 0 otherwise.
func (a *ThreadAutotuner) RecordCall() int {
	a.callCount++
	if a.callCount < a.minCallsPerWindow || a.threadCount == a.alternateThreadCount {
		return 0
	}
	elapsed := time.Since(a.windowStart)
	if elapsed < minWindowDuration {
		a.minCallsPerWindow *= 2
		return 0
	}
	secondsPerCall := elapsed.Seconds() / float64(a.callCount)
	a.ResetWindow()
	return a.recordWindow(secondsPerCall)
}

// recordWindow records the mean secondsPerCall of a completed window. Its result
// is that of [ThreadAutotuner.RecordCall].
func (a *ThreadAutotuner) recordWindow(secondsPerCall float64) int {
	a.windowCount++
	if a.windowCount <= 2 {
		a.secondsPerCall = secondsPerCall
	} else {
		a.secondsPerCall += (secondsPerCall - a.secondsPerCall) / float64(min(a.windowCount-1, minTrialInterval))
	}
	inTrial := a.baselineSecondsPerCall != 0
	switch {
	case !inTrial && a.windowCount >= a.trialInterval: // Start a trial.
		a.baselineSecondsPerCall = a.secondsPerCall
	case !inTrial || a.windowCount < windowsPerTrial:
		return 0
	case a.secondsPerCall < a.baselineSecondsPerCall: // The trial was faster: keep its thread count.
		a.baselineSecondsPerCall, a.windowCount, a.trialInterval = 0, 0, minTrialInterval
		return 0
	default: // The trial was not faster: revert, and back off.
		a.baselineSecondsPerCall, a.trialInterval = 0, min(4*a.trialInterval, maxTrialInterval)
	}
	a.threadCount, a.alternateThreadCount, a.windowCount = a.alternateThreadCount, a.threadCount, 0
	return a.threadCount
}
