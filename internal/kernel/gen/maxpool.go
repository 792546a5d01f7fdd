package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// emitMaxPoolKernels emits the kernels of type kernel.PoolFunc.
func (t *x86Builder) emitMaxPoolKernels() {
	const signature = "func(dst, src, argmax []T, offsets []int, windowCount, channels, stride int)"
	elementAddress := func(slice, i gpr) Mem { return deref(slice).Idx(i, uint8(t.size)) }
	t.emitKernel("MaxPool", signature, func() {
		dst, src, argmax, one := loadBase("dst"), loadBase("src"), loadBase("argmax"), t.constant(1)
		CMPQ(loadLen("argmax"), U8(0))
		t.skipIf(JNE, func() {
			t.forEachWindow(func(start, pooledIndex gpr, k mask) {
				maximum := t.loadMasked(elementAddress(src, start), k)
				t.forEachWindowElement(start, 1, func(i gpr) { VMOVAPS(t.max(maximum, t.loadMasked(elementAddress(src, i), k)), maximum) })
				t.storeMasked(maximum, elementAddress(dst, pooledIndex), k)
			})
			emitReturn()
		})
		t.forEachWindow(func(start, pooledIndex gpr, k mask) {
			maximum, index, maxIndex := t.loadMasked(elementAddress(src, start), k), t.zero(), t.zero()
			t.forEachWindowElement(start, 1, func(i gpr) {
				x := t.loadMasked(elementAddress(src, i), k)
				isMax := t.orMasks(t.compare(maximum, less, x), t.compare(x, unordered, x))
				VMOVAPS(t.add(index, one), index)
				VMOVAPS(t.blend(isMax, x, maximum), maximum)
				VMOVAPS(t.blend(isMax, index, maxIndex), maxIndex)
			})
			t.storeMasked(maximum, elementAddress(dst, pooledIndex), k)
			t.storeMasked(maxIndex, elementAddress(argmax, pooledIndex), k)
		})
	})
	for _, field := range []string{"MaxPoolGather", "MaxPoolScatter", "MaxPoolScatterAdd"} {
		t.emitKernel(field, signature, func() {
			dst, src, argmax, one, zero := loadBase("dst"), loadBase("src"), loadBase("argmax"), t.constant(1), t.zero()
			t.forEachWindow(func(start, pooledIndex gpr, k mask) {
				remaining := t.loadMasked(elementAddress(argmax, pooledIndex), k)
				scanWindow := func(visit func(i gpr, isMax mask)) {
					t.forEachWindowElement(start, 0, func(i gpr) {
						visit(i, t.compare(remaining, equal, zero))
						VMOVAPS(t.sub(remaining, one), remaining)
					})
				}
				if field == "MaxPoolGather" {
					selected := t.zero()
					scanWindow(func(i gpr, isMax mask) {
						VMOVAPS(t.blend(isMax, t.loadMasked(elementAddress(src, i), k), selected), selected)
					})
					t.storeMasked(selected, elementAddress(dst, pooledIndex), k)
					return
				}
				value := t.loadMasked(elementAddress(src, pooledIndex), k)
				scanWindow(func(i gpr, isMax mask) {
					contribution := t.blend(isMax, value, zero)
					if field == "MaxPoolScatterAdd" {
						contribution = t.add(contribution, t.loadMasked(elementAddress(dst, i), k))
					}
					t.storeMasked(contribution, elementAddress(dst, i), k)
				})
			})
		})
	}
}

// forEachWindowElement emits a loop over the window at image index start, from its
// element firstIndex on. visit receives the image index of each element.
func (t *x86Builder) forEachWindowElement(start gpr, firstIndex int, visit func(i gpr)) {
	offsets, n := loadBase("offsets"), loadLen("offsets")
	SUBQ(U8(firstIndex), n)
	t.countDown(n, 1, func() {
		i := cloneRegister(start)
		ADDQ(deref(offsets).Offset(8*firstIndex), i)
		visit(i)
		ADDQ(U8(8), offsets)
	})
}

// forEachWindow emits body for each vector of channels of each window. body receives the
// vector's indices in the image and in the pooled image.
func (t *x86Builder) forEachWindow(body func(start, pooledIndex gpr, k mask)) {
	windowStart, pooledIndex, tailCount := GP64(), GP64(), loadInt("channels")
	XORQ(windowStart, windowStart)
	XORQ(pooledIndex, pooledIndex)
	ANDQ(U8(t.lanes()-1), tailCount)
	tailMask := t.buildTailMask(tailCount)
	t.countDown(loadInt("windowCount"), 1, func() {
		start, remaining := cloneRegister(windowStart), loadInt("channels")
		t.countDown(remaining, t.lanes(), func() {
			body(start, pooledIndex, nil)
			ADDQ(U8(t.lanes()), start)
			ADDQ(U8(t.lanes()), pooledIndex)
		})
		t.skipIf(JZ, func() {
			body(start, pooledIndex, tailMask)
			ADDQ(remaining, pooledIndex)
		})
		ADDQ(resolveAddress(Param("stride")), windowStart)
	})
}
