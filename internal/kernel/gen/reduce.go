package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// unroll is the number of independent accumulators that hide the latency of a reduction.
const unroll = 4

// A monoid is the operation of a reduction, with its identity element.
type monoid struct {
	identity float64
	combine  func(x, y vec) vec
}

func (m monoid) accumulate(accumulator, x vec) { VMOVAPS(m.combine(accumulator, x), accumulator) }

func (t *x86Builder) emitReductions() {
	sum, maximum := monoid{0, t.add}, monoid{math.Inf(-1), t.max}
	t.emitRowReduction("SumRows", sum)
	t.emitRowReduction("MaxRows", maximum)
	t.emitColumnReduction("SumColumns", sum)
	t.emitColumnReduction("MaxColumns", maximum)

	t.emitKernel("Dot", "func(x, y []T) T", func() {
		x, y := loadBase("x"), loadBase("y")
		total := t.reduceSpan(sum, loadLen("x"), []gpr{x, y}, func(offset int, k mask) vec {
			return t.mul(t.loadMasked(deref(x).Offset(offset), k), t.loadMasked(deref(y).Offset(offset), k))
		})
		byPrecision(t, VMOVSS, VMOVSD)(total.AsX(), resolveAddress(ReturnIndex(0)))
	})
}

// reduceSpan reduces n elements, and returns the result in every lane. read loads the
// vector at a byte offset from pointers, which are advanced by n elements.
func (t *x86Builder) reduceSpan(m monoid, n gpr, pointers []gpr, read func(offset int, k mask) vec) vec {
	advance := func(bytes int) {
		for _, p := range pointers {
			ADDQ(U32(bytes), p)
		}
	}
	total := t.constant(m.identity)
	CMPQ(n, U32(unroll*t.lanes()))
	t.skipIf(JL, func() {
		partial := []vec{total}
		for len(partial) < unroll {
			partial = append(partial, t.constant(m.identity))
		}
		t.countDown(n, unroll*t.lanes(), func() {
			for i, p := range partial {
				m.accumulate(p, read(i*t.width, nil))
			}
			advance(unroll * t.width)
		})
		for _, p := range partial[1:] {
			m.accumulate(total, p)
		}
	})
	t.forEachVector(n, func(k mask) {
		if k == nil {
			m.accumulate(total, read(0, nil))
			advance(t.width)
			return
		}
		m.accumulate(total, t.blend(k, read(0, k), t.constant(m.identity)))
		for _, p := range pointers {
			LEAQ(deref(p).Idx(n, uint8(t.size)), p)
		}
	})
	return t.reduceLanes(m, total)
}

func (t *x86Builder) reduceLanes(m monoid, x vec) vec {
	const swapHalves, swapAdjacent = U8(0x4e), U8(0xb1)
	if t.isAVX512() {
		x = m.combine(x, t.emit(VSHUFF64X2, swapHalves, x, x))
		x = m.combine(x, t.emit(VSHUFF64X2, swapAdjacent, x, x))
	} else {
		x = m.combine(x, t.emit(VPERMPD, swapHalves, x))
	}
	x = m.combine(x, t.emit(VPERMILPS, swapHalves, x))
	if !t.isFloat64() {
		x = m.combine(x, t.emit(VPERMILPS, swapAdjacent, x))
	}
	return x
}

func (t *x86Builder) emitRowReduction(field string, m monoid) {
	t.emitKernel(field, "func(dst, src []T, cols int)", func() {
		dst, src := loadBase("dst"), loadBase("src")
		t.countDown(loadLen("dst"), 1, func() {
			total := t.reduceSpan(m, loadInt("cols"), []gpr{src}, func(offset int, k mask) vec {
				return t.loadMasked(deref(src).Offset(offset), k)
			})
			byPrecision(t, VMOVSS, VMOVSD)(total.AsX(), deref(dst))
			ADDQ(U8(t.size), dst)
		})
	})
}

func (t *x86Builder) emitColumnReduction(field string, m monoid) {
	t.emitKernel(field, "func(dst, src []T, rows, stride int)", func() {
		dst, src, cols, stride := loadBase("dst"), loadBase("src"), loadLen("dst"), t.loadByteStride("stride")
		reduceColumnBlock := func(vectors int, k mask) {
			totals := make([]vec, vectors)
			for i := range totals {
				totals[i] = t.constant(m.identity)
			}
			row := cloneRegister(src)
			t.countDown(loadInt("rows"), 1, func() {
				for i, total := range totals {
					m.accumulate(total, t.loadMasked(deref(row).Offset(i*t.width), k))
				}
				ADDQ(stride, row)
			})
			for i, total := range totals {
				t.storeMasked(total, deref(dst).Offset(i*t.width), k)
			}
			ADDQ(U32(vectors*t.width), src)
			ADDQ(U32(vectors*t.width), dst)
		}
		t.countDown(cols, unroll*t.lanes(), func() { reduceColumnBlock(unroll, nil) })
		t.forEachVector(cols, func(k mask) { reduceColumnBlock(1, k) })
	})
}
