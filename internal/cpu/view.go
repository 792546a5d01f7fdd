package cpu

import (
	"slices"
	"time"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// A buffer is memory that steps read and write. Its data is assigned by the
// memory plan or, if it is external, by the plan's caller.
type buffer[T kernel.Float] struct {
	data     []T
	size     int
	stage    ir.Stage
	external bool
	// finite is set if the buffer is known to hold no NaN or infinity.
	finite bool
}

// A view is a strided tensor in a buffer. Reshaping, transposing, slicing and
// broadcasting only make new views, so they cost nothing when the plan runs.
// Strides must not be negative, because the kernels index forward from offset.
type view[T kernel.Float] struct {
	buffer         *buffer[T]
	offset         int
	shape, strides []int
}

// newView returns the row-major view of a buffer.
func newView[T kernel.Float](b *buffer[T], shape []int) view[T] {
	strides, size := make([]int, len(shape)), 1
	for axis, n := range slices.Backward(shape) {
		strides[axis], size = size, size*n
	}
	return view[T]{b, 0, shape, strides}
}

func (v *view[T]) data() []T { return v.buffer.data[v.offset:] }
func (v view[T]) size() int  { return shapes.Size(v.shape) }

// collapse returns the same elements in the same order, on the fewest axes.
func (v view[T]) collapse() view[T] {
	out := view[T]{buffer: v.buffer, offset: v.offset}
	for axis, n := range v.shape {
		switch last := len(out.shape) - 1; {
		case n == 1:
		case last >= 0 && out.strides[last] == n*v.strides[axis]:
			out.shape[last] *= n
			out.strides[last] = v.strides[axis]
		default:
			out.shape, out.strides = append(out.shape, n), append(out.strides, v.strides[axis])
		}
	}
	return out
}

func (v view[T]) isContiguous() bool {
	c := v.collapse()
	return len(c.shape) == 0 || len(c.shape) == 1 && c.strides[0] == 1
}

// coversBuffer reports whether v is its whole buffer, in order.
func (v view[T]) coversBuffer() bool { return v.isContiguous() && v.size() == v.buffer.size }

// reshape returns false if no strides can express the new shape.
func (v view[T]) reshape(shape []int) (view[T], bool) {
	c := v.collapse()
	out := view[T]{v.buffer, v.offset, shape, make([]int, len(shape))}
	merged := len(c.shape) - 1
	for axis, n := range slices.Backward(shape) {
		if n == 1 {
			continue
		}
		if c.shape[merged]%n != 0 {
			return out, false
		}
		out.strides[axis] = c.strides[merged]
		c.shape[merged] /= n
		c.strides[merged] *= n
		if c.shape[merged] == 1 {
			merged--
		}
	}
	return out, true
}

func (v view[T]) broadcast(shape []int) view[T] {
	strides := make([]int, len(shape))
	for axis, n := range v.shape {
		if n > 1 {
			strides[len(shape)-len(v.shape)+axis] = v.strides[axis]
		}
	}
	return view[T]{v.buffer, v.offset, shape, strides}
}

func (v view[T]) transpose(order []int) view[T] {
	return view[T]{v.buffer, v.offset, shapes.Permute(v.shape, order), shapes.Permute(v.strides, order)}
}

func (v view[T]) slice(s op.Span) view[T] {
	out := view[T]{v.buffer, v.offset + s.Start*v.strides[s.Axis], slices.Clone(v.shape), slices.Clone(v.strides)}
	out.shape[s.Axis] = s.Count
	out.strides[s.Axis] *= s.Step
	return out
}

// asMatrices returns v collapsed, but with at least two axes.
func (v view[T]) asMatrices() view[T] {
	c := v.collapse()
	for len(c.shape) < 2 {
		c.shape, c.strides = slices.Insert(c.shape, 0, 1), slices.Insert(c.strides, 0, 0)
	}
	return c
}

// getMatrix returns the i'th of the matrices in the last two axes.
func (v *view[T]) getMatrix(i int) kernel.Matrix[T] {
	rows, offset := len(v.shape)-2, v.offset
	for axis := rows - 1; i > 0; axis-- {
		offset += i % v.shape[axis] * v.strides[axis]
		i /= v.shape[axis]
	}
	return kernel.Matrix[T]{Data: v.buffer.data[offset:], RowStride: v.strides[rows], ColStride: v.strides[rows+1]}
}

// read fills dst with v's elements in row-major order, beginning at index start.
// The view has at least two axes.
func (v *view[T]) read(k *kernel.DispatchTable[T], dst []T, start int) {
	rows, cols := v.shape[len(v.shape)-2], v.shape[len(v.shape)-1]
	var index, i, j int
	if start > 0 {
		index, i, j = start/cols/rows, start/cols%rows, start%cols
	}
	for len(dst) > 0 {
		height, width := 1, min(cols-j, len(dst))
		if width == cols {
			height = min(rows-i, len(dst)/cols)
		}
		k.Copy(dst, cols, v.getMatrix(index).Submatrix(i, j), height, width)
		dst = dst[height*width:]
		i, j = i+height, 0
		if i == rows {
			index, i = index+1, 0
		}
	}
}

// estimateReadTime estimates read, which has an overhead per row and is slower for a transposed view.
func (v view[T]) estimateReadTime() time.Duration {
	m := v.asMatrices()
	if last := len(m.shape) - 1; m.strides[last] <= 1 {
		return estimateComputeTime[T](v.size()) + time.Duration(v.size()/m.shape[last])
	}
	return estimateComputeTime[T](6 * v.size())
}

// splitShape returns the product of the lengths before an axis, its length, and the product of those after it.
func splitShape(shape []int, axis int) (outer, length, inner int) {
	return shapes.Size(shape[:axis]), shape[axis], shapes.Size(shape[axis+1:])
}
