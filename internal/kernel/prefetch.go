package kernel

import "unsafe"

// A prefetchRegion is strided memory that a microkernel prefetches, one row at a
// time, for the next call. The zero value prefetches nothing. It is an alias
// because the generated declarations spell out the struct type.
type prefetchRegion = struct {
	address                         uintptr
	rowCount, rowBytes, strideBytes int
}

// newPrefetchRegion returns the region of the first rows × cols elements of m,
// which must be row-major or column-major.
func newPrefetchRegion[T Float](m Matrix[T], rows, cols int) prefetchRegion {
	if m.ColStride != 1 {
		m, rows, cols = m.T(), cols, rows
	}
	return prefetchRegion{uintptr(unsafe.Pointer(&m.Data[0])), rows, cols * SizeOf[T](), m.RowStride * SizeOf[T]()}
}

// getPanelRegion returns the region of the k × n panel that starts at element
// (l, j) of B, clipped to B. The region is empty if (l, j) is out of range, or
// if B is small enough to stay in cache.
func (p *GEMMParams[T]) getPanelRegion(l, j, k, n int) prefetchRegion {
	const maxCachedBytes = 256 << 10
	if l >= p.K || j >= p.N || p.K*p.N*SizeOf[T]() <= maxCachedBytes {
		return prefetchRegion{}
	}
	return newPrefetchRegion(p.B.Submatrix(l, j), min(k, p.K-l), min(n, p.N-j))
}
