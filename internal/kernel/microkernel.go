package kernel

// A microkernelFunc computes C = A·B, or C += A·B if accumulate is set, for
// tileCount vertically adjacent tiles.
//
// C is m × n with row stride ldc, where m is tileCount times the microkernel's
// tileRows. A is m × k with strides aRowStride and aColStride. B is a k × n panel
// with row stride ldb. Column n-1 must lie in the microkernel's last vector.
// The microkernel may prefetch the region prefetch while it runs.
type microkernelFunc[T Float] func(c, a, b []T, tileCount, n, k, ldc, aRowStride, aColStride, ldb int, accumulate bool, prefetch prefetchRegion)

// A microkernel holds the GEMM inner loops for one tile shape.
type microkernel[T Float] struct {
	tileRows            int
	strided             microkernelFunc[T]
	indirect, depthwise indirectMicrokernelFunc[T]
}

// tileRowsLCM is the least common multiple of every microkernel's tileRows.
const tileRowsLCM = 24

// chooseRowCount returns how many of m rows this microkernel should compute,
// leaving the remainder to microkernels with fewer rows. An 8-row microkernel
// leaves 10 rows instead of 2: a 2-row tile has too few accumulators to hide FMA latency.
func (micro *microkernel[T]) chooseRowCount(m int) int {
	if m < micro.tileRows {
		return 0
	}
	remainder := m % micro.tileRows
	if micro.tileRows > 6 && remainder == 2 {
		remainder += micro.tileRows
	}
	return m - remainder
}

const portableLanes = 4

// gemmScalar is the portable microkernelFunc for tiles of one row.
func gemmScalar[T Float](c, a, b []T, m, n, k, ldc, aRowStride, aColStride, ldb int, accumulate bool, _ prefetchRegion) {
	for i := range m {
		for j := range n {
			var sum T
			if accumulate {
				sum = c[i*ldc+j]
			}
			for l := range k {
				sum += a[i*aRowStride+l*aColStride] * b[l*ldb+j]
			}
			c[i*ldc+j] = sum
		}
	}
}

// gemm2x4 is the portable microkernelFunc for tiles of two rows. It keeps the
// eight accumulators in registers.
func gemm2x4[T Float](c, a, b []T, tileCount, n, k, ldc, aRowStride, aColStride, ldb int, accumulate bool, _ prefetchRegion) {
	if n < portableLanes {
		gemmScalar(c, a, b, 2*tileCount, n, k, ldc, aRowStride, aColStride, ldb, accumulate, prefetchRegion{})
		return
	}
	for i := 0; i < 2*tileCount; i += 2 {
		cRow0, cRow1 := (*[4]T)(c[i*ldc:]), (*[4]T)(c[(i+1)*ldc:])
		if !accumulate {
			*cRow0, *cRow1 = [4]T{}, [4]T{}
		}
		c00, c01, c02, c03 := cRow0[0], cRow0[1], cRow0[2], cRow0[3]
		c10, c11, c12, c13 := cRow1[0], cRow1[1], cRow1[2], cRow1[3]
		for l, aOffset := 0, i*aRowStride; l < k; l, aOffset = l+1, aOffset+aColStride {
			a0, a1, bRow := a[aOffset], a[aOffset+aRowStride], (*[4]T)(b[l*ldb:])
			c00, c10 = c00+a0*bRow[0], c10+a1*bRow[0]
			c01, c11 = c01+a0*bRow[1], c11+a1*bRow[1]
			c02, c12 = c02+a0*bRow[2], c12+a1*bRow[2]
			c03, c13 = c03+a0*bRow[3], c13+a1*bRow[3]
		}
		*cRow0, *cRow1 = [4]T{c00, c01, c02, c03}, [4]T{c10, c11, c12, c13}
	}
}
