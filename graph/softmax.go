package graph

import "math"

// A row is fully masked if all its elements are −∞. The ops in this file give it a
// gradient of zero, and add only exact operations to other rows.

// Softmax returns eˣ, normalized to sum to one along an axis, without overflow.
// If all elements along the axis are −∞, the result and its gradient are zero.
func (x Node) Softmax(axis int) Node {
	e := x.subtractMax(axis).Exp()
	return e.Div(e.Sum(axis).Unsqueeze(axis).replaceZeroWithOne())
}

// LogSoftmax returns the logarithm of Softmax, without overflow or underflow.
// If all elements along the axis are −∞, the result is the lowest finite number,
// whose exponential is zero, and its gradient is zero.
func (x Node) LogSoftmax(axis int) Node {
	shifted := x.subtractMax(axis)
	sum := shifted.Exp().Sum(axis).Unsqueeze(axis)
	return Where(sum, shifted.Sub(sum.replaceZeroWithOne().Log()), x.newLowestScalar())
}

// LogSumExp returns ln Σ eˣ over the given axes, or all of them, without overflow.
// If all the elements are −∞, the result is −∞ and its gradient is zero.
func (x Node) LogSumExp(axes ...int) Node {
	shift, squeezedShape := x.reduce("log-sum-exp", axes, newMax)
	shift = Where(shift.Abs().Less(x.scalar(math.Inf(1))), shift, x.scalar(0)).StopGradient()
	sum := x.Sub(shift).Exp().Sum(axes...)
	return Where(sum, sum.replaceZeroWithOne().Log().Add(shift.Reshape(squeezedShape...)), x.scalar(math.Inf(-1)))
}

// subtractMax subtracts the maximum, which changes no softmax and so has no gradient.
// The maximum is bounded below, because −∞ − (−∞) is NaN.
func (x Node) subtractMax(axis int) Node {
	return x.Sub(x.Max(axis).Unsqueeze(axis).Maximum(x.newLowestScalar()).StopGradient())
}

// replaceZeroWithOne keeps a quotient, logarithm or root of x and its derivatives finite.
func (x Node) replaceZeroWithOne() Node { return x.Add(x.Equal(x.scalar(0))) }

// newLowestScalar returns the lowest finite number of the graph's element type.
func (x Node) newLowestScalar() Node {
	if x.Graph().Err() != nil {
		return x.newInvalidNode()
	}
	return x.scalar(-x.expr.Builder.Dtype().MaxValue())
}
