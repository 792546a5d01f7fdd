package kernel

import (
	"math"
	"slices"
)

// newPortableTable returns the kernels in plain Go. They are the fallback, and
// the reference that the assembly is tested against.
func newPortableTable[T Float]() *DispatchTable[T] {
	return &DispatchTable[T]{
		Name:  "Go",
		lanes: portableLanes,

		elementwiseKernels: newPortableElementwise[T](),

		SumRows:    sumRows[T],
		MaxRows:    maxRows[T],
		SumColumns: sumColumns[T],
		MaxColumns: maxColumns[T],
		Dot:        dot[T],

		Axpby:       axpby[T],
		AxpbySquare: axpbySquare[T],
		Affine:      func(v, x []T, a, b T) { mapUnary(v, x, func(x T) T { return a*x + b }) },
		Clamp:       func(v, x []T, a, b T) { mapUnary(v, x, func(x T) T { return min(max(x, a), b) }) },
		AddScaled:   func(w, x []T, a T) { mapBinary(w, w, x, func(w, x T) T { return w + a*x }) },
		AddDivSqrt:  addDivSqrt[T],
		Adam: func(w, m, v, x []T, ma, mb, va, vb, a, b, eps T) {
			axpby(m, x, ma, mb)
			axpbySquare(v, x, va, vb)
			addDivSqrt(w, m, v, a, b, eps)
		},

		Random:            fillUniform[T],
		MaxPool:           maxPool[T],
		MaxPoolGather:     maxPoolGather[T],
		MaxPoolScatter:    maxPoolScatter[T],
		MaxPoolScatterAdd: maxPoolScatterAdd[T],

		AddRows:  addRows[T],
		copyRows: copyRows[T],
		fillRows: func(dst, src []T, rows, cols, dstStride, srcStride int) {
			copyStrided(dst, dstStride, Matrix[T]{src, srcStride, 0}, rows, cols)
		},
		transpose: func(dst, src []T, rows, cols, dstStride, srcStride int) {
			copyStrided(dst, dstStride, Matrix[T]{src, 1, srcStride}, rows, cols)
		},
		copyPrefetch:    func(dst, src, _ []T) { copy(dst, src) },
		normalizePixels: normalizePixels[T],

		microkernels: [][]microkernel[T]{{
			{2, gemm2x4[T], indirectGEMMScalar[T], depthwiseScalar[T]},
			{1, gemmScalar[T], indirectGEMMScalar[T], depthwiseScalar[T]},
		}},
		sparseMicrokernels: slices.Repeat([]sparseMicrokernelFunc[T]{sparseGEMMScalar[T]}, maxSparseVectors),
		maskNonzeroRows:    maskNonzeroRows[T],
		maskNonzeroColumns: maskNonzeroColumns[T],
	}
}

// broadcastStride returns 0 if operand has one element, and 1 if it has more.
func broadcastStride[T Float](operand []T) int { return min(len(operand)-1, 1) }

func mapUnary[T Float](dst, x []T, f func(T) T) {
	xStride := broadcastStride(x)
	for i := range dst {
		dst[i] = f(x[i*xStride])
	}
}

func mapBinary[T Float](dst, x, y []T, f func(x, y T) T) {
	xStride, yStride := broadcastStride(x), broadcastStride(y)
	for i := range dst {
		dst[i] = f(x[i*xStride], y[i*yStride])
	}
}

// exp works around math.Exp, which on amd64 overflows for some x whose eˣ is finite.
func exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// log works around math.Log, which on amd64 is incorrect for denormal x.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p52) - 52*math.Ln2
	}
	return math.Log(x)
}

func sigmoid(x float64) float64 {
	e := math.Exp(-math.Abs(x))
	if x < 0 {
		return e / (1 + e)
	}
	return 1 / (1 + e)
}

func sign[T Float](x T) T {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return x
}

func indicator[T Float](condition bool) T {
	if condition {
		return 1
	}
	return 0
}

func where[T Float](cond, x, y T) T {
	if cond != 0 {
		return x
	}
	return y
}

func flushDenormal[T Float](x T) T {
	smallestNormal := 0x1p-1022
	if SizeOf[T]() == 4 {
		smallestNormal = 0x1p-126
	}
	if math.Abs(float64(x)) < smallestNormal {
		return 0
	}
	return x
}

func axpby[T Float](v, x []T, a, b T) {
	mapBinary(v, v, x, func(v, x T) T { return flushDenormal(a*v + b*x) })
}

func axpbySquare[T Float](v, x []T, a, b T) {
	mapBinary(v, v, x, func(v, x T) T { return flushDenormal(a*v + b*x*x) })
}

func addDivSqrt[T Float](w, x, v []T, a, b, eps T) {
	for i := range w {
		w[i] += a * (x[i] / (b*T(math.Sqrt(float64(v[i]))) + eps))
	}
}

func sumRows[T Float](dst, src []T, cols int) {
	for i := range dst {
		var sum float64
		for _, x := range src[i*cols:][:cols] {
			sum += float64(x)
		}
		dst[i] = T(sum)
	}
}

func maxRows[T Float](dst, src []T, cols int) {
	for i := range dst {
		maximum := T(math.Inf(-1))
		for _, x := range src[i*cols:][:cols] {
			maximum = max(maximum, x)
		}
		dst[i] = maximum
	}
}

func sumColumns[T Float](dst, src []T, rows, stride int) {
	clear(dst)
	for i := range rows {
		for j, x := range src[i*stride:][:len(dst)] {
			dst[j] += x
		}
	}
}

func maxColumns[T Float](dst, src []T, rows, stride int) {
	copy(dst, src)
	for i := range rows {
		for j, x := range src[i*stride:][:len(dst)] {
			dst[j] = max(dst[j], x)
		}
	}
}

func dot[T Float](x, y []T) T {
	var sum float64
	for i := range x {
		sum += float64(x[i]) * float64(y[i])
	}
	return T(sum)
}

func fillUniform[T Float](dst []T, counter, key uint32) {
	// hash is the finalizer of MurmurHash3.
	hash := func(x uint32) uint32 {
		x = (x ^ x>>16) * 0x85ebca6b
		x = (x ^ x>>13) * 0xc2b2ae35
		return x ^ x>>16
	}
	for i := range dst {
		dst[i] = T(hash(hash(counter+uint32(i))+key)>>9) / (1 << 23)
	}
}
