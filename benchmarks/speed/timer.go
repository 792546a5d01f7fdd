package main

import (
	"slices"
	"time"
)

// A callTimer measures the median time of a call, after a warm-up. It reads the
// clock about once per millisecond, so that it does not slow short calls.
type callTimer struct {
	period                    time.Duration
	start, sampleStart        time.Time
	callCount, callsPerSample int
	samples                   []float64 // microseconds per call
}

// recordCall counts a finished call, and reports whether more calls are needed.
func (t *callTimer) recordCall() bool {
	t.callCount++
	if t.callCount < t.callsPerSample {
		return true
	}
	now := time.Now()
	switch elapsed := now.Sub(t.sampleStart); {
	case t.callsPerSample == 0:
		t.start, t.callsPerSample = now, 1
	case elapsed < time.Millisecond && len(t.samples) == 0:
		t.callsPerSample *= 2
	default:
		t.samples = append(t.samples, toMicroseconds(elapsed)/float64(t.callCount))
	}
	t.sampleStart, t.callCount = now, 0
	return len(t.samples) < 3 || now.Sub(t.start) < t.period
}

func (t *callTimer) getMedian() float64 {
	slices.Sort(t.samples)
	return t.samples[len(t.samples)/2]
}

// timeCalls repeats call for at least period, and returns its median time in microseconds.
func timeCalls(period time.Duration, call func() error) (float64, error) {
	timer := callTimer{period: period}
	for {
		if err := call(); err != nil {
			return 0, err
		}
		if !timer.recordCall() {
			return timer.getMedian(), nil
		}
	}
}

func toMicroseconds(d time.Duration) float64 { return d.Seconds() * 1e6 }
