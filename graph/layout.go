package graph

import (
	"slices"

	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// Squeeze removes the given axes, which must have length one. With no axes
// it removes every axis of length one.
func (x Node) Squeeze(axes ...int) Node {
	shape := x.Shape()
	axes, ok := x.resolveAxes("squeeze", axes, len(shape))
	if !ok {
		return x.newInvalidNode()
	}
	var rest []int
	for axis, n := range shape {
		isSelected := slices.Contains(axes, axis) || len(axes) == 0 && n == 1
		if !isSelected {
			rest = append(rest, n)
		} else if n != 1 {
			return x.Graph().Errorf("squeeze of %v: axis %d has length %d, expected 1", shape, axis, n)
		}
	}
	return x.Reshape(rest...)
}

// Stack joins nodes of one shape along a new axis, at the given index of the result.
func Stack(axis int, first Node, rest ...Node) Node {
	if _, ok := first.resolveAxes("stack", []int{axis}, len(first.Shape())+1); !ok {
		return first.newInvalidNode()
	}
	expanded := make([]Node, len(rest))
	for i, x := range rest {
		if !slices.Equal(x.Shape(), first.Shape()) {
			return first.Graph().Errorf("stack: node %d has shape %v, expected %v", i+1, x.Shape(), first.Shape())
		}
		expanded[i] = x.Unsqueeze(axis)
	}
	return Concat(axis, first.Unsqueeze(axis), expanded...)
}

// Pad extends an axis with before and after indices that hold value.
func (x Node) Pad(axis, before, after int, value float64) Node {
	return x.withResolvedAxis("pad", axis, func(axis int) Node {
		if before < 0 || after < 0 {
			return x.Graph().Errorf("pad of %v: before is %d and after is %d, expected at least 0", x.Shape(), before, after)
		}
		newBorder := func(length int) []Node {
			if length == 0 {
				return nil
			}
			return []Node{x.scalar(value).BroadcastTo(shapes.WithAxis(x.Shape(), axis, length)...)}
		}
		parts := slices.Concat(newBorder(before), []Node{x}, newBorder(after))
		return Concat(axis, parts[0], parts[1:]...)
	})
}

// Flip reverses the order of the indices along the given axes, or all of them.
func (x Node) Flip(axes ...int) Node {
	rank := len(x.Shape())
	if len(axes) == 0 {
		axes = shapes.Iota(rank)
	}
	axes, ok := x.resolveAxes("flip", axes, rank)
	if !ok {
		return x.newInvalidNode()
	}
	for _, axis := range axes {
		x = x.apply(op.Flip{Axis: axis})
	}
	return x
}
