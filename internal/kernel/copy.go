package kernel

// A Matrix is a strided view, with element (i, j) at Data[i·RowStride + j·ColStride].
type Matrix[T Float] struct {
	Data                 []T
	RowStride, ColStride int
}

// Submatrix returns the submatrix of m whose first element is (i, j).
func (m Matrix[T]) Submatrix(i, j int) Matrix[T] {
	m.Data = m.Data[i*m.RowStride+j*m.ColStride:]
	return m
}

// T returns the transpose of m, which shares its data.
func (m Matrix[T]) T() Matrix[T] { return Matrix[T]{m.Data, m.ColStride, m.RowStride} }

// transposeBlockRows returns the row count of the blocks that the transpose
// kernel writes. A block has one vector of columns.
func transposeBlockRows[T Float]() int { return 16 / SizeOf[T]() }

// Copy sets dst[i·dstStride+j] to element (i, j) of src, for i < rows and j < cols.
func (t *DispatchTable[T]) Copy(dst []T, dstStride int, src Matrix[T], rows, cols int) {
	blockRows := transposeBlockRows[T]()
	switch {
	case src.ColStride == 1:
		t.copyRows(dst, src.Data, rows, cols, dstStride, src.RowStride)
	case src.ColStride == 0:
		t.fillRows(dst, src.Data, rows, cols, dstStride, src.RowStride)
	case src.RowStride == 1 && rows >= blockRows && cols >= t.lanes:
		for _, i := range coverWithBlocks(rows, blockRows) {
			for _, j := range coverWithBlocks(cols, t.lanes) {
				if i.length > 0 && j.length > 0 {
					t.transpose(dst[i.start*dstStride+j.start:], src.Submatrix(i.start, j.start).Data,
						i.length, j.length, dstStride, src.ColStride)
				}
			}
		}
	case src.RowStride == 1 && t.halfWidth != nil:
		t.halfWidth.Copy(dst, dstStride, src, rows, cols)
	default:
		copyStrided(dst, dstStride, src, rows, cols)
	}
}

// Interleave sets dst[i·cols+j] to src[j·srcStride+i], for i < rows and j < cols,
// and is optimized for small cols. It transposes full vectors, so src must be
// readable for every j < 64/sizeof(T), and dst[rows·cols:] may be overwritten.
func (t *DispatchTable[T]) Interleave(dst, src []T, rows, cols, srcStride int) {
	if t.halfWidth != nil && cols <= t.halfWidth.lanes {
		t = t.halfWidth
	}
	vectorRows := 0
	if cols < t.lanes {
		blockRows := transposeBlockRows[T]()
		vectorRows = rows - rows%blockRows
		for vectorRows > 0 && (vectorRows-1)*cols+t.lanes > len(dst) {
			vectorRows -= blockRows
		}
	}
	if vectorRows > 0 {
		t.transpose(dst, src, vectorRows, t.lanes, cols, srcStride)
	}
	if vectorRows < rows {
		t.Copy(dst[vectorRows*cols:], cols, Matrix[T]{src[vectorRows:], 1, srcStride}, rows-vectorRows, cols)
	}
}

type span struct{ start, length int }

// coverWithBlocks covers n ≥ blockSize elements with spans whose lengths are
// multiples of blockSize. The second span overlaps the first, or is empty if
// blockSize divides n.
func coverWithBlocks(n, blockSize int) [2]span {
	if n%blockSize == 0 {
		return [2]span{{0, n}}
	}
	return [2]span{{0, n - n%blockSize}, {n - blockSize, blockSize}}
}

func copyRows[T Float](dst, src []T, rows, cols, dstStride, srcStride int) {
	for i := range rows {
		copy(dst[i*dstStride:][:cols], src[i*srcStride:])
	}
}

func addRows[T Float](dst, src []T, rows, cols, dstStride, srcStride int) {
	for i := range rows {
		sums := dst[i*dstStride:][:cols]
		for j, x := range src[i*srcStride:][:cols] {
			sums[j] += x
		}
	}
}

func copyStrided[T Float](dst []T, dstStride int, src Matrix[T], rows, cols int) {
	for i := range rows {
		row, offset := dst[i*dstStride:][:cols], i*src.RowStride
		for j := range row {
			row[j] = src.Data[offset]
			offset += src.ColStride
		}
	}
}

// CopyWithPrefetch copies len(dst) elements from src to dst, and prefetches as many of next.
func (t *DispatchTable[T]) CopyWithPrefetch(dst, src, next []T) {
	t.copyPrefetch(dst, src[:len(dst)], next)
}

// NormalizePixels sets dst[i] to src[i]/255, correctly rounded. It also prefetches
// len(dst) bytes of next, which hides the memory latency of shuffled images.
func (t *DispatchTable[T]) NormalizePixels(dst []T, src, next []byte) {
	if len(dst) < t.lanes {
		normalizePixels(dst, src, next)
		return
	}
	t.normalizePixels(dst, src, next)
}

func normalizePixels[T Float](dst []T, src, _ []byte) {
	for i := range dst {
		dst[i] = T(src[i]) / 255
	}
}
