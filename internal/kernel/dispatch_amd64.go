//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func listAssemblyTables[T Float]() []*DispatchTable[T] {
	x := cpu.X86
	if !x.HasAVX2 || !x.HasFMA || !x.HasBMI1 || !x.HasBMI2 {
		return nil
	}
	avx2 := newAssemblyTable[T](installAVX2F32, installAVX2F64)
	if !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512VL {
		return []*DispatchTable[T]{avx2}
	}
	avx512 := newAssemblyTable[T](installAVX512F32, installAVX512F64)
	avx512.halfWidth = avx2
	return []*DispatchTable[T]{avx512, avx2}
}
