// Package memory checks whether an allocation fits in available memory. A Go
// program cannot recover from running out of memory, so large allocations call [Check] first.
package memory

import (
	"fmt"
	"math"
	"runtime"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// minCheckedBytes is the size below which Check skips its system calls and succeeds.
	minCheckedBytes = 32 << 20
	// reservedBytes is kept free for the runtime and for unchecked allocations.
	reservedBytes = 128 << 20
)

// Check returns an error, which begins with description, if an allocation of the
// given size does not fit in the machine's memory or the process's limits.
func Check(description string, bytes float64) error {
	if bytes < minCheckedBytes {
		return nil
	}
	free := getAvailableBytes()
	if bytes > free/4 {
		runtime.GC() // The runtime does not collect garbage before an allocation fails.
		free = getAvailableBytes()
	}
	if bytes > free {
		return fmt.Errorf("%s needs %.3g GB of memory, and only %.3g GB is available", description, bytes/1e9, max(free, 0)/1e9)
	}
	return nil
}

func getAvailableBytes() float64 {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(heap)
	used, reusable := float64(heap[0].Value.Uint64()), float64(heap[1].Value.Uint64()+heap[2].Value.Uint64())
	free := min(math.MaxInt, getFreeAddressSpace()+reusable/2) // Half of the free heap is assumed lost to fragmentation.
	for _, source := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := source(); err == nil { // An error means that there is no such limit.
			free = min(free, float64(limit)-used)
		}
	}
	return free - reservedBytes
}
