package kernel

import "unsafe"

// An IndirectGEMM describes a matrix multiplication whose operands are addressed
// through lists of offsets, so that a convolution needs no im2col copy:
//
//	C[i·ldc + j] = Σₗ A[rowOffsets[i] + kOffsets[l][0]] · B[kOffsets[l][1] + j]
//
// for i < m, j < n and l < k, where m = len(rowOffsets) and k = len(kOffsets).
type IndirectGEMM[T Float] struct {
	C, A, B []T
	// LDC is the leading dimension of C: the distance between its rows, in elements.
	LDC int
	// N is the column count of B and C.
	N int
	// RowOffsets holds the offset in A of each row.
	RowOffsets []int
	// KOffsets holds, for each index of the inner dimension, the offset of an
	// element within a row of A and the offset of a row of B.
	KOffsets [][2]int
	// Accumulate selects C += A·B instead of C = A·B.
	Accumulate bool
	// Depthwise adds j to the index of A, so that each column of C has its own left operand.
	Depthwise bool
}

// An indirectMicrokernelFunc computes an [IndirectGEMM] whose n is at most the
// microkernel's width, and whose len(rowOffsets) is a positive multiple of its row count.
type indirectMicrokernelFunc[T Float] func(c, a, b []T, rowOffsets []int, kOffsets [][2]int, n, ldc int, accumulate bool)

// IndirectMatMul computes the multiplication that p describes. The result is
// bit-identical to that of [DispatchTable.MatMul], but zeros are not skipped.
// scratch must have [DispatchTable.ScratchLen] elements.
func (t *DispatchTable[T]) IndirectMatMul(p *IndirectGEMM[T], scratch []T) {
	const panelBytes = 128 << 10 // Every tile reads the panel of B, so it must fit in the L2 cache.
	panelCols := t.PanelCols()
	if p.Depthwise {
		fullPanelCols := p.N - p.N%panelCols
		t.multiplyDepthwise(p, 0, fullPanelCols, panelCols)
		t.multiplyDepthwise(p, fullPanelCols, p.N, p.N-fullPanelCols)
		return
	}
	if p.benefitsFromPacking(panelCols) {
		t.multiplyIndirectPacked(p, scratch)
		return
	}
	panelK := chooseBlockSize(len(p.KOffsets), panelBytes/SizeOf[T]()/panelCols)
	for j := 0; j < p.N; j += panelCols {
		for l := 0; l < len(p.KOffsets); l += panelK {
			t.multiplyIndirectPanel(p, j, p.B[j:], p.KOffsets[l:min(l+panelK, len(p.KOffsets))], p.Accumulate || l > 0)
		}
	}
}

// multiplyDepthwise computes columns start to end−1 in panels of n columns. The inner
// dimension is often tiny, so the rows are divided among the microkernels only once.
func (t *DispatchTable[T]) multiplyDepthwise(p *IndirectGEMM[T], start, end, n int) {
	// Long rows are computed one tile of rows at a time, so that memory is accessed sequentially.
	const maxStridedPanels = 4
	if start == end {
		return
	}
	microkernels := t.microkernels[(n-1)/t.lanes]
	for i, index := 0, 0; i < len(p.RowOffsets); index++ {
		micro := &microkernels[index]
		m := micro.chooseRowCount(len(p.RowOffsets) - i)
		blockM := m
		if end-start > maxStridedPanels*n {
			blockM = micro.tileRows
		}
		for last := i + m; i < last; i += blockM {
			for j := start; j < end; j += n {
				micro.depthwise(p.C[i*p.LDC+j:], p.A[j:], p.B[j:], p.RowOffsets[i:i+blockM], p.KOffsets, n, p.LDC, p.Accumulate)
			}
		}
	}
}

// benefitsFromPacking reports whether many tiles read a panel of B whose rows are so far
// apart that they map to too few sets of the L1 cache.
func (p *IndirectGEMM[T]) benefitsFromPacking(panelCols int) bool {
	const minM = 48
	if len(p.RowOffsets) < minM || len(p.KOffsets) < 2 {
		return false
	}
	ldb := p.KOffsets[1][1] - p.KOffsets[0][1]
	return ldb > panelCols && ldb*len(p.KOffsets)*SizeOf[T]() > l1CacheBytes
}

