package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// emitUniform emits the random number kernel. In float64 the upper half of each lane
// stays zero, so both precisions use the same 32-bit arithmetic.
func (t *x86Builder) emitUniform() {
	laneIndices := GLOBL("laneIndices"+t.suffix(), RODATA|NOPTR)
	for lane := range t.lanes() {
		DATA(lane*t.size, byPrecision[Constant](t, U32(lane), U64(lane)))
	}
	t.emitKernel("Random", "func(dst []T, counter, key uint32)", func() {
		add := func(x, y vec) vec { return t.emit(VPADDD, y, x) }
		xorShift := func(x vec, n int) vec { return t.xor(x, t.shiftRight(x, n)) }
		hash := func(x vec) vec {
			x = t.emit(VPMULLD, t.constantBits(0x85ebca6b), xorShift(x, 16))
			return xorShift(t.emit(VPMULLD, t.constantBits(0xc2b2ae35), xorShift(x, 13)), 16)
		}
		splatUint32 := func(name string) vec {
			return t.and(t.emit(VBROADCASTSS, resolveAddress(Param(name))), t.constantBits(1<<32-1))
		}
		dst, key := loadBase("dst"), splatUint32("key")
		counter := add(splatUint32("counter"), t.load(laneIndices))
		t.forEachVector(loadLen("dst"), func(k mask) {
			fraction := t.shiftRight(hash(add(hash(counter), key)), 9)
			one := t.constant(1)
			t.storeMasked(t.sub(t.or(t.shiftLeft(fraction, t.mantissaBits()-23), one), one), deref(dst), k)
			VPADDD(t.constantBits(uint64(t.lanes())), counter, counter)
			ADDQ(U8(t.width), dst)
		})
	})
}
