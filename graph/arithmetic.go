package graph

import (
	"math"

	"github.com/descent/descent/internal/op"
)

// Add returns x + y.
func (x Node) Add(y Node) Node { return x.apply(op.Add, y) }

// Sub returns x − y.
func (x Node) Sub(y Node) Node { return x.apply(op.Sub, y) }

// Mul returns x·y, element by element.
func (x Node) Mul(y Node) Node { return x.apply(op.Mul, y) }

// Div returns x/y.
func (x Node) Div(y Node) Node { return x.apply(op.Div, y) }

// Power returns xʸ.
func (x Node) Power(y Node) Node { return x.apply(op.Pow, y) }

// Maximum returns the larger of x and y. Where they tie, each gets half the gradient.
func (x Node) Maximum(y Node) Node { return x.apply(op.Maximum, y) }

// Minimum returns the smaller of x and y. Where they tie, each gets half the gradient.
func (x Node) Minimum(y Node) Node { return x.apply(op.Minimum, y) }

// Clamp limits x to the interval from low to high, either of which may be infinite.
// The derivative is one in the interval, including its bounds, and zero outside.
func (x Node) Clamp(low, high float64) Node {
	if !(low <= high) {
		return x.Graph().Errorf("clamp: low is %v and high is %v, expected low ≤ high", low, high)
	}
	if !math.IsInf(low, -1) {
		x = Where(x.Less(x.scalar(low)), x.scalar(low), x)
	}
	if !math.IsInf(high, 1) {
		x = Where(x.Greater(x.scalar(high)), x.scalar(high), x)
	}
	return x
}

// Scale returns c·x.
func (x Node) Scale(c float64) Node { return x.Mul(x.scalar(c)) }

// Shift returns x + c.
func (x Node) Shift(c float64) Node { return x.Add(x.scalar(c)) }

// Pow returns xᶜ.
func (x Node) Pow(c float64) Node { return x.Power(x.scalar(c)) }

// Square returns x².
func (x Node) Square() Node { return x.Mul(x) }

// Neg returns −x.
func (x Node) Neg() Node { return x.apply(op.Neg) }

// Abs returns |x|, whose derivative at zero is zero.
func (x Node) Abs() Node { return x.apply(op.Abs) }

// Sign returns −1, 0 or 1.
func (x Node) Sign() Node { return x.apply(op.Sign) }

// Sqrt returns √x.
func (x Node) Sqrt() Node { return x.apply(op.Sqrt) }

// Exp returns eˣ.
func (x Node) Exp() Node { return x.apply(op.Exp) }

// Expm1 returns eˣ − 1, accurately near zero.
func (x Node) Expm1() Node { return x.apply(op.Expm1) }

// Log returns the natural logarithm.
func (x Node) Log() Node { return x.apply(op.Log) }

// Log1p returns ln(1 + x), accurately near zero.
func (x Node) Log1p() Node { return x.apply(op.Log1p) }

// Sin returns the sine.
func (x Node) Sin() Node { return x.apply(op.Sin) }

// Cos returns the cosine.
func (x Node) Cos() Node { return x.apply(op.Cos) }

// Tan returns the tangent.
func (x Node) Tan() Node { return x.apply(op.Tan) }

// Atan returns the arctangent.
func (x Node) Atan() Node { return x.apply(op.Atan) }

// Erf returns the error function.
func (x Node) Erf() Node { return x.apply(op.Erf) }

// Less returns 1 where x < y, and 0 elsewhere.
func (x Node) Less(y Node) Node { return x.apply(op.Less, y) }

// LessEqual returns 1 where x ≤ y, and 0 elsewhere.
func (x Node) LessEqual(y Node) Node { return x.apply(op.LessEqual, y) }

// Greater returns 1 where x > y, and 0 elsewhere.
func (x Node) Greater(y Node) Node { return y.Less(x) }

// GreaterEqual returns 1 where x ≥ y, and 0 elsewhere.
func (x Node) GreaterEqual(y Node) Node { return y.LessEqual(x) }

// Equal returns 1 where x = y, and 0 elsewhere.
func (x Node) Equal(y Node) Node { return x.apply(op.Equal, y) }

// NotEqual returns 1 where x ≠ y, and 0 elsewhere.
func (x Node) NotEqual(y Node) Node { return x.apply(op.NotEqual, y) }

// Where returns x where cond is not zero, and y elsewhere.
func Where(cond, x, y Node) Node { return cond.apply(op.Where, x, y) }

// StopGradient returns x, as a constant to every derivative.
func (x Node) StopGradient() Node { return x.apply(op.StopGradient) }
