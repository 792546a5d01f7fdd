package graph

import (
	"math"
	"slices"

	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// Random returns numbers drawn uniformly from [0, 1), in steps of 2⁻²³. They are a
// function of the key, a vector of any two numbers, and of the stream: a plan
// produces new numbers only when the key changes.
func Random(key Node, stream uint64, shape ...int) Node {
	return key.apply(op.Random{Stream: stream, To: slices.Clone(shape)})
}

// RandomNormal returns numbers drawn from the standard normal distribution. The key
// and stream are those of [Random]. Their magnitude is less than 5.65.
func RandomNormal(key Node, stream uint64, shape ...int) Node {
	if err := shapes.Check(shape); err != nil {
		return key.Graph().Errorf("random normal: %w", err)
	}
	// The Box–Muller transform. The sine has the same distribution over half a period as over a whole one.
	uniform := Random(key, stream, 2, shapes.Size(shape))
	radius := key.scalar(1).Sub(uniform.At(0).Reshape(shape...)).Log().Scale(-2).Sqrt()
	const halfStep = 0x1p-24 // makes the angles symmetric about zero
	angle := uniform.At(1).Reshape(shape...).Shift(halfStep - 0.5).Scale(math.Pi)
	return radius.Mul(approximateSin(angle))
}

// approximateSin returns sin x for |x| ≤ π/2, to within 6·10⁻⁸. Unlike [Node.Sin],
// its Taylor polynomial runs on vector kernels.
func approximateSin(x Node) Node {
	const degree = 11
	invertFactorial := func(n int) Node { return x.scalar(1 / math.Gamma(float64(n+1))) }
	square, sum := x.Square(), invertFactorial(degree)
	for power := degree - 2; power > 0; power -= 2 {
		sum = invertFactorial(power).Sub(sum.Mul(square))
	}
	return sum.Mul(x)
}

// Dropout zeroes each element with probability p, and scales the rest to keep
// their expected value. The key and stream are those of [Random].
func (x Node) Dropout(p float64, key Node, stream uint64) Node {
	if !(p >= 0 && p < 1) {
		return x.Graph().Errorf("dropout: the probability must be at least 0 and below 1, not %v", p)
	}
	var draws Node
	if shape := x.Shape(); len(shape) == 4 { // Drawn in the layout that images have in a plan.
		draws = Random(key, stream, shape[0], shape[2], shape[3], shape[1]).channelsFirst()
	} else {
		draws = Random(key, stream, shape...)
	}
	return x.Mul(draws.GreaterEqual(x.scalar(p)).Scale(1 / (1 - p)))
}
