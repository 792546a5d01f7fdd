package graph

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/op"
)

// IntInput is like [Graph.Input], for a variable that holds integers. [Plan.Set] accepts
// a tensor of int, int32, int64 or uint8 for it, whose values must fit in 32 bits.
func (g *Graph) IntInput(name string, shape ...int) Node {
	return g.addVariable(name, tensor.Int, shape, nil)
}

// Dtype returns the element type of x in the results of a plan: tensor.Int if x holds
// integers, and otherwise that of the graph.
func (x Node) Dtype() tensor.Dtype {
	switch {
	case x.expr.IsInteger():
		return tensor.Int
	case x.Graph() == nil:
		return tensor.Dtype{}
	}
	return x.Graph().Dtype()
}

// ToFloat converts integers to the nearest numbers of the graph's element type.
// It returns any other node unchanged.
func (x Node) ToFloat() Node { return Node{x.expr.ToFloat()} }

// ToInt rounds towards zero, and converts to integers. NaN or a value that does
// not fit in 32 bits is an error when the graph runs.
func (x Node) ToInt() Node { return Node{x.expr.ToInt()} }

// FloorDiv returns the quotient of integers, rounded down. A divisor of zero
// is an error when the graph runs.
func (x Node) FloorDiv(y Node) Node { return x.apply(op.FloorDiv, y) }

// Mod returns the remainder of FloorDiv, which has the sign of y.
func (x Node) Mod(y Node) Node { return x.apply(op.Mod, y) }

// ArgMax returns, as integers, the index of the largest element along an axis, and
// removes that axis. The first of equal elements is selected, and NaN counts as the largest.
func (x Node) ArgMax(axis int) Node {
	return x.withResolvedAxis("argmax", axis, func(axis int) Node { return x.apply(op.ArgMax{Axis: axis}).Squeeze(axis) })
}

// addIntegerConstant adds data, whose elements are integers, as an integer node.
func (g *Graph) addIntegerConstant(data []float64, shape []int) Node {
	integers := make([]int32, len(data))
	for i, x := range data {
		if err := op.CheckInt32(x); err != nil {
			return g.Errorf("constant: %w; use a floating-point tensor", err)
		}
		integers[i] = int32(x)
	}
	return Node{g.getBuilder().Apply(&op.Constant{Shape: slices.Clone(shape), Data: integers})}
}
