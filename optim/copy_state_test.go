package optim_test

import (
	"testing"

	"github.com/descent/descent/optim"
)

func TestCopyStateToUndoesAStep(t *testing.T) {
	var state optim.State // Shared by all methods, so it starts with another method's entries.
	forEachMethod(t, func(t *testing.T, method optim.Method, prototype optim.Vector) {
		run := newTestRun(t, method, prototype, 0)
		for range 4 {
			expected, w := run.formatSnapshot(), run.w.Clone()
			run.CopyStateTo(&state)
			run.takeSteps(t, 1)
			run.w.Copy(w)
			if err := run.Restore(state); err != nil {
				t.Fatal(err)
			}
			checkSnapshot(t, "after undoing a step", run, expected)
			run.takeSteps(t, 1)
		}
		run.CopyStateTo(&state)
		if allocationCount := testing.AllocsPerRun(5, func() { run.CopyStateTo(&state) }); allocationCount != 0 {
			t.Errorf("CopyStateTo makes %v allocations, expected 0", allocationCount)
		}
	})
}
