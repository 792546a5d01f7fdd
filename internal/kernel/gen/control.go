package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
)

// Parameters, pointers and loops.

func deref(p gpr) Mem { return Mem{Base: p} }

func cloneRegister(r gpr) gpr {
	c := GP64()
	MOVQ(r, c)
	return c
}

// advancePointer adds count·stride to p.
func advancePointer(p, stride gpr, count int) {
	distance := GP64()
	IMUL3Q(U8(count), stride, distance)
	ADDQ(distance, p)
}

func loadBase(slice string) gpr { return Load(Param(slice).Base(), GP64()).(gpr) }
func loadLen(slice string) gpr  { return Load(Param(slice).Len(), GP64()).(gpr) }
func loadInt(name string) gpr   { return Load(Param(name), GP64()).(gpr) }

// loadByteStride loads a parameter that is in elements, and converts it to bytes.
func (t *x86Builder) loadByteStride(name string) gpr {
	r := loadInt(name)
	SHLQ(U8(byPrecision(t, 2, 3)), r)
	return r
}

// splatParam broadcasts a floating-point parameter to every lane.
func (t *x86Builder) splatParam(name string) vec { return t.splat(resolveAddress(Param(name))) }

func resolveAddress(c gotypes.Component) Mem {
	resolved, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

func (t *x86Builder) newLabel(prefix string) string {
	t.labelCount++
	return fmt.Sprint(prefix, t.labelCount)
}

// skipIf emits body, preceded by a conditional jump over it.
func (t *x86Builder) skipIf(jump func(Op), body func()) {
	skipLabel := t.newLabel("skip")
	jump(LabelRef(skipLabel))
	body()
	Label(skipLabel)
}

// countDown emits a loop that runs body and subtracts step from n while n ≥ step.
// Afterwards the zero flag is set if n is 0.
func (t *x86Builder) countDown(n gpr, step int, body func()) {
	loop := t.newLabel("loop")
	SUBQ(U32(step), n)
	t.skipIf(JL, func() {
		Label(loop)
		body()
		SUBQ(U32(step), n)
		JGE(LabelRef(loop))
	})
	ADDQ(U32(step), n)
}

// forEachVector emits body for each full vector of n elements, with a nil mask, and once
// with a mask for any remainder. The remainder uses the same arithmetic, so a result
// does not depend on the index of its element.
func (t *x86Builder) forEachVector(n gpr, body func(k mask)) {
	t.countDown(n, t.lanes(), func() { body(nil) })
	TESTQ(n, n)
	t.skipIf(JZ, func() { body(t.buildTailMask(n)) })
}
