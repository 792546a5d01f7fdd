// Package kernel holds the numeric loops: element-wise functions, reductions,
// optimizer updates, copies and matrix multiplication (GEMM), on slices.
//
// Every kernel has a portable Go implementation, and the hot ones also have
// generated assembly. The purego build tag excludes the assembly. Callers must
// pass slices that are long enough: the assembly has no bounds checks.
package kernel

import "unsafe"

//go:generate go run -C gen . -isa Go
//go:generate go run -C gen . -isa AVX2
//go:generate go run -C gen . -isa AVX512
//go:generate go run -C gen . -isa NEON

// Float is the constraint for element types.
type Float interface{ float32 | float64 }

// An Elementwise is the kernel of an element-wise op. Exactly one of Unary,
// Binary and Ternary is set, according to the op's operand count.
//
// The kernel fills dst. Each operand either has the length of dst, and may be
// dst itself, or has one element, which is broadcast. A NaN operand gives NaN,
// except that comparisons give 0 or 1.
type Elementwise[T Float] struct {
	Unary   func(dst, x []T)
	Binary  func(dst, x, y []T)
	Ternary func(dst, x, y, z []T)
	// Cost is the estimated time per element, relative to an addition.
	Cost int
}

// A DispatchTable holds every kernel for one element type on one instruction set.
// All strides are in elements.
type DispatchTable[T Float] struct {
	// Name is the instruction set: AVX512, AVX2, NEON, or Go for portable code.
	Name string
	// lanes is the number of elements in a vector register.
	lanes int
	// halfWidth is the table with half as many lanes, or nil if there is none.
	halfWidth *DispatchTable[T]

	elementwiseKernels[T]

	// SumRows and MaxRows set dst[i] to the reduction of src[i·cols:][:cols].
	SumRows, MaxRows func(dst, src []T, cols int)
	// SumColumns and MaxColumns set dst[j] to the reduction of src[i·stride+j]
	// over 0 ≤ i < rows.
	SumColumns, MaxColumns func(dst, src []T, rows, stride int)
	// Dot returns Σ x[i]·y[i].
	Dot func(x, y []T) T

	// Axpby sets v to a·v + b·x, and AxpbySquare sets v to a·v + b·x². Both flush
	// denormal results to zero, because a moving average that decays to a
	// denormal stays there and slows every later step.
	Axpby, AxpbySquare func(v, x []T, a, b T)
	// Affine sets v to a·x + b.
	Affine func(v, x []T, a, b T)
	// Clamp sets v to min(max(x, a), b).
	Clamp func(v, x []T, a, b T)
	// AddScaled adds a·x to w.
	AddScaled func(w, x []T, a T)
	// AddDivSqrt adds a·x/(b·√v + eps) to w.
	AddDivSqrt func(w, x, v []T, a, b, eps T)
	// Adam updates the weights w and the moments m and v from the gradient x:
	//
	//	m = ma·m + mb·x
	//	v = va·v + vb·x²
	//	w += a·m/(b·√v + eps)
	//
	// It fuses [DispatchTable.Axpby], [DispatchTable.AxpbySquare] and [DispatchTable.AddDivSqrt], so that
	// memory latency and division latency overlap.
	Adam func(w, m, v, x []T, ma, mb, va, vb, a, b, eps T)

	// Random fills dst with uniform numbers in [0, 1) from a counter-based generator:
	// dst[i] depends only on key and counter+i.
	Random func(dst []T, counter, key uint32)

	// MaxPool sets dst to the maximum of each window of src: the first of equal
	// maxima, or the last NaN. It also fills argmax, unless that is empty.
	MaxPool PoolFunc[T]
	// MaxPoolGather sets dst to the element that argmax selects in each window of src.
	MaxPoolGather PoolFunc[T]
	// MaxPoolScatter stores src in the element that argmax selects in each window of
	// dst, and zero in the window's other elements.
	MaxPoolScatter PoolFunc[T]
	// MaxPoolScatterAdd adds src to the element that argmax selects in each window of dst.
	MaxPoolScatterAdd PoolFunc[T]

	// AddRows adds src[i·srcStride+j] to dst[i·dstStride+j], for i < rows and j < cols.
	AddRows func(dst, src []T, rows, cols, dstStride, srcStride int)

	// GetDispatchTable i < rows and j < cols, these set dst[i·dstStride+j] to src[i·srcStride+j],
	// src[i·srcStride] and src[j·srcStride+i] respectively. transpose requires rows
	// to be a multiple of transposeBlockRows, and cols a multiple of lanes.
	copyRows, fillRows, transpose func(dst, src []T, rows, cols, dstStride, srcStride int)
	// copyPrefetch implements [DispatchTable.CopyWithPrefetch].
	copyPrefetch func(dst, src, next []T)
	// normalizePixels implements [DispatchTable.Pixels] for len(dst) ≥ lanes.
	normalizePixels func(dst []T, src, next []byte)

	// microkernels[v-1] lists the microkernels that are v vectors wide, in
	// decreasing order of row count.
	microkernels [][]microkernel[T]
	// sparseMicrokernels[v-1] is v vectors wide. If it is nil, zeros are never skipped.
	sparseMicrokernels []sparseMicrokernelFunc[T]
	// maskNonzeroRows sets bit j of dst[i] if src[i·stride+j] is nonzero, for j < cols ≤ 64.
	maskNonzeroRows func(dst []uint64, src []T, cols, stride int)
	// maskNonzeroColumns uses dst[j] as a bit mask. For each i < rows it shifts the
	// mask right by one, and sets the top bit if src[i·stride+j] is nonzero.
	maskNonzeroColumns func(dst, src []T, rows, stride int)
}

// The fastest dispatch tables that this CPU supports.
var (
	Float32 = listSupportedTables[float32]()[0]
	Float64 = listSupportedTables[float64]()[0]
)

// GetDispatchTable returns the fastest dispatch table for T that this CPU supports.
func GetDispatchTable[T Float]() *DispatchTable[T] {
	if table, ok := any(Float32).(*DispatchTable[T]); ok {
		return table
	}
	return any(Float64).(*DispatchTable[T])
}

// listSupportedTables returns the dispatch tables that this CPU supports, fastest first.
func listSupportedTables[T Float]() []*DispatchTable[T] {
	return append(listAssemblyTables[T](), newPortableTable[T]())
}

const cacheLineBytes = 64

// SizeOf returns the size of a T in bytes.
func SizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }
