package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	vec = reg.VecVirtual
	gpr = reg.GPVirtual
	// A mask selects lanes: an opmask register on AVX-512, a vector on AVX2.
	mask = reg.Register
)

// An x86Builder emits amd64 code for one instruction set and precision. Its methods
// abstract the differences between AVX2 and AVX-512.
type x86Builder struct {
	*tableBuilder
	constants  map[uint64]Mem
	tailTable  *Mem
	labelCount int
}

func newX86Builder(table *tableBuilder) *x86Builder {
	return &x86Builder{tableBuilder: table, constants: map[uint64]Mem{}}
}

func (t *x86Builder) isAVX512() bool { return t.width == 64 }

// beginFunction starts a function and returns its symbol name. In parameters and
// results, signature uses T for the element type.
func (t *x86Builder) beginFunction(name, signature string) string {
	name = t.symbolName(name)
	TEXT(name, NOSPLIT, t.instantiate(signature))
	Pragma("noescape")
	t.labelCount = 0
	return name
}

// emitKernel emits a function with the given signature and body, and assigns it to the
// dispatch table entry field.
func (t *x86Builder) emitKernel(field, signature string, body func()) {
	t.assignField(field, t.beginFunction(field, signature))
	body()
	emitReturn()
}

func emitReturn() {
	VZEROUPPER()
	RET()
}

func (t *x86Builder) newVector() vec {
	if t.isAVX512() {
		return ZMM()
	}
	return YMM()
}

// Memory.

func (t *x86Builder) load(m Mem) vec {
	v := t.newVector()
	VMOVUPS(m, v)
	return v
}

func (t *x86Builder) store(v vec, m Mem) { VMOVUPS(v, m) }

func (t *x86Builder) splat(m Mem) vec {
	v := t.newVector()
	byPrecision(t, VBROADCASTSS, VBROADCASTSD)(m, v)
	return v
}

// buildTailMask returns the mask of the first n lanes, 0 ≤ n ≤ lanes.
func (t *x86Builder) buildTailMask(n gpr) mask {
	if t.isAVX512() {
		bits, k := GP64(), K()
		MOVQ(I32(-1), bits)
		BZHIQ(n, bits, bits)
		KMOVW(bits.As32(), k)
		return k
	}
	if t.tailTable == nil {
		table := GLOBL("tail"+t.suffix(), RODATA|NOPTR)
		for offset := 0; offset < t.width; offset += 8 {
			DATA(offset, U64(math.MaxUint64))
		}
		for offset := t.width; offset < 2*t.width; offset += 8 {
			DATA(offset, U64(0))
		}
		t.tailTable = &table
	}
	tableMiddle, negatedCount := GP64(), cloneRegister(n)
	LEAQ(t.tailTable.Offset(t.width), tableMiddle)
	NEGQ(negatedCount)
	return t.load(deref(tableMiddle).Idx(negatedCount, uint8(t.size)))
}

// loadMasked loads the lanes that k selects and zeroes the others. A nil k selects all
// lanes.
func (t *x86Builder) loadMasked(m Mem, k mask) vec {
	if k == nil {
		return t.load(m)
	}
	v := t.newVector()
	if t.isAVX512() {
		byPrecision(t, VMOVUPS_Z, VMOVUPD_Z)(m, k, v)
	} else {
		byPrecision(t, VMASKMOVPS, VMASKMOVPD)(m, k, v)
	}
	return v
}

// storeMasked stores the lanes that k selects. A nil k selects all lanes.
func (t *x86Builder) storeMasked(v vec, m Mem, k mask) {
	switch {
	case k == nil:
		t.store(v, m)
	case t.isAVX512():
		byPrecision(t, VMOVUPS, VMOVUPD)(v, k, m)
	default:
		byPrecision(t, VMASKMOVPS, VMASKMOVPD)(v, k, m)
	}
}

// Constants are loaded at each use, which reduces register pressure.

func (t *x86Builder) constantBits(pattern uint64) vec {
	m, ok := t.constants[pattern]
	if !ok {
		m = ConstData(fmt.Sprintf("c%s_%x", t.suffix(), pattern), U64(pattern))
		t.constants[pattern] = m
	}
	return t.splat(m)
}

func (t *x86Builder) constant(x float64) vec { return t.constantBits(t.toBits(x)) }

// Arithmetic. Each result is a new register.

