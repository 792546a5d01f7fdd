package kernel

import "github.com/descent/descent/internal/numeric"

// In the weight gradient of a dense layer, B may be sparser than A. Computing
// Cᵀ = Bᵀ·Aᵀ instead skips the zeros of B, with the same summation order.

// transposedBlockBytes is the size of a block of Cᵀ, which has sparseBlockM rows
// and the width of the widest sparse microkernel.
const transposedBlockBytes = sparseBlockM * maxSparseVectors * cacheLineBytes

// isTransposeCandidate reports whether p has the layout of a weight gradient,
// with A column-major and B row-major, and a shape that suits the transposed path.
func (p *GEMMParams[T]) isTransposeCandidate() bool {
	return !p.Accumulate && p.A.RowStride == 1 && p.B.ColStride == 1 && p.K <= sparseBlockK && p.M >= wordBits
}

// tryMultiplyTransposed computes p as (Bᵀ·Aᵀ)ᵀ and returns true. It returns false,
// with p.C unchanged, if the estimated cost for the first block of B, relative to
// the dense path, is costLimit or more.
func (t *DispatchTable[T]) tryMultiplyTransposed(p *GEMMParams[T], costLimit float64, scratch []T) bool {
	const transposeCost = 10 // Transposing C takes as long as increasing k by this much.
	blockN, blockM := numeric.RoundUp(chooseBlockSize(p.N, sparseBlockM), t.lanes), t.chooseSparseVectors(p.M)*t.lanes
	for j := 0; j < p.N; j += blockN {
		block := *p
		block.C, block.B, block.N = p.C[j:], p.B.Submatrix(0, j), min(blockN, p.N-j)
		transposed := GEMMParams[T]{
			C: scratch[sparsePanelBytes/SizeOf[T]():], LDC: blockM,
			A: block.B.T(), M: block.N, N: p.M, K: p.K,
		}
		mask := t.buildSparsityMask(&transposed, scratch)
		cost := mask.relativeCost + transposeCost/float64(p.K)
		if j == 0 && cost >= costLimit {
			return false
		}
		if cost >= 1 {
			t.multiplyDense(&block, scratch)
			continue
		}
		for i := 0; i < p.M; i += blockM {
			transposed.B, transposed.N = p.A.Submatrix(i, 0).T(), min(blockM, p.M-i)
			c := Matrix[T]{block.C[i*p.LDC:], p.LDC, 1}
			t.multiplySparse(&transposed, mask, newPrefetchRegion(c, transposed.N, block.N), scratch)
			t.Copy(c.Data, p.LDC, Matrix[T]{transposed.C, 1, blockM}, transposed.N, block.N)
		}
	}
	return true
}
