package kernel

import (
	"math/bits"
	"unsafe"

	"github.com/descent/descent/internal/numeric"
)

// Skipping the zeros of A saves most of a GEMM when A holds pixels, ReLU outputs
// or the gradient of max pooling. The summation order is unchanged and adding zero
// is exact, so the result equals the dense one, except for the sign of a zero.

// A sparseMicrokernelFunc computes len(nonzero) rows of C, for k ≤ 64. Row i
// includes the term A(i, l)·B(l, ·) only if bit l of nonzero[i] is set.
// The other parameters are those of [microkernelFunc].
type sparseMicrokernelFunc[T Float] func(c, a, b []T, nonzero []uint64, n, ldc, aRowStride, aColStride, ldb int, accumulate bool, prefetch prefetchRegion)

const (
	wordBits = 64
	// The sparse or dense path is chosen for each block of A, which is at most
	// sparseBlockM × sparseBlockK.
	sparseBlockM = 256
	sparseBlockK = 16 * wordBits
	// maxSparseVectors is the width of the widest sparse microkernel, in vectors.
	maxSparseVectors  = 8
	sparsePanelBytes  = wordBits * maxSparseVectors * cacheLineBytes
	sparsityMaskBytes = sparseBlockM * sparseBlockK / 8
)

// isSparseCandidate reports whether p is large enough to amortize a sparsity
// mask, and has a layout that buildSparsityMask supports.
func (t *DispatchTable[T]) isSparseCandidate(p *GEMMParams[T]) bool {
	return t.sparseMicrokernels != nil && p.N > 2*t.lanes && p.K >= 8 && (p.M >= 6 || p.FiniteB) &&
		(p.A.ColStride == 1 || p.A.RowStride == 1)
}

// SkipsZeros reports whether [DispatchTable.MatMul] would skip the zeros in the first
// block of p.A. It reads neither p.B nor p.C. scratch must have [DispatchTable.ScratchLen] elements.
func (t *DispatchTable[T]) SkipsZeros(p *GEMMParams[T], scratch []T) bool {
	block := *p
	block.M, block.K = min(p.M, sparseBlockM), min(p.K, sparseBlockK)
	return t.isSparseCandidate(p) && t.buildSparsityMask(&block, scratch).relativeCost < 1
}

// chooseSparseVectors returns the panel width, in vectors, for a B of n columns.
func (t *DispatchTable[T]) chooseSparseVectors(n int) int {
	return chooseBlockSize(numeric.CeilDiv(n, t.lanes), len(t.sparseMicrokernels))
}

// multiplySparse computes p, a single block, skipping the zeros that mask records
// for p.A. It prefetches finalPrefetch while it multiplies the last panel.
func (t *DispatchTable[T]) multiplySparse(p *GEMMParams[T], mask sparsityMask, finalPrefetch prefetchRegion, scratch []T) {
	packBuffer, panelCols := scratch[:sparsePanelBytes/SizeOf[T]()], t.chooseSparseVectors(p.N)*t.lanes
	isAligned := uintptr(unsafe.Pointer(&p.B.Data[0]))%cacheLineBytes == 0 && p.B.RowStride%t.lanes == 0
	hasCacheAliasing := p.B.RowStride*SizeOf[T]()%1024 == 0 // The rows of B map to few cache sets.
	pack := p.B.ColStride != 1 || mask.nonzeroCount > 6*p.K && (!isAligned || hasCacheAliasing)
	for j := 0; j < p.N; j += panelCols {
		n := min(panelCols, p.N-j)
		for chunk := range mask.chunkCount {
			l := chunk * mask.chunkK
			k := min(mask.chunkK, p.K-l)
			a, b, prefetch := p.A.Submatrix(0, l), p.B.Submatrix(l, j), finalPrefetch
			if chunk+1 < mask.chunkCount {
				prefetch = p.getPanelRegion(l+k, j, k, panelCols)
			} else if j+n < p.N {
				prefetch = p.getPanelRegion(0, j+n, mask.chunkK, panelCols)
			}
			if pack {
				t.Copy(packBuffer, panelCols, b, k, n)
				b = Matrix[T]{packBuffer, panelCols, 1}
			}
			nonzero := mask.words[chunk*p.M:][:p.M]
			if !p.FiniteB && !t.isPanelFinite(b, k, scratch[len(scratch)-n:]) {
				for i := range nonzero { // 0·Inf is NaN, so no term may be skipped.
					nonzero[i] = 1<<k - 1
				}
			}
			t.sparseMicrokernels[(n-1)/t.lanes](p.C[j:], a.Data, b.Data, nonzero,
				n, p.LDC, a.RowStride, a.ColStride, b.RowStride, p.Accumulate || chunk > 0, prefetch)
		}
	}
}

// IsFinite reports whether x contains no NaN or Inf. It may also return false if
// the sum of x overflows. It overwrites scratch[0].
func (t *DispatchTable[T]) IsFinite(x []T, scratch []T) bool {
	t.SumRows(scratch[:1], x, len(x))
	return scratch[0]*0 == 0
}

// isPanelFinite is [DispatchTable.Finite] for the row-major k × len(columnSums) panel b.
// It overwrites columnSums, and also loads b into the cache.
func (t *DispatchTable[T]) isPanelFinite(b Matrix[T], k int, columnSums []T) bool {
	t.SumColumns(columnSums, b.Data, k, b.RowStride)
	return t.IsFinite(columnSums, columnSums)
}

// sparseGEMMScalar is the portable sparseMicrokernelFunc, for any n.
func sparseGEMMScalar[T Float](c, a, b []T, nonzero []uint64, n, ldc, aRowStride, aColStride, ldb int, accumulate bool, _ prefetchRegion) {
	for i, word := range nonzero {
		cRow := c[i*ldc:][:n]
		if !accumulate {
			clear(cRow)
		}
		for ; word != 0; word &= word - 1 {
			l := bits.TrailingZeros64(word)
			x := a[i*aRowStride+l*aColStride]
			for j, y := range b[l*ldb:][:n] {
				cRow[j] += x * y
			}
		}
	}
}
