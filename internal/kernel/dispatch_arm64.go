//go:build !purego

package kernel

func listAssemblyTables[T Float]() []*DispatchTable[T] {
	neon := newAssemblyTable[T](installNEONF32, installNEONF64)
	neon.sparseMicrokernels = nil // The portable sparse microkernel is slower than the dense NEON ones.
	return []*DispatchTable[T]{neon}
}

// addScalarFallback extends a microkernel with tiles of tileRows rows to n < lanes.
// On arm64 the compiler emits FMA instructions for gemmScalar, so the results are
// bit-identical to those of the vector code.
func addScalarFallback[T Float](tileRows, lanes int, vectorized microkernelFunc[T]) microkernelFunc[T] {
	return func(c, a, b []T, tileCount, n, k, ldc, aRowStride, aColStride, ldb int, accumulate bool, prefetch prefetchRegion) {
		if n < lanes {
			gemmScalar(c, a, b, tileCount*tileRows, n, k, ldc, aRowStride, aColStride, ldb, accumulate, prefetch)
		} else {
			vectorized(c, a, b, tileCount, n, k, ldc, aRowStride, aColStride, ldb, accumulate, prefetch)
		}
	}
}

// addIndirectScalarFallback is addScalarFallback for an indirect microkernel.
func addIndirectScalarFallback[T Float](lanes int, scalar, vectorized indirectMicrokernelFunc[T]) indirectMicrokernelFunc[T] {
	return func(c, a, b []T, rowOffsets []int, kOffsets [][2]int, n, ldc int, accumulate bool) {
		if n < lanes {
			scalar(c, a, b, rowOffsets, kOffsets, n, ldc, accumulate)
		} else {
			vectorized(c, a, b, rowOffsets, kOffsets, n, ldc, accumulate)
		}
	}
}
