package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

const (
	stridedSignature  = "c, a, b []T, tileCount, n, k, ldc, aRowStride, aColStride, ldb int, accumulate bool, prefetch " + prefetchRegionType
	indirectSignature = "c, a, b []T, rowOffsets []int, kOffsets [][2]int, n, ldc int, accumulate bool"
)

// assignMicrokernels emits the microkernels of 1 to maxVectors vectors, and stores them
// in the dispatch table. Each width has the largest row count whose accumulators fit in
// registers, and smaller ones for the remaining rows. emit returns the Go expressions
// for one tile shape.
func (b *tableBuilder) assignMicrokernels(maxVectors int, emit func(rows, vectors int) (strided, indirect, depthwise string)) {
	var table strings.Builder
	for vectors := 1; vectors <= maxVectors; vectors++ {
		rowCounts := []int{8, 6, 4, 2, 1}
		if vectors == maxVectors {
			rowCounts = rowCounts[1:]
		}
		table.WriteString("{\n")
		for _, rows := range rowCounts {
			strided, indirect, depthwise := emit(rows, vectors)
			fmt.Fprintf(&table, "{%d, %s, %s, %s},\n", rows, strided, indirect, depthwise)
		}
		table.WriteString("},\n")
	}
	b.assignField("microkernels", fmt.Sprintf("[][]microkernel[%s]{\n%s}", b.goType(), &table))
}

// maxVectors returns the width of the widest microkernel, in vectors.
func (t *x86Builder) maxVectors() int { return t.width / 16 }

func (t *x86Builder) emitMicrokernels() {
	t.assignMicrokernels(t.maxVectors(), func(rows, vectors int) (string, string, string) {
		return t.emitStridedMicrokernel(rows, vectors), t.emitIndirectMicrokernel(rows, vectors, false), t.emitIndirectMicrokernel(rows, vectors, true)
	})
}

// An accumulatorTile is a tile of C in registers.
type accumulatorTile struct {
	*x86Builder
	sums    [][]vec
	getMask func(j int) mask
}

// initAccumulators returns a rows × vectors tile. It is loaded from c if the accumulate
// parameter is set, and is zero otherwise.
func (t *x86Builder) initAccumulators(c gpr, rows, vectors int, getMask func(j int) mask) accumulatorTile {
	s := accumulatorTile{t, make([][]vec, rows), getMask}
	for i := range rows {
		for range vectors {
			s.sums[i] = append(s.sums[i], t.zero())
		}
	}
	accumulate := Load(Param("accumulate"), GP8())
	TESTB(accumulate, accumulate)
	t.skipIf(JZ, func() {
		s.forEachAccumulator(c, func(sum vec, m Mem, k mask) { VMOVAPS(t.loadMasked(m, k), sum) })
	})
	return s
}

func (s accumulatorTile) storeTile(c gpr) { s.forEachAccumulator(c, s.storeMasked) }

func (s accumulatorTile) forEachAccumulator(c gpr, visit func(sum vec, m Mem, k mask)) {
	row, stride := c, c
	if len(s.sums) > 1 {
		row, stride = cloneRegister(c), s.loadByteStride("ldc")
	}
	for i, sums := range s.sums {
		if i > 0 {
			ADDQ(stride, row)
		}
		for j, sum := range sums {
			visit(sum, deref(row).Offset(j*s.width), s.getMask(j))
		}
	}
}

// addOuterProduct adds the outer product of a column of A and the row of B at b. a(i) is
// the address of the column's element i.
func (s accumulatorTile) addOuterProduct(a func(i int) Mem, b Mem) {
	bRow := make([]vec, len(s.sums[0]))
	for j := range bRow {
		bRow[j] = s.loadMasked(b.Offset(j*s.width), s.getMask(j))
	}
	for i, sums := range s.sums {
		if s.isAVX512() && len(sums) == 1 {
			byPrecision(s, VFMADD231PS_BCST, VFMADD231PD_BCST)(a(i), bRow[0], sums[0])
			continue
		}
		x := s.splat(a(i))
		for j, y := range bRow {
			s.accumulate(sums[j], x, y)
		}
	}
}

// addElementwiseProducts multiplies each row of A by the row of B at b, element by element,
// and adds the products. a(i) is the address of row i.
func (s accumulatorTile) addElementwiseProducts(a func(i int) Mem, b Mem) {
	for j := range s.sums[0] {
		k := s.getMask(j)
		y := s.loadMasked(b.Offset(j*s.width), k)
		for i, sums := range s.sums {
			var x Op = a(i).Offset(j * s.width)
			if k != nil {
				x = s.loadMasked(a(i).Offset(j*s.width), k)
			}
			s.accumulate(sums[j], y, x)
		}
	}
}

// formatIndirectName returns the name of an indirect microkernel.
func formatIndirectName(rows, vectors int, isDepthwise bool) string {
	if isDepthwise {
		return fmt.Sprintf("depthwise%dx%d", rows, vectors)
	}
	return fmt.Sprintf("indirectGEMM%dx%d", rows, vectors)
}

