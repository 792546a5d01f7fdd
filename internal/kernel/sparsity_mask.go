package kernel

import (
	"math/bits"
	"unsafe"

	"github.com/descent/descent/internal/numeric"
)

// A sparsityMask has one bit for each element of an m × k block of A, which is set
// if the element is nonzero. k is divided into chunks of at most wordBits columns.
type sparsityMask struct {
	words              []uint64 // words[chunk·m + i] is the mask of row i within a chunk
	chunkK, chunkCount int
	nonzeroCount       int
	// relativeCost is the estimated time of the sparse path divided by that of the
	// dense path, at most 1. If it is 1, the other fields may be incomplete.
	relativeCost float64
}

// buildSparsityMask returns the mask of p.A, stored in scratch. It stops early
// once the chunks that it has scanned are too dense for the sparse path.
func (t *DispatchTable[T]) buildSparsityMask(p *GEMMParams[T], scratch []T) sparsityMask {
	packBuffer := scratch[:packBufferBytes/SizeOf[T]()]
	mask := sparsityMask{words: unsafe.Slice((*uint64)(unsafe.Pointer(&scratch[len(packBuffer)])), sparsityMaskBytes/8), relativeCost: 1}
	mask.chunkK = chooseBlockSize(p.K, wordBits)
	mask.chunkCount = numeric.CeilDiv(p.K, mask.chunkK)
	for chunk := range mask.chunkCount {
		l := chunk * mask.chunkK
		mask.nonzeroCount += t.maskNonzero(mask.words[chunk*p.M:][:p.M], p.A.Submatrix(0, l), min(mask.chunkK, p.K-l), packBuffer)
		scannedCount := p.M * mask.chunkK * (chunk + 1)
		if mask.nonzeroCount == scannedCount || chunk == mask.chunkCount/2 && 8*mask.nonzeroCount > 7*scannedCount {
			return mask
		}
	}
	// Costs are per panel, in units of one vector FMA. With fewer than 8 accumulators
	// the FMA latency dominates, so panels of up to 4 vectors process two rows at a time.
	vectors, costPerNonzero := t.chooseSparseVectors(p.N), 10
	if vectors <= 4 {
		costPerNonzero = 6
	}
	sparseCost := mask.nonzeroCount*costPerNonzero + p.M*mask.chunkCount*(3*vectors+10) + p.K*vectors
	denseCost := max(p.M, 3) * p.K * vectors
	mask.relativeCost = min(1, float64(sparseCost)/float64(denseCost))
	return mask
}

// maskNonzero sets bit l of words[i] if element (i, l) of a is nonzero, for
// l < k ≤ wordBits, and returns the number of set bits. a must be row-major or
// column-major. It may overwrite scratch[:len(words)].
func (t *DispatchTable[T]) maskNonzero(words []uint64, a Matrix[T], k int, scratch []T) (nonzeroCount int) {
	if a.ColStride == 1 {
		t.maskNonzeroRows(words, a.Data, k, a.RowStride)
	} else {
		clear(words)
		laneBits := 8 * SizeOf[T]()
		for l := 0; l < k; l += laneBits {
			bitCount, laneMasks := min(laneBits, k-l), scratch[:len(words)]
			t.maskNonzeroColumns(laneMasks, a.Submatrix(0, l).Data, bitCount, a.ColStride)
			for i := range laneMasks {
				words[i] |= loadBits(&laneMasks[i]) >> uint(laneBits-bitCount) << uint(l)
			}
		}
	}
	for _, word := range words {
		nonzeroCount += bits.OnesCount64(word)
	}
	return nonzeroCount
}

// loadBits returns the bit pattern of *x.
func loadBits[T Float](x *T) uint64 {
	if SizeOf[T]() == 4 {
		return uint64(*(*uint32)(unsafe.Pointer(x)))
	}
	return *(*uint64)(unsafe.Pointer(x))
}

func maskNonzeroRows[T Float](dst []uint64, src []T, cols, stride int) {
	for i := range dst {
		var word uint64
		for j, x := range src[i*stride:][:cols] {
			if x != 0 {
				word |= 1 << uint(j)
			}
		}
		dst[i] = word
	}
}

func maskNonzeroColumns[T Float](dst, src []T, rows, stride int) {
	for j := range dst {
		var word uint64
		for i := range rows {
			word >>= 1
			if src[i*stride+j] != 0 {
				word |= 1 << 63
			}
		}
		if SizeOf[T]() == 4 {
			*(*uint32)(unsafe.Pointer(&dst[j])) = uint32(word >> 32)
		} else {
			*(*uint64)(unsafe.Pointer(&dst[j])) = word
		}
	}
}
