package optim

import (
	"errors"
	"testing"

	"github.com/descent/descent/internal/memory"
)

// ErrSimulatedOutOfMemory is the error of an allocation that FailAllocation rejects.
var ErrSimulatedOutOfMemory = errors.New("simulated out of memory")

// FailAllocation calls run, and rejects the allocation with the given index during that call.
func FailAllocation(t *testing.T, index int, run func()) {
	t.Helper()
	defer func() { checkMemory = memory.Check }()
	checkMemory = func(string, float64) error {
		index--
		if index == -1 {
			return ErrSimulatedOutOfMemory
		}
		return nil
	}
	run()
}
