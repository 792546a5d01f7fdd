package optim

import (
	"fmt"
	"slices"

	"github.com/descent/descent/internal/memory"
)

// A Vector is a slice of float32 or of float64. Its operations use SIMD kernels,
// and a method written with them supports both element types.
//
// Operations store their result in the receiver, which may also be an operand.
// Like an index out of range, an operand of another length or element type is
// a programming error, and panics.
type Vector struct {
	data32 []float32
	data64 []float64
}

// VectorOf returns a vector that shares data's memory.
func VectorOf[T float32 | float64](data []T) Vector {
	var v Vector
	switch p := any(&data).(type) {
	case *[]float32:
		v.data32 = *p
	case *[]float64:
		v.data64 = *p
	}
	return v
}

// Float32s returns the vector's memory, or nil if it holds float64.
func (v Vector) Float32s() []float32 { return v.data32 }

// Float64s returns the vector's memory, or nil if it holds float32.
func (v Vector) Float64s() []float64 { return v.data64 }

// Len returns the number of elements.
func (v Vector) Len() int { return len(v.data32) + len(v.data64) }

// At returns element i.
func (v Vector) At(i int) float64 {
	if v.data32 != nil {
		return float64(v.data32[i])
	}
	return v.data64[i]
}

// SetAt sets element i.
func (v Vector) SetAt(i int, x float64) {
	if v.data32 != nil {
		v.data32[i] = float32(x)
	} else {
		v.data64[i] = x
	}
}

// Slice returns the elements from i up to j, sharing their memory.
func (v Vector) Slice(i, j int) Vector {
	if v.data32 != nil {
		return Vector{data32: v.data32[i:j]}
	}
	return Vector{data64: v.data64[i:j]}
}

// setSlice sets *v = x.Slice(i, j) without copying the 48-byte Vector values.
func (v *Vector) setSlice(x *Vector, i, j int) {
	if x.data32 != nil {
		v.data32 = x.data32[i:j]
	} else {
		v.data64 = x.data64[i:j]
	}
}

// Clone returns a copy in new memory.
func (v Vector) Clone() Vector { return Vector{slices.Clone(v.data32), slices.Clone(v.data64)} }

// Zeros returns a new vector of n zeros, of v's element type.
func (v Vector) Zeros(n int) Vector {
	if v.data32 != nil {
		return Vector{data32: allocateElements[float32](n)}
	}
	return Vector{data64: allocateElements[float64](n)}
}

func allocateElements[T float32 | float64](n int) []T {
	data := make([]T, n)
	memory.AdviseHugePages(data)
	return data
}

// resizeLike makes *v a vector of n arbitrary elements of x's type, reusing its memory if possible.
func (v *Vector) resizeLike(x Vector, n int) {
	if v.getCapacity() < n {
		*v = x.Zeros(n)
	}
	v.setSlice(v, 0, n)
}

func (v Vector) getCapacity() int { return cap(v.data32) + cap(v.data64) }

func (v Vector) hasTypeOf(x Vector) bool { return (v.data32 == nil) == (x.data32 == nil) }

// checkMemory is a variable so that tests can simulate a failed allocation.
var checkMemory = memory.Check

// checkAllocation returns an error if n more elements of v's type do not fit in memory.
func (v Vector) checkAllocation(description string, n int) error {
	if v.data32 != nil {
		return checkMemory(description, 4*float64(n))
	}
	return checkMemory(description, 8*float64(n))
}

// String formats the vector as a slice.
func (v Vector) String() string {
	if v.data32 != nil {
		return fmt.Sprint(v.data32)
	}
	return fmt.Sprint(v.data64)
}

// machineEpsilon returns the difference between 1 and the next value of v's element type.
func (v Vector) machineEpsilon() float64 {
	if v.data32 != nil {
		return 0x1p-23
	}
	return 0x1p-52
}

func (v Vector) copyToFloat64s() []float64 {
	copied := make([]float64, v.Len())
	for i := range copied {
		copied[i] = v.At(i)
	}
	return copied
}

func (v Vector) equal(x Vector) bool {
	return slices.Equal(v.data32, x.data32) && slices.Equal(v.data64, x.data64)
}

func (v Vector) isCompatible(x Vector) bool {
	return len(v.data32) == len(x.data32) && len(v.data64) == len(x.data64)
}

// mustMatch panics unless x and y are compatible with v. The assembly kernels have no bounds checks.
func (v Vector) mustMatch(x, y Vector) {
	if !v.isCompatible(x) || !v.isCompatible(y) {
		panic("optim: vectors differ in length or element type")
	}
}

// matchFloat32 calls mustMatch, and reports whether the element type is float32.
func (v Vector) matchFloat32(x, y Vector) bool {
	v.mustMatch(x, y)
	return v.data32 != nil
}
