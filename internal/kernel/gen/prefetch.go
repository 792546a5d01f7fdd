package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// prefetchRegionType is the definition of kernel.prefetchRegion.
const prefetchRegionType = "struct{ address uintptr; rowCount, rowBytes, strideBytes int }"

// prefetchNextRow prefetches the first row of the prefetch parameter, if it has one, and
// removes that row from it.
func (t *x86Builder) prefetchNextRow() {
	field := func(name string) Mem { return resolveAddress(Param("prefetch").Field(name)) }
	CMPQ(field("rowCount"), U8(0))
	t.skipIf(JE, func() {
		line, end, loop := GP64(), GP64(), t.newLabel("line")
		MOVQ(field("address"), line)
		MOVQ(field("strideBytes"), end)
		ADDQ(end, field("address"))
		DECQ(field("rowCount"))
		MOVQ(field("rowBytes"), end)
		ADDQ(line, end)
		ANDQ(I8(-64), line)
		Label(loop)
		PREFETCHT1(deref(line))
		ADDQ(U8(64), line)
		CMPQ(line, end)
		JB(LabelRef(loop))
	})
}

// prefetchNextTile prefetches the rows × vectors tile below the one at c. In a large
// GEMM it is no longer in cache.
func (t *x86Builder) prefetchNextTile(c, ldc gpr, rows, vectors int) {
	row := cloneRegister(c)
	advancePointer(row, ldc, rows)
	for range rows {
		t.prefetchRow(PREFETCHT1, row, vectors)
		ADDQ(ldc, row)
	}
}

func (t *x86Builder) prefetchRow(prefetch func(Op), row gpr, vectors int) {
	for offset := 0; offset < vectors*t.width; offset += 64 {
		prefetch(deref(row).Offset(offset))
	}
}

// newPrefetchEmitter returns a function that emits the prefetches for one iteration of a
// microkernel's k loop. The widest microkernel prefetches the next panel of B. A narrow
// one has little arithmetic per element of A, so it prefetches A.
func (t *x86Builder) newPrefetchEmitter(a, aRowStride, aColStride, remainingK gpr, rows, vectors int) func() {
	if vectors == t.maxVectors() {
		return func() {
			TESTQ(U32(7), remainingK)
			t.skipIf(JNZ, t.prefetchNextRow)
		}
	}
	if vectors > 2 {
		return func() {}
	}
	next, step := GP64(), cloneRegister(aColStride)
	LEAQ(deref(a).Offset(128), next)
	CMPQ(aColStride, U8(t.size))
	t.skipIf(JNE, func() { // If A is row-major, the next tile is contiguous.
		IMUL3Q(U8(rows), aRowStride, next)
		ADDQ(a, next)
		MOVQ(U32(rows*t.size), step)
	})
	return func() {
		PREFETCHT0(deref(next))
		ADDQ(step, next)
	}
}
