package graph

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// newInvalidNode returns the node that follows a recorded error.
func (x Node) newInvalidNode() Node { return Node{op.Expr{Builder: x.expr.Builder}} }

// resolveAxes resolves distinct axes among rank, or records the error.
func (x Node) resolveAxes(name string, axes []int, rank int) (resolved []int, ok bool) {
	for _, given := range axes {
		axis := given
		if axis < 0 {
			axis += rank
		}
		switch {
		case axis < 0 || axis >= rank:
			x.Graph().Errorf("%s of %v: there is no axis %d", name, x.Shape(), given)
			return nil, false
		case slices.Contains(resolved, axis):
			x.Graph().Errorf("%s of %v: axis %d is given twice", name, x.Shape(), axis)
			return nil, false
		}
		resolved = append(resolved, axis)
	}
	return resolved, true
}

// withResolvedAxis calls build with an axis of x resolved, if it exists.
func (x Node) withResolvedAxis(name string, axis int, build func(axis int) Node) Node {
	resolved, ok := x.resolveAxes(name, []int{axis}, len(x.Shape()))
	if !ok {
		return x.newInvalidNode()
	}
	return build(resolved[0])
}

// Reshape returns x's elements, in row-major order, in another shape.
// One length may be −1, and is then inferred.
func (x Node) Reshape(shape ...int) Node {
	if inferred := slices.Index(shape, -1); inferred >= 0 {
		known := slices.Delete(slices.Clone(shape), inferred, inferred+1)
		if shapes.Check(known) != nil || x.Size()%shapes.Size(known) != 0 {
			return x.Graph().Errorf("reshape of %v: %d elements do not fit %v", x.Shape(), x.Size(), tensor.Shape(shape))
		}
		shape = slices.Insert(known, inferred, x.Size()/shapes.Size(known))
	}
	return Node{x.expr.Reshape(shape)}
}

// Unsqueeze inserts axes of length one, at the given indices of the result.
// It restores the axes that a reduction removed: x.Sub(x.Mean(-1).Unsqueeze(-1)).
func (x Node) Unsqueeze(axes ...int) Node {
	shape := x.Shape()
	axes, ok := x.resolveAxes("unsqueeze", axes, len(shape)+len(axes))
	if !ok {
		return x.newInvalidNode()
	}
	slices.Sort(axes)
	for _, axis := range axes {
		shape = slices.Insert(shape, axis, 1)
	}
	return x.Reshape(shape...)
}

// BroadcastTo repeats x to fill a shape.
func (x Node) BroadcastTo(shape ...int) Node { return Node{x.expr.BroadcastTo(shape)} }

// Transpose reorders the axes: axis i of the result is axis order[i] of x.
// With no order it reverses them.
func (x Node) Transpose(order ...int) Node {
	rank := len(x.Shape())
	if len(order) == 0 {
		order = shapes.Iota(rank)
		slices.Reverse(order)
	}
	order, ok := x.resolveAxes("transpose", order, rank)
	if !ok {
		return x.newInvalidNode()
	}
	return x.apply(op.Transpose{Order: order})
}

// T transposes the matrices in the last two axes. It leaves a vector or a scalar as it is.
func (x Node) T() Node { return Node{x.expr.T()} }

// Slice keeps indices start to stop−1 along an axis.
func (x Node) Slice(axis, start, stop int) Node { return x.SliceStep(axis, start, stop, 1) }

// SliceStep keeps every step'th index from start to stop−1 along an axis.
func (x Node) SliceStep(axis, start, stop, step int) Node {
	return x.withResolvedAxis("slice", axis, func(axis int) Node {
		if n := x.Shape()[axis]; start < 0 || stop <= start || stop > n || step < 1 {
			return x.Graph().Errorf("slice of %v: %d:%d:%d is not a range within the %d indices of axis %d",
				x.Shape(), start, stop, step, n, axis)
		}
		step = min(step, stop-start)
		return x.apply(op.Slice{Span: op.Span{Axis: axis, Start: start, Count: (stop-start-1)/step + 1, Step: step}})
	})
}

// At returns index i of the first axis, which it removes: an element of a
// vector, or a row of a matrix.
func (x Node) At(i int) Node { return x.Slice(0, i, i+1).Squeeze(0) }

// Concat joins nodes along an axis. Their other axes must agree.
func Concat(axis int, first Node, rest ...Node) Node {
	return first.withResolvedAxis("concat", axis, func(axis int) Node { return first.apply(op.Concat{Axis: axis}, rest...) })
}

// Gather selects indices along an axis, like NumPy's take: the axes of indices
// replace that axis. The indices are an integer node, or integer-valued floating-point
// numbers. An index out of range is an error when the graph runs.
func (x Node) Gather(axis int, indices Node) Node {
	return x.withResolvedAxis("gather", axis, func(axis int) Node {
		shape := x.Shape()
		if !indices.expr.IsInteger() && !x.checkIndexRange("gather", shape[axis]) {
			return x.newInvalidNode()
		}
		gathered := x.apply(op.Gather{Axis: axis}, indices.Reshape(-1))
		return gathered.Reshape(slices.Replace(shape, axis, axis+1, indices.Shape()...)...)
	})
}

// OneHot adds a last axis of length n that is 1 at the index x and 0
// elsewhere. An index out of range is an error when the graph runs.
func (x Node) OneHot(n int) Node {
	if !x.expr.IsInteger() && !x.checkIndexRange("one-hot", n) {
		return x.newInvalidNode()
	}
	return x.apply(op.OneHot{Length: n})
}

func (x Node) checkIndexRange(name string, n int) bool {
	const maxExact = 1 << 24
	if n > maxExact && x.Graph().Err() == nil && x.Graph().Dtype() == tensor.Float32 {
		x.Graph().Errorf("%s: float32 cannot represent every index below %d; the limit is %d", name, n, maxExact)
	}
	return x.Graph().Err() == nil
}
