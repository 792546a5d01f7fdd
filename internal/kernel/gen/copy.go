package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

const copySignature = "func(dst, src []T, rows, cols, dstStride, srcStride int)"

func (t *x86Builder) emitCopies() {
	t.emitRowCopy("copyRows", func(_, src Mem, _ gpr, k mask) vec { return t.loadMasked(src, k) })
	t.emitRowCopy("fillRows", func(_, _ Mem, row gpr, _ mask) vec { return t.splat(deref(row)) })
	t.emitRowCopy("AddRows", func(dst, src Mem, _ gpr, k mask) vec { return t.add(t.loadMasked(dst, k), t.loadMasked(src, k)) })
	t.emitTranspose()
	t.emitNormalizePixels()
	t.emitKernel("copyPrefetch", "func(dst, src, next []T)", func() {
		dst, src, next, offset := loadBase("dst"), loadBase("src"), loadBase("next"), GP64()
		XORQ(offset, offset)
		t.forEachVector(loadLen("dst"), func(k mask) {
			PREFETCHT0(deref(next).Idx(offset, 1))
			t.storeMasked(t.loadMasked(deref(src).Idx(offset, 1), k), deref(dst).Idx(offset, 1), k)
			ADDQ(U8(t.width), offset)
		})
	})
}

func (t *x86Builder) emitRowCopy(field string, read func(dst, src Mem, row gpr, k mask) vec) {
	t.emitKernel(field, copySignature, func() {
		dst, src := loadBase("dst"), loadBase("src")
		dstStride, srcStride := t.loadByteStride("dstStride"), t.loadByteStride("srcStride")
		t.countDown(loadInt("rows"), 1, func() {
			offset := GP64()
			XORQ(offset, offset)
			t.forEachVector(loadInt("cols"), func(k mask) {
				dstAddress := deref(dst).Idx(offset, 1)
				t.storeMasked(read(dstAddress, deref(src).Idx(offset, 1), src, k), dstAddress, k)
				ADDQ(U8(t.width), offset)
			})
			ADDQ(dstStride, dst)
			ADDQ(srcStride, src)
		})
	})
}

// emitTranspose emits a kernel whose blocks are one vector wide and 16 bytes high. Each
// 128-bit load goes directly to its final 128-bit lane, so that only in-lane shuffles,
// which are cheaper, remain.
func (t *x86Builder) emitTranspose() {
	blockRows := 16 / t.size
	t.emitKernel("transpose", copySignature, func() {
		dst, src := loadBase("dst"), loadBase("src")
		dstStride, srcStride := t.loadByteStride("dstStride"), t.loadByteStride("srcStride")
		t.countDown(loadInt("cols"), t.lanes(), func() {
			dstAddress, srcAddress := cloneRegister(dst), cloneRegister(src)
			t.countDown(loadInt("rows"), blockRows, func() {
				block, p := make([]vec, blockRows), cloneRegister(srcAddress)
				for i := range t.lanes() {
					laneIndex, v := U8(i/blockRows), block[i%blockRows]
					switch {
					case laneIndex == 0:
						block[i] = t.newVector()
						VMOVUPS(deref(p), block[i].AsX())
					case t.isAVX512():
						VINSERTF32X4(laneIndex, deref(p), v, v)
					default:
						VINSERTF128(laneIndex, deref(p), v, v)
					}
					ADDQ(srcStride, p)
				}
				for _, v := range t.transpose128BitLanes(block) {
					t.store(v, deref(dstAddress))
					ADDQ(dstStride, dstAddress)
				}
				ADDQ(U8(16), srcAddress)
			})
			ADDQ(U8(t.width), dst)
			advancePointer(src, srcStride, t.lanes())
		})
	})
}

// transpose128BitLanes transposes the square matrix that each 128-bit lane of the rows r
// forms.
func (t *x86Builder) transpose128BitLanes(r []vec) []vec {
	unpackPairs := func(x, y vec) []vec { return []vec{t.emit(VUNPCKLPD, y, x), t.emit(VUNPCKHPD, y, x)} }
	if t.isFloat64() {
		return unpackPairs(r[0], r[1])
	}
	low := unpackPairs(t.emit(VUNPCKLPS, r[1], r[0]), t.emit(VUNPCKLPS, r[3], r[2]))
	high := unpackPairs(t.emit(VUNPCKHPS, r[1], r[0]), t.emit(VUNPCKHPS, r[3], r[2]))
	return append(low, high...)
}

// emitNormalizePixels emits a kernel that requires len(dst) ≥ lanes. AVX2 has no masked
// byte load, so the last vector overlaps the previous one.
func (t *x86Builder) emitNormalizePixels() {
	t.emitKernel("normalizePixels", "func(dst []T, src, next []byte)", func() {
		dst, src, next, n := loadBase("dst"), loadBase("src"), loadBase("next"), loadLen("dst")
		reciprocal, divisor := t.constant(1.0/255), t.constant(-255)
		i := GP64()
		convert := func() {
			PREFETCHT0(deref(next).Idx(i, 1))
			register := t.newVector()
			var integers Op = register
			if t.isFloat64() {
				integers = register.AsX()
				if t.isAVX512() {
					integers = register.AsY()
				}
			}
			VPMOVZXBD(deref(src).Idx(i, 1), integers)
			x := t.emit(byPrecision(t, VCVTDQ2PS, VCVTDQ2PD), integers)
			// One Newton-Raphson step makes q the correctly rounded quotient.
			q := t.mul(x, reciprocal)
			t.accumulate(x, q, divisor)
			t.accumulate(q, x, reciprocal)
			t.store(q, deref(dst).Idx(i, uint8(t.size)))
		}
		XORQ(i, i)
		t.countDown(n, t.lanes(), func() {
			convert()
			ADDQ(U8(t.lanes()), i)
		})
		LEAQ(deref(i).Idx(n, 1).Offset(-t.lanes()), i)
		convert()
	})
}