func (t *x86Builder) emit(instruction func(...Op), operands ...Op) vec {
	v := t.newVector()
	instruction(append(operands, v)...)
	return v
}

func (t *x86Builder) zero() vec {
	v := t.newVector()
	VXORPS(v, v, v)
	return v
}

func (t *x86Builder) add(x, y vec) vec { return t.emit(byPrecision(t, VADDPS, VADDPD), y, x) }
func (t *x86Builder) sub(x, y vec) vec { return t.emit(byPrecision(t, VSUBPS, VSUBPD), y, x) }
func (t *x86Builder) mul(x, y vec) vec { return t.emit(byPrecision(t, VMULPS, VMULPD), y, x) }
func (t *x86Builder) div(x, y vec) vec { return t.emit(byPrecision(t, VDIVPS, VDIVPD), y, x) }
func (t *x86Builder) sqrt(x vec) vec   { return t.emit(byPrecision(t, VSQRTPS, VSQRTPD), x) }
func (t *x86Builder) and(x, y vec) vec { return t.emit(VANDPS, y, x) }
func (t *x86Builder) or(x, y vec) vec  { return t.emit(VORPS, y, x) }
func (t *x86Builder) xor(x, y vec) vec { return t.emit(VXORPS, y, x) }

// clampMin and clampMax propagate NaN from x, but not from bound.
func (t *x86Builder) clampMin(x, bound vec) vec {
	return t.emit(byPrecision(t, VMAXPS, VMAXPD), x, bound)
}
func (t *x86Builder) clampMax(x, bound vec) vec {
	return t.emit(byPrecision(t, VMINPS, VMINPD), x, bound)
}

func (t *x86Builder) max(x, y vec) vec {
	return t.blend(t.compare(y, unordered, y), y, t.clampMin(x, y))
}
func (t *x86Builder) min(x, y vec) vec {
	return t.blend(t.compare(y, unordered, y), y, t.clampMax(x, y))
}

// accumulate adds x·y to sum in place, with one rounding.
func (t *x86Builder) accumulate(sum, x vec, y Op) {
	byPrecision(t, VFMADD231PS, VFMADD231PD)(y, x, sum)
}

// fma returns x·y + z, with one rounding.
func (t *x86Builder) fma(x, y, z vec) vec {
	sum := t.emit(VMOVAPS, z)
	t.accumulate(sum, x, y)
	return sum
}

// Integer operations on lanes.

func (t *x86Builder) addInt(x, y vec) vec { return t.emit(byPrecision(t, VPADDD, VPADDQ), y, x) }
func (t *x86Builder) shiftLeft(x vec, n int) vec {
	return t.emit(byPrecision(t, VPSLLD, VPSLLQ), U8(n), x)
}

func (t *x86Builder) shiftRight(x vec, n int) vec {
	return t.emit(byPrecision(t, VPSRLD, VPSRLQ), U8(n), x)
}

func (t *x86Builder) compare(x vec, p predicate, y vec) mask {
	var k mask = YMM()
	if t.isAVX512() {
		k = K()
	}
	byPrecision(t, VCMPPS, VCMPPD)(U8(p), y, x, k)
	return k
}

// blend returns ifTrue in the lanes that k selects, and ifFalse in the others.
func (t *x86Builder) blend(k mask, ifTrue, ifFalse vec) vec {
	if t.isAVX512() {
		v := t.emit(VMOVAPS, ifFalse) // avo treats the output of a blend as an input, so it would never free the register.
		byPrecision(t, VMOVAPS, VMOVAPD)(ifTrue, k, v)
		return v
	}
	v := t.newVector()
	byPrecision(t, VBLENDVPS, VBLENDVPD)(k, ifTrue, ifFalse, v)
	return v
}

// orMasks returns the union of j and k.
func (t *x86Builder) orMasks(j, k mask) mask {
	if t.isAVX512() {
		union := K()
		KORW(j, k, union)
		return union
	}
	return t.emit(VORPS, j, k)
}

// moveMask returns a register whose bit i is set if k selects lane i.
func (t *x86Builder) moveMask(k mask) gpr {
	bits := GP64()
	if t.isAVX512() {
		KMOVW(k, bits.As32())
	} else {
		byPrecision(t, VMOVMSKPS, VMOVMSKPD)(k, bits.As32())
	}
	return bits
}
