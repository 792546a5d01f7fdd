package memory

import (
	"os"
	"syscall"
	"unsafe"
)

// AdviseHugePages asks the kernel to back a large slice with huge pages, so that
// random access to it, as to an embedding table, misses the TLB less often.
func AdviseHugePages[T any](data []T) {
	const minBytes = 32 << 20 // Smaller slices gain little, and each call splits a mapping.
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(data[0])))
	if len(bytes) < minBytes {
		return
	}
	pageSize := os.Getpagesize()
	bytes = bytes[int(-uintptr(unsafe.Pointer(&bytes[0])))&(pageSize-1):]
	_ = syscall.Madvise(bytes[:len(bytes)&^(pageSize-1)], syscall.MADV_HUGEPAGE) // It is only a hint.
}
