package kernel

import "github.com/descent/descent/internal/numeric"

// The GEMM code uses the BLAS names: A is m × k, B is k × n and C is m × n, and
// i, j and l are indices along m, n and k. A panel is a submatrix of B that is as
// wide as a microkernel, and a tile is the submatrix of C that a microkernel
// holds in registers.

const (
	// A panel stays in cache while a block of A is multiplied by it. A narrow panel
	// fits in l1CacheBytes, but has at least minPanelK rows so that C is rarely reloaded.
	l1CacheBytes    = 32 << 10
	minPanelK       = 384
	densePanelBytes = minPanelK * 4 * cacheLineBytes
	aBlockBytes     = 400 << 10
	// The scratch space starts with packBufferBytes for either a dense panel, or a
	// sparse panel and a block of Cᵀ.
	packBufferBytes = max(densePanelBytes, sparsePanelBytes+transposedBlockBytes)
	// If m is less than minPackM, packing a panel costs more than it saves.
	minPackM = 16
)

// PanelCols returns the column count of the widest microkernel. Callers that
// partition the columns of C among threads should split at multiples of it.
func (t *DispatchTable[T]) PanelCols() int { return len(t.microkernels) * t.lanes }

// ScratchLen returns the length of the scratch slice that [DispatchTable.MatMul] requires.
func (t *DispatchTable[T]) ScratchLen() int {
	return (packBufferBytes+sparsityMaskBytes)/SizeOf[T]() + len(t.sparseMicrokernels)*t.lanes
}

// A GEMMParams describes the matrix multiplication C = A·B, where A is m × k,
// B is k × n and C is m × n.
type GEMMParams[T Float] struct {
	// C is the row-major result.
	C []T
	// LDC is the leading dimension of C: the distance between its rows, in elements.
	LDC int
	// A and B are the operands, with any strides.
	A, B Matrix[T]
	// M is the row count of A and C.
	M int
	// N is the column count of B and C.
	N int
	// K is the inner dimension: the column count of A and the row count of B.
	K int
	// Accumulate selects C += A·B instead of C = A·B.
	Accumulate bool
	// FiniteB asserts that B contains no NaN or Inf, so that the zeros of A can be
	// skipped without checking B.
	FiniteB bool
}

// MatMul computes the multiplication that p describes. scratch must have
// [DispatchTable.ScratchLen] elements.
//
// Each element of C is summed in increasing order along k, whatever the blocking,
// so the result does not depend on how callers partition m and n.
func (t *DispatchTable[T]) MatMul(p *GEMMParams[T], scratch []T) {
	if t.isSmall(p) {
		t.multiplyPanel(p.C, p.LDC, p.A, p.B, p.M, p.N, p.K, p.Accumulate, prefetchRegion{})
		return
	}
	if !t.isSparseCandidate(p) {
		t.multiplyDense(p, scratch)
		return
	}
	blockM, blockK := chooseBlockSize(p.M, sparseBlockM), chooseBlockSize(p.K, sparseBlockK)
	for i := 0; i < p.M; i += blockM {
		for l := 0; l < p.K; l += blockK {
			block := *p
			block.C, block.A, block.B, block.Accumulate = p.C[i*p.LDC:], p.A.Submatrix(i, l), p.B.Submatrix(l, 0), p.Accumulate || l > 0
			block.M, block.K = min(blockM, p.M-i), min(blockK, p.K-l)
			mask := t.buildSparsityMask(&block, scratch)
			if i == 0 && mask.relativeCost > 0.5 && p.isTransposeCandidate() {
				if t.tryMultiplyTransposed(p, mask.relativeCost, scratch) {
					return
				}
				mask = t.buildSparsityMask(&block, scratch) // The attempt overwrote the mask in scratch.
			}
			if mask.relativeCost < 1 {
				t.multiplySparse(&block, mask, prefetchRegion{}, scratch)
			} else {
				t.multiplyDense(&block, scratch)
			}
		}
	}
}

// isSmall reports whether choosing block sizes for p would take as long as computing it.
func (t *DispatchTable[T]) isSmall(p *GEMMParams[T]) bool {
	return p.N <= min(2, len(t.microkernels))*t.lanes && p.K <= 64 && p.B.ColStride == 1
}

