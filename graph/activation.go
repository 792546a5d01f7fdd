package graph

import (
	"math"

	"github.com/descent/descent/internal/op"
)

// ReLU returns max(x, 0), whose derivative at zero is zero.
func (x Node) ReLU() Node { return x.apply(op.ReLU) }

// Tanh returns the hyperbolic tangent.
func (x Node) Tanh() Node { return x.apply(op.Tanh) }

// Sigmoid returns 1/(1 + e⁻ˣ).
func (x Node) Sigmoid() Node { return x.apply(op.Sigmoid) }

// Softplus returns ln(1 + eˣ), without overflow.
func (x Node) Softplus() Node { return x.apply(op.Softplus) }

// LeakyReLU returns x where it is positive, and slope·x elsewhere.
func (x Node) LeakyReLU(slope float64) Node { return Where(x.ReLU(), x, x.Scale(slope)) }

// ELU returns x where it is positive, and eˣ − 1 elsewhere.
func (x Node) ELU() Node {
	positive := x.ReLU()
	// A large x is kept out of the exponential, whose overflow would make the gradient NaN.
	return positive.Add(Where(positive, x.scalar(0), x).Expm1())
}

// SiLU returns x·sigmoid(x).
func (x Node) SiLU() Node { return x.Mul(x.Sigmoid()) }

// GELU returns x·Φ(x), where Φ is the standard normal distribution function.
func (x Node) GELU() Node { return x.Mul(x.Scale(1 / math.Sqrt2).Erf().Shift(1).Scale(0.5)) }
