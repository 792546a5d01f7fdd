package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// emitMapKernel implements vectorBuilder.emitMapKernel, for interleaveFactor vectors per
// iteration. An operand of length one is broadcast to a vector on the stack, which is
// read with a step of zero.
func (t *x86Builder) emitMapKernel(field string, operands []string, interleaveFactor int, f func(x [][]vec) []vec) {
	t.emitKernel(field, fmt.Sprintf("func(dst, %s []T)", strings.Join(operands, ", ")), func() {
		dst := loadBase("dst")
		pointers, steps := make([]gpr, len(operands)), make([]gpr, len(operands))
		for i, name := range operands {
			p, step := loadBase(name), GP64()
			MOVQ(U32(t.width), step)
			CMPQ(loadLen(name), U8(1))
			t.skipIf(JNE, func() {
				v := t.splat(deref(p))
				LEAQ(AllocLocal(2*t.width).Offset(t.width), p)
				ANDQ(I8(-t.width), p)
				t.store(v, deref(p))
				XORQ(step, step)
			})
			pointers[i], steps[i] = p, step
		}
		t.forEachVectorGroup(loadLen("dst"), interleaveFactor, func(count int, k mask) {
			x := make([][]vec, len(operands))
			for i, p := range pointers {
				for range count {
					x[i] = append(x[i], t.loadMasked(deref(p), k))
					ADDQ(steps[i], p)
				}
			}
			for j, result := range f(x) {
				t.storeMasked(result, deref(dst).Offset(j*t.width), k)
			}
			ADDQ(U32(count*t.width), dst)
		})
	})
}

// forEachVectorGroup is forEachVector with a main loop that processes interleaveFactor
// vectors per iteration. body receives the vector count.
func (t *x86Builder) forEachVectorGroup(n gpr, interleaveFactor int, body func(count int, k mask)) {
	t.countDown(n, interleaveFactor*t.lanes(), func() { body(interleaveFactor, nil) })
	t.forEachVector(n, func(k mask) { body(1, k) })
}

func (t *x86Builder) emitUpdateKernel(field string, slices, scalars []string, interleaveFactor int, f func(x, c [][]vec) [][]vec) {
	signature := fmt.Sprintf("func(%s []T, %s T)", strings.Join(slices, ", "), strings.Join(scalars, ", "))
	t.emitKernel(field, signature, func() {
		var pointers []gpr
		for _, name := range slices {
			pointers = append(pointers, loadBase(name))
		}
		var c [][]vec
		for _, name := range scalars {
			c = append(c, []vec{t.splatParam(name)})
		}
		offset := GP64()
		XORQ(offset, offset)
		t.forEachVectorGroup(loadLen(slices[0]), interleaveFactor, func(count int, k mask) {
			elementAddress := func(i, j int) Mem { return deref(pointers[i]).Idx(offset, 1).Offset(j * t.width) }
			x := make([][]vec, len(pointers))
			for i := range x {
				for j := range count {
					x[i] = append(x[i], t.loadMasked(elementAddress(i, j), k))
				}
			}
			for i, results := range f(x, c) {
				for j, result := range results {
					t.storeMasked(result, elementAddress(i, j), k)
				}
			}
			ADDQ(U32(count*t.width), offset)
		})
	})
}