// multiplyIndirectPacked copies each panel of B to scratch, and multiplies by the copy.
func (t *DispatchTable[T]) multiplyIndirectPacked(p *IndirectGEMM[T], scratch []T) {
	panelCols, panelK := t.PanelCols(), chooseBlockSize(len(p.KOffsets), minPanelK)
	packBuffer := scratch[:densePanelBytes/SizeOf[T]()]
	// The offsets of the packed rows follow the panel, in the space of a sparsity mask.
	packedOffsets := unsafe.Slice((*[2]int)(unsafe.Pointer(&scratch[packBufferBytes/SizeOf[T]()])), panelK)
	for l := 0; l < len(p.KOffsets); l += panelK {
		kOffsets := p.KOffsets[l:min(l+panelK, len(p.KOffsets))]
		for i, offsets := range kOffsets {
			packedOffsets[i] = [2]int{offsets[0], i * panelCols}
		}
		for j := 0; j < p.N; j += panelCols {
			t.gatherRows(packBuffer, panelCols, p.B[j:], kOffsets, min(panelCols, p.N-j))
			t.multiplyIndirectPanel(p, j, packBuffer, packedOffsets[:len(kOffsets)], p.Accumulate || l > 0)
		}
	}
}

// gatherRows copies n elements of each row of b that kOffsets lists, one run of evenly spaced rows at a time.
func (t *DispatchTable[T]) gatherRows(dst []T, dstStride int, b []T, kOffsets [][2]int, n int) {
	for start := 0; start < len(kOffsets); {
		stride := max(0, kOffsets[min(start+1, len(kOffsets)-1)][1]-kOffsets[start][1])
		end := start + 1
		for end < len(kOffsets) && kOffsets[end][1]-kOffsets[end-1][1] == stride {
			end++
		}
		t.copyRows(dst[start*dstStride:], b[kOffsets[start][1]:], end-start, n, dstStride, stride)
		start = end
	}
}

// multiplyIndirectPanel computes the panel of p.C that starts at column j, from the terms
// that kOffsets lists. b is the panel of B.
func (t *DispatchTable[T]) multiplyIndirectPanel(p *IndirectGEMM[T], j int, b []T, kOffsets [][2]int, accumulate bool) {
	n, i := min(t.PanelCols(), p.N-j), 0
	for _, micro := range t.microkernels[(n-1)/t.lanes] {
		if m := micro.chooseRowCount(len(p.RowOffsets) - i); m > 0 {
			micro.indirect(p.C[i*p.LDC+j:], p.A, b, p.RowOffsets[i:i+m], kOffsets, n, p.LDC, accumulate)
			i += m
		}
	}
}

// indirectGEMMScalar is the portable indirectMicrokernelFunc, for any row count.
func indirectGEMMScalar[T Float](c, a, b []T, rowOffsets []int, kOffsets [][2]int, n, ldc int, accumulate bool) {
	for i, rowOffset := range rowOffsets {
		cRow, aRow, j := c[i*ldc:][:n], a[rowOffset:], 0
		if !accumulate {
			clear(cRow)
		}
		for ; j+4 <= n; j += 4 {
			s := (*[4]T)(cRow[j:])
			s0, s1, s2, s3 := s[0], s[1], s[2], s[3]
			for _, offsets := range kOffsets {
				x, y := aRow[offsets[0]], (*[4]T)(b[offsets[1]+j:])
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
			}
			*s = [4]T{s0, s1, s2, s3}
		}
		for ; j < n; j++ {
			for _, offsets := range kOffsets {
				cRow[j] += aRow[offsets[0]] * b[offsets[1]+j]
			}
		}
	}
}

// depthwiseScalar is the portable indirectMicrokernelFunc for [IndirectGEMM.Depthwise], for any row count.
func depthwiseScalar[T Float](c, a, b []T, rowOffsets []int, kOffsets [][2]int, n, ldc int, accumulate bool) {
	for i, rowOffset := range rowOffsets {
		cRow := c[i*ldc:][:n]
		if !accumulate {
			clear(cRow)
		}
		for _, offsets := range kOffsets {
			aRow, bRow := a[rowOffset+offsets[0]:][:n], b[offsets[1]:][:n]
			for j := range cRow {
				cRow[j] += aRow[j] * bRow[j]
			}
		}
	}
}
