package optim

import (
	"math"

	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
)

var kernels32, kernels64 = kernel.Float32, kernel.Float64

// Clear sets v ← 0.
func (v Vector) Clear() {
	clear(v.data32)
	clear(v.data64)
}

// Copy sets v ← x.
func (v Vector) Copy(x Vector) {
	if v.matchFloat32(x, x) {
		copy(v.data32, x.data32)
	} else {
		copy(v.data64, x.data64)
	}
}

// Affine sets v ← a·x + b.
func (v Vector) Affine(a float64, x Vector, b float64) {
	if v.matchFloat32(x, x) {
		kernels32.Affine(v.data32, x.data32, float32(a), float32(b))
	} else {
		kernels64.Affine(v.data64, x.data64, a, b)
	}
}

// AddScaled sets v ← v + a·x.
func (v Vector) AddScaled(a float64, x Vector) {
	if v.matchFloat32(x, x) {
		kernels32.AddScaled(v.data32, x.data32, float32(a))
	} else {
		kernels64.AddScaled(v.data64, x.data64, a)
	}
}

// Mix sets v ← a·v + b·x. It flushes denormal results to zero, because
// arithmetic on denormal state is several times slower.
func (v Vector) Mix(a, b float64, x Vector) {
	if v.matchFloat32(x, x) {
		kernels32.Axpby(v.data32, x.data32, float32(a), float32(b))
	} else {
		kernels64.Axpby(v.data64, x.data64, a, b)
	}
}

// MixSquare sets v ← a·v + b·x², and flushes denormals like Mix.
func (v Vector) MixSquare(a, b float64, x Vector) {
	if v.matchFloat32(x, x) {
		kernels32.AxpbySquare(v.data32, x.data32, float32(a), float32(b))
	} else {
		kernels64.AxpbySquare(v.data64, x.data64, a, b)
	}
}

// AddDivSqrt sets v ← v + a·x / (b·√y + eps).
func (v Vector) AddDivSqrt(a float64, x Vector, b float64, y Vector, eps float64) {
	if v.matchFloat32(x, y) {
		kernels32.AddDivSqrt(v.data32, x.data32, y.data32, float32(a), float32(b), float32(eps))
	} else {
		kernels64.AddDivSqrt(v.data64, x.data64, y.data64, a, b, eps)
	}
}

// Add sets v ← x + y.
func (v Vector) Add(x, y Vector) { v.applyBinary(kernels32.Add, kernels64.Add, x, y) }

// Sub sets v ← x − y.
func (v Vector) Sub(x, y Vector) { v.applyBinary(kernels32.Sub, kernels64.Sub, x, y) }

// Mul sets v ← x·y, element by element.
func (v Vector) Mul(x, y Vector) { v.applyBinary(kernels32.Mul, kernels64.Mul, x, y) }

// Div sets v ← x/y.
func (v Vector) Div(x, y Vector) { v.applyBinary(kernels32.Div, kernels64.Div, x, y) }

// Max sets v ← max(x, y).
func (v Vector) Max(x, y Vector) { v.applyBinary(kernels32.Max, kernels64.Max, x, y) }

// Clamp sets v ← min(max(x, low), high).
func (v Vector) Clamp(x Vector, low, high float64) {
	if v.matchFloat32(x, x) {
		kernels32.Clamp(v.data32, x.data32, float32(low), float32(high))
	} else {
		kernels64.Clamp(v.data64, x.data64, low, high)
	}
}

// Sqrt sets v ← √x.
func (v Vector) Sqrt(x Vector) { v.applyUnary(kernels32.Sqrt, kernels64.Sqrt, x) }

// Abs sets v ← |x|.
func (v Vector) Abs(x Vector) { v.applyUnary(kernels32.Abs, kernels64.Abs, x) }

// Sign sets v to −1, 0 or 1, as x is negative, zero or positive.
func (v Vector) Sign(x Vector) { v.applyUnary(kernels32.Sign, kernels64.Sign, x) }

func (v Vector) applyUnary(f32 func(dst, x []float32), f64 func(dst, x []float64), x Vector) {
	if v.matchFloat32(x, x) {
		f32(v.data32, x.data32)
	} else {
		f64(v.data64, x.data64)
	}
}

func (v Vector) applyBinary(f32 func(dst, x, y []float32), f64 func(dst, x, y []float64), x, y Vector) {
	if v.matchFloat32(x, y) {
		f32(v.data32, x.data32, y.data32)
	} else {
		f64(v.data64, x.data64, y.data64)
	}
}

// Dot returns Σ vᵢxᵢ.
func (v Vector) Dot(x Vector) float64 {
	if v.matchFloat32(x, x) {
		return dot(kernels32, v.data32, x.data32)
	}
	return dot(kernels64, v.data64, x.data64)
}

// dot accumulates the products of chunks in float64, which bounds the rounding error for long float32 vectors.
func dot[T kernel.Float](k *kernel.DispatchTable[T], x, y []T) (sum float64) {
	for i := 0; i < len(x); i += chunkLength {
		sum += float64(k.Dot(x[i:min(i+chunkLength, len(x))], y[i:]))
	}
	return sum
}

// Norm returns the Euclidean norm of v.
func (v Vector) Norm() float64 {
	if sumOfSquares := v.Dot(v); isSquareAccurate(sumOfSquares) {
		return math.Sqrt(sumOfSquares)
	}
	return v.accumulateHypot(0)
}

// isSquareAccurate is false if a sum of squares may have overflowed or underflowed,
// which can happen although the norm is representable.
func isSquareAccurate(sumOfSquares float64) bool {
	return sumOfSquares > 1e-30 && !math.IsInf(sumOfSquares, 1)
}

// accumulateHypot returns √(norm² + Σ vᵢ²).
func (v Vector) accumulateHypot(norm float64) float64 {
	for i := range v.Len() {
		norm = math.Hypot(norm, v.At(i))
	}
	return norm
}

// IsFinite reports whether v contains no NaN or Inf.
func (v Vector) IsFinite() bool { return numeric.IsFinite(v.Dot(v)) || numeric.IsFinite(v.Norm()) }