// emitStridedMicrokernel emits a kernel.microkernelFunc for rows × vectors tiles, and
// returns its name. It broadcasts single elements of A, so A may have any strides and is
// never packed.
func (t *x86Builder) emitStridedMicrokernel(rows, vectors int) string {
	name := t.beginFunction(fmt.Sprintf("gemm%dx%d", rows, vectors), "func("+stridedSignature+")")
	c, a := loadBase("c"), loadBase("a")
	aRowStride, aColStride, ldb := t.loadByteStride("aRowStride"), t.loadByteStride("aColStride"), t.loadByteStride("ldb")
	aRowStride3 := GP64()
	LEAQ(deref(aRowStride).Idx(aRowStride, 2), aRowStride3)
	t.emitWithTailMask(vectors, func(getMask func(j int) mask) {
		t.countDown(loadInt("tileCount"), 1, func() {
			sums := t.initAccumulators(c, rows, vectors, getMask)
			if rows*vectors > 8 {
				t.prefetchNextTile(c, t.loadByteStride("ldc"), rows, vectors)
			}
			b, remainingK, rowGroups := loadBase("b"), loadInt("k"), []gpr{cloneRegister(a)}
			prefetch := func() {}
			if rows > 4 {
				rowGroups = append(rowGroups, GP64())
				LEAQ(deref(a).Idx(aRowStride, 4), rowGroups[1])
				prefetch = t.newPrefetchEmitter(a, aRowStride, aColStride, remainingK, rows, vectors)
			}
			t.countDown(remainingK, 1, func() {
				prefetch()
				sums.addOuterProduct(func(i int) Mem {
					p := deref(rowGroups[i/4])
					return []Mem{p, p.Idx(aRowStride, 1), p.Idx(aRowStride, 2), p.Idx(aRowStride3, 1)}[i%4]
				}, deref(b))
				ADDQ(ldb, b)
				for _, p := range rowGroups {
					ADDQ(aColStride, p)
				}
			})
			sums.storeTile(c)
			advancePointer(a, aRowStride, rows)
			advancePointer(c, t.loadByteStride("ldc"), rows)
		})
	})
	emitReturn()
	return name
}

// emitIndirectMicrokernel emits a kernel.indirectMicrokernelFunc for rows × vectors
// tiles, and returns its name.
func (t *x86Builder) emitIndirectMicrokernel(rows, vectors int, isDepthwise bool) string {
	name := t.beginFunction(formatIndirectName(rows, vectors, isDepthwise), "func("+indirectSignature+")")
	addProducts := accumulatorTile.addOuterProduct
	if isDepthwise {
		addProducts = accumulatorTile.addElementwiseProducts
	}
	firstRow := GP64()
	XORQ(firstRow, firstRow)
	loadTileAddress := func() gpr {
		c := t.loadByteStride("ldc")
		IMULQ(firstRow, c)
		ADDQ(resolveAddress(Param("c").Base()), c)
		return c
	}
	t.emitWithTailMask(vectors, func(getMask func(j int) mask) {
		loop := t.newLabel("tile")
		Label(loop)
		sums := t.initAccumulators(loadTileAddress(), rows, vectors, getMask)
		if rows*vectors > 8 {
			t.prefetchNextTile(loadTileAddress(), t.loadByteStride("ldc"), rows, vectors)
		}
		a, rowOffsets, aRowPointers := loadBase("a"), loadBase("rowOffsets"), make([]gpr, rows)
		for i := range aRowPointers {
			aRowPointers[i] = GP64()
			MOVQ(deref(rowOffsets).Idx(firstRow, 8).Offset(8*i), aRowPointers[i])
			LEAQ(deref(a).Idx(aRowPointers[i], uint8(t.size)), aRowPointers[i])
		}
		b, kOffset := loadBase("b"), loadBase("kOffsets")
		t.countDown(loadLen("kOffsets"), 1, func() {
			aOffset, bOffset := GP64(), GP64()
			MOVQ(deref(kOffset), aOffset)
			MOVQ(deref(kOffset).Offset(8), bOffset)
			addProducts(sums, func(i int) Mem { return deref(aRowPointers[i]).Idx(aOffset, uint8(t.size)) }, deref(b).Idx(bOffset, uint8(t.size)))
			ADDQ(U8(16), kOffset)
		})
		sums.storeTile(loadTileAddress())
		ADDQ(U8(rows), firstRow)
		CMPQ(firstRow, resolveAddress(Param("rowOffsets").Len()))
		JL(LabelRef(loop))
	})
	emitReturn()
	return name
}

// emitWithTailMask emits body for rows of n elements that span the given number of
// vectors. getMask(j) is the mask of vector j, or nil. On AVX2, where masked moves are
// slow, it also emits an unmasked copy for when lanes divides n.
func (t *x86Builder) emitWithTailMask(vectors int, body func(getMask func(j int) mask)) {
	tailCount, done := loadInt("n"), t.newLabel("done")
	SUBQ(U8((vectors-1)*t.lanes()), tailCount)
	if !t.isAVX512() {
		CMPQ(tailCount, U8(t.lanes()))
		t.skipIf(JNE, func() {
			body(func(int) mask { return nil })
			JMP(LabelRef(done))
		})
	}
	tailMask := t.buildTailMask(tailCount)
	body(func(j int) mask {
		if j == vectors-1 {
			return tailMask
		}
		return nil
	})
	Label(done)
}