// BatchedMatMul computes batchSize multiplications. The first is p, and each later
// one has C, A and B advanced by strideC, strideA and strideB elements.
// scratch must have [DispatchTable.ScratchLen] elements.
func (t *DispatchTable[T]) BatchedMatMul(p *GEMMParams[T], batchSize, strideC, strideA, strideB int, scratch []T) {
	if !t.isSmall(p) {
		for index := range batchSize {
			item := *p
			item.C, item.A.Data, item.B.Data = p.C[index*strideC:], p.A.Data[index*strideA:], p.B.Data[index*strideB:]
			t.MatMul(&item, scratch)
		}
		return
	}
	i := 0
	for _, micro := range t.microkernels[(p.N-1)/t.lanes] {
		if m := micro.chooseRowCount(p.M - i); m > 0 {
			c, a, tileCount := p.C[i*p.LDC:], p.A.Data[i*p.A.RowStride:], m/micro.tileRows
			for index := range batchSize {
				micro.strided(c[index*strideC:], a[index*strideA:], p.B.Data[index*strideB:],
					tileCount, p.N, p.K, p.LDC, p.A.RowStride, p.A.ColStride, p.B.RowStride, p.Accumulate, prefetchRegion{})
			}
			i += m
		}
	}
}

// multiplyDense computes p with cache blocking. It packs each panel into
// packBuffer if the panel is not row-major, or is strided and reused by many rows.
func (t *DispatchTable[T]) multiplyDense(p *GEMMParams[T], packBuffer []T) {
	panelCols := min(t.PanelCols(), numeric.RoundUp(p.N, t.lanes))
	pack := p.B.ColStride != 1 && p.N > 1 || p.M >= minPackM && p.B.RowStride > panelCols
	maxPanelK := max(minPanelK, l1CacheBytes/SizeOf[T]()/panelCols)
	if !pack && p.A.ColStride == 1 && p.N <= panelCols {
		maxPanelK *= 4 // Long sequential reads of A matter more than the cache level of a narrow B.
	}
	panelK := chooseBlockSize(p.K, maxPanelK)
	blockM := numeric.RoundUp(chooseBlockSize(p.M, aBlockBytes/SizeOf[T]()/panelK), tileRowsLCM)

	for i := 0; i < p.M; i += blockM {
		m := min(blockM, p.M-i)
		for l := 0; l < p.K; l += panelK {
			k := min(panelK, p.K-l)
			for j := 0; j < p.N; j += panelCols {
				n, b := min(panelCols, p.N-j), p.B.Submatrix(l, j)
				if pack {
					t.Copy(packBuffer, panelCols, b, k, n)
					b = Matrix[T]{packBuffer, panelCols, 1}
				}
				nextPanel := p.getPanelRegion(l, j+n, k, panelCols)
				if j+n == p.N {
					nextPanel = p.getPanelRegion(l+k, 0, k, panelCols)
				}
				t.multiplyPanel(p.C[i*p.LDC+j:], p.LDC, p.A.Submatrix(i, l), b, m, n, k, p.Accumulate || l > 0, nextPanel)
			}
		}
	}
}

// multiplyPanel multiplies the m × k matrix a by the row-major k × n panel b.
// The other parameters are those of [microkernelFunc].
func (t *DispatchTable[T]) multiplyPanel(c []T, ldc int, a, b Matrix[T], m, n, k int, accumulate bool, prefetch prefetchRegion) {
	i := 0
	for _, micro := range t.microkernels[(n-1)/t.lanes] {
		if rowCount := micro.chooseRowCount(m - i); rowCount > 0 {
			micro.strided(c[i*ldc:], a.Data[i*a.RowStride:], b.Data,
				rowCount/micro.tileRows, n, k, ldc, a.RowStride, a.ColStride, b.RowStride, accumulate, prefetch)
			prefetch.rowCount = 0
			i += rowCount
		}
	}
}

// chooseBlockSize returns the size that divides n into the fewest blocks of at
// most maxSize, with nearly equal sizes.
func chooseBlockSize(n, maxSize int) int {
	if n <= maxSize {
		return n
	}
	return numeric.CeilDiv(n, numeric.CeilDiv(n, maxSize))
}
