package op

import (
	"iter"
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// An Array is the row-major value that the reference implementations work on.
type Array struct {
	Shape []int
	Data  []float64
}

// NewArray returns an array of zeros.
func NewArray(shape []int) Array { return Array{shape, make([]float64, shapes.Size(shape))} }

// at returns the element at an index, with broadcasting: extra leading axes of
// the index are ignored, as are indices along axes of length one.
func (a Array) at(index ...int) *float64 {
	offset := 0
	for axis, i := range index[len(index)-len(a.Shape):] {
		offset = offset*a.Shape[axis] + min(i, a.Shape[axis]-1)
	}
	return &a.Data[offset]
}

// all yields each index, which the caller may modify, with its element.
func (a Array) all() iter.Seq2[[]int, *float64] {
	return func(yield func([]int, *float64) bool) {
		index := make([]int, len(a.Shape))
		for i := range a.Data {
			rest := i
			for axis, n := range slices.Backward(a.Shape) {
				index[axis], rest = rest%n, rest/n
			}
			if !yield(index, &a.Data[i]) {
				return
			}
		}
	}
}

// Convert copies src to dst, converting each element.
func Convert[D, S float32 | float64 | int32](dst []D, src []S) {
	for i, x := range src {
		dst[i] = D(x)
	}
}
