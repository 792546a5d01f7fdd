// Package shapes holds the arithmetic of tensor shapes and axis permutations.
package shapes

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Limits on any one tensor.
const (
	MaxRank = 16
	MaxSize = math.MaxInt32
)

// Size returns the number of elements in a valid shape.
func Size(shape []int) int {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return size
}

// Check rejects empty axes and shapes beyond the limits.
func Check(shape []int) error {
	if len(shape) > MaxRank {
		return fmt.Errorf("%d axes are more than the limit of %d", len(shape), MaxRank)
	}
	size := 1
	for _, n := range shape {
		if n < 1 {
			return fmt.Errorf("shape %s has an axis shorter than 1", Format(shape))
		}
		if n > MaxSize/size {
			return fmt.Errorf("shape %s has more than the limit of %d elements", Format(shape), MaxSize)
		}
		size *= n
	}
	return nil
}

// Format returns a shape as text, such as "(2, 3)".
func Format(shape []int) string {
	lengths := make([]string, len(shape))
	for axis, n := range shape {
		lengths[axis] = strconv.Itoa(n)
	}
	return "(" + strings.Join(lengths, ", ") + ")"
}

// Broadcast returns the shape that the operands broadcast to under NumPy's rules.
func Broadcast(operands ...[]int) ([]int, error) {
	rank := 0
	for _, shape := range operands {
		rank = max(rank, len(shape))
	}
	out := PadRank(nil, rank)
	for _, shape := range operands {
		for i, n := range shape {
			axis := rank - len(shape) + i
			if n != 1 && out[axis] != 1 && n != out[axis] {
				return nil, fmt.Errorf("sizes %d and %d do not broadcast", out[axis], n)
			}
			out[axis] = max(out[axis], n)
		}
	}
	return out, nil
}

// PadRank returns a copy of shape with leading ones up to the given rank.
func PadRank(shape []int, rank int) []int {
	return append(slices.Repeat([]int{1}, max(0, rank-len(shape))), shape...)
}

// Prepend returns a new shape, or list of axes, that is first followed by rest.
func Prepend(first int, rest []int) []int { return append([]int{first}, rest...) }

// WithAxis returns a copy of shape in which one axis has the given length.
func WithAxis(shape []int, axis, length int) []int {
	shape = slices.Clone(shape)
	shape[axis] = length
	return shape
}

// Iota returns 0, 1, …, n−1.
func Iota(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

// Permute returns s[order[0]], s[order[1]], ….
func Permute(s, order []int) []int {
	out := make([]int, len(order))
	for i, source := range order {
		out[i] = s[source]
	}
	return out
}

// Invert returns the inverse of the permutation order.
func Invert(order []int) []int {
	inverse := make([]int, len(order))
	for i, source := range order {
		inverse[source] = i
	}
	return inverse
}

// AppendStrided appends the elements of a strided view of src, in row-major order.
func AppendStrided[T any](dst, src []T, shape, strides []int) []T {
	if len(shape) == 0 {
		return append(dst, src[0])
	}
	for i := range shape[0] {
		if len(shape) == 1 {
			dst = append(dst, src[i*strides[0]])
		} else {
			dst = AppendStrided(dst, src[i*strides[0]:], shape[1:], strides[1:])
		}
	}
	return dst
}
