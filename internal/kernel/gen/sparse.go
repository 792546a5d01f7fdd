package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func (t *x86Builder) emitSparseKernels() {
	t.emitKernel("maskNonzeroRows", "func(dst []uint64, src []T, cols, stride int)", func() {
		dst, src, stride, zero := loadBase("dst"), loadBase("src"), t.loadByteStride("stride"), t.zero()
		t.countDown(loadLen("dst"), 1, func() {
			word, bitIndex := GP64(), GP64()
			XORQ(word, word)
			XORQ(bitIndex, bitIndex)
			t.forEachVector(loadInt("cols"), func(k mask) {
				bits := t.moveMask(t.compare(t.loadMasked(deref(src).Idx(bitIndex, uint8(t.size)), k), notEqual, zero))
				SHLXQ(bitIndex, bits, bits)
				ORQ(bits, word)
				ADDQ(U8(t.lanes()), bitIndex)
			})
			MOVQ(word, deref(dst))
			ADDQ(U8(8), dst)
			ADDQ(stride, src)
		})
	})
	t.emitColumnReduction("maskNonzeroColumns", monoid{0, func(word, x vec) vec {
		shifted := t.shiftRight(word, 1)
		return t.blend(t.compare(x, notEqual, t.zero()), t.or(shifted, t.constantBits(t.signBit())), shifted)
	}})

	var names []string
	for vectors := 1; vectors <= 8; vectors++ {
		names = append(names, t.emitSparseMicrokernel(vectors))
	}
	t.assignField("sparseMicrokernels", fmt.Sprintf("[]sparseMicrokernelFunc[%s]{\n%s,\n}", t.goType(), strings.Join(names, ",\n")))
}

// emitSparseMicrokernel emits a kernel.sparseMicrokernelFunc of the given width in
// vectors, and returns its name. The bit scan executes far ahead of the FMAs, which
// hides the branch misprediction at the end of each row. Widths of up to 4 vectors
// process two rows at a time, because one row has too few accumulators to hide FMA
// latency.
func (t *x86Builder) emitSparseMicrokernel(vectors int) string {
	name := t.beginFunction(fmt.Sprint("sparseGEMM", vectors),
		"func(c, a, b []T, nonzero []uint64, n, ldc, aRowStride, aColStride, ldb int, accumulate bool, prefetch "+prefetchRegionType+")")
	c, a, b, words := loadBase("c"), loadBase("a"), loadBase("b"), loadBase("nonzero")
	aColStride, ldb := t.loadByteStride("aColStride"), t.loadByteStride("ldb")
	rowCounts := []int{1}
	if vectors <= 4 {
		rowCounts = []int{2, 1}
	}
	t.emitWithTailMask(vectors, func(getMask func(j int) mask) {
		remainingRows := loadLen("nonzero")
		for _, rows := range rowCounts {
			t.countDown(remainingRows, rows, func() {
				sums := t.initAccumulators(c, rows, vectors, getMask)
				t.prefetchNextRow()
				nextTile, ldc := cloneRegister(c), t.loadByteStride("ldc")
				advancePointer(nextTile, ldc, 2)
				var scans []bitScan
				for i := range rows {
					t.prefetchRow(PREFETCHT0, nextTile, vectors)
					ADDQ(ldc, nextTile)
					scan := bitScan{sums, i, GP64(), cloneRegister(a), b, aColStride, ldb}
					MOVQ(deref(words).Offset(8*i), scan.word)
					ADDQ(t.loadByteStride("aRowStride"), a)
					scans = append(scans, scan)
				}
				if rows > 1 {
					t.emitInterleavedScans(scans...)
				}
				for _, scan := range scans {
					t.emitInterleavedScans(scan)
				}
				sums.storeTile(c)
				ADDQ(U8(8*rows), words)
				advancePointer(c, t.loadByteStride("ldc"), rows)
			})
		}
	})
	emitReturn()
	return name
}

// A bitScan iterates over the set bits of word, the sparsity mask of one row of a tile.
type bitScan struct {
	accumulatorTile
	row                         int
	word, a, b, aColStride, ldb gpr
}

// emitInterleavedScans emits a loop that advances each scan in turn, until one has no
// set bit left.
func (t *x86Builder) emitInterleavedScans(scans ...bitScan) {
	loop, done := t.newLabel("loop"), t.newLabel("done")
	for _, scan := range scans {
		TESTQ(scan.word, scan.word)
		JZ(LabelRef(done))
	}
	Label(loop)
	for _, scan := range scans[:len(scans)-1] {
		scan.emitStep()
		JZ(LabelRef(done))
	}
	scans[len(scans)-1].emitStep()
	JNZ(LabelRef(loop))
	Label(done)
}

// emitStep accumulates the term for the lowest set bit, and clears that bit. It sets the
// zero flag if no set bit remains.
func (scan bitScan) emitStep() {
	aOffset := GP64()
	TZCNTQ(scan.word, aOffset)
	bOffset := cloneRegister(aOffset)
	IMULQ(scan.aColStride, aOffset)
	IMULQ(scan.ldb, bOffset)
	ADDQ(scan.b, bOffset)
	x := scan.splat(deref(scan.a).Idx(aOffset, 1))
	for j, sum := range scan.sums[scan.row] {
		var y Op = deref(bOffset).Offset(j * scan.width)
		if k := scan.getMask(j); k != nil {
			y = scan.loadMasked(y.(Mem), k)
		}
		scan.accumulate(sum, x, y)
	}
	BLSRQ(scan.word, scan.word)
}
