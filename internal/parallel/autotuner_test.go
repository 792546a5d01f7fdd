package parallel

import "testing"

func TestAutotunerSelectsFasterThreadCount(t *testing.T) {
	const warmupWindows, measuredWindows, maxSlowWindows = 1000, 2000, 40
	tuner := &ThreadAutotuner{threadCount: 4, alternateThreadCount: 1, trialInterval: minTrialInterval}
	for _, fastestThreadCount := range []int{1, 4, 1} {
		slowWindows := 0
		for window := range warmupWindows + measuredWindows {
			if tuner.threadCount == fastestThreadCount {
				tuner.recordWindow(1)
				continue
			}
			tuner.recordWindow(2)
			if window >= warmupWindows {
				slowWindows++
			}
		}
		if slowWindows > maxSlowWindows {
			t.Errorf("%d of %d windows did not use %d threads, expected at most %d", slowWindows, measuredWindows, fastestThreadCount, maxSlowWindows)
		}
	}
}
