package memory

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

// getFreeAddressSpace returns the number of bytes that the process can still map under RLIMIT_AS and RLIMIT_DATA.
func getFreeAddressSpace() float64 {
	var total, data, ignored float64 // in pages
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(statm), &total, &ignored, &ignored, &ignored, &ignored, &data)
	}
	free := math.Inf(1)
	for resource, pages := range map[int]float64{syscall.RLIMIT_AS: total, syscall.RLIMIT_DATA: data} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil {
			free = min(free, float64(limit.Cur)-pages*float64(os.Getpagesize()))
		}
	}
	return free
}
