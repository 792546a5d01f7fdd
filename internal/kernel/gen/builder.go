package main

import (
	"fmt"
	"math"
)

// A precision is the size of an element, in bytes.
type precision struct{ size int }

func (p precision) isFloat64() bool   { return p.size == 8 }
func (p precision) goType() string    { return fmt.Sprint("float", 8*p.size) }
func (p precision) signBit() uint64   { return 1 << (8*p.size - 1) }
func (p precision) mantissaBits() int { return byPrecision(p, 23, 52) }
func (p precision) exponentBias() int { return byPrecision(p, 127, 1023) }

func (p precision) smallestNormal() float64 { return math.Ldexp(1, 1-p.exponentBias()) }

func (p precision) toBits(x float64) uint64 {
	return byPrecision(p, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

// byPrecision returns forFloat32 or forFloat64, according to p.
func byPrecision[T any](p interface{ isFloat64() bool }, forFloat32, forFloat64 T) T {
	if p.isFloat64() {
		return forFloat64
	}
	return forFloat32
}

// A predicate is a lane-wise comparison. Its value is the immediate operand of VCMPPS.
type predicate uint8

const (
	equal     predicate = 0x00
	unordered predicate = 0x03
	notEqual  predicate = 0x04 // true if either operand is NaN
	less      predicate = 0x11
	lessEqual predicate = 0x12
)

// A vectorBuilder emits the SIMD instructions of one instruction set, whose vectors have
// type V and whose masks have type M. Operations do not modify their operands.
type vectorBuilder[V, M any] interface {
	// emitMapKernel emits the kernel dst[i] = f(operands[i]...) for the dispatch table entry
	// field. An operand of length one is broadcast.
	emitMapKernel(field string, operands []string, f func(x []V) V)
	// emitUpdateKernel emits an in-place kernel for the dispatch table entry field. f
	// receives the elements x of the slices and the scalars c, and its result i is stored in
	// slice i.
	emitUpdateKernel(field string, slices, scalars []string, f func(x, c []V) []V)

	zero() V
	constantBits(pattern uint64) V
	add(x, y V) V
	sub(x, y V) V
	mul(x, y V) V
	div(x, y V) V
	sqrt(x V) V
	// fma returns x·y + z, with one rounding.
	fma(x, y, z V) V
	// clampMin and clampMax propagate NaN from x. max and min propagate it from either
	// operand.
	clampMin(x, bound V) V
	clampMax(x, bound V) V
	max(x, y V) V
	min(x, y V) V

	and(x, y V) V
	or(x, y V) V
	xor(x, y V) V
	addInt(x, y V) V
	shiftLeft(x V, n int) V
	shiftRight(x V, n int) V

	compare(x V, p predicate, y V) M
	// blend returns ifTrue in the lanes that k selects, and ifFalse in the others.
	blend(k M, ifTrue, ifFalse V) V
}

// formulas defines the element-wise and update kernels once, for every vectorBuilder.
type formulas[V, M any] struct {
	vectorBuilder[V, M]
	precision
}

func (f formulas[V, M]) emitAll() {
	for _, op := range f.elementwiseOps() {
		if op.vector.emit != nil {
			f.emitMapKernel(op.field, op.vector.operands, op.vector.emit)
		}
	}
	f.emitUpdates()
}

func (f formulas[V, M]) constant(x float64) V { return f.constantBits(f.toBits(x)) }
func (f formulas[V, M]) neg(x V) V            { return f.xor(x, f.constantBits(f.signBit())) }
func (f formulas[V, M]) abs(x V) V            { return f.and(x, f.constantBits(f.signBit()-1)) }
