package optim

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/descent/descent/internal/numeric"
)

// A Spectrum holds the smallest and largest eigenvalues of a Hessian.
//
// At a stationary point, a negative Smallest indicates a saddle point or a maximum.
// Gradient descent is stable only at learning rates below 2/Largest.
type Spectrum struct{ Smallest, Largest float64 }

// Eigenvalues estimates the extreme eigenvalues of p's Hessian at w by the Lanczos
// method. It stops when 10 more Hessian-vector products change both estimates by at
// most 1e-6 of the Hessian's scale, or after 300. Both estimates lie within the true range.
func Eigenvalues(ctx context.Context, p Problem, w Vector) (Spectrum, error) {
	const maxProducts, checkInterval, tolerance = 300, 10, 1e-6
	if w.Len() == 0 {
		return Spectrum{}, errNoParameters
	}
	if err := w.checkAllocation("the Lanczos iteration", 3*w.Len()); err != nil {
		return Spectrum{}, err
	}
	h, err := hessianAt(p, w)
	if err != nil {
		return Spectrum{}, err
	}
	previous, current, next := w.Zeros(w.Len()), w.Zeros(w.Len()), w.Zeros(w.Len())
	fillRandomUnitVector(current)
	var diagonal, offDiagonal []float64
	var lastEstimate Spectrum
	for beta, scale := 0.0, 0.0; ; {
		if err := cmp.Or(ctx.Err(), h.MulVec(next, current)); err != nil {
			return Spectrum{}, err
		}
		next.AddScaled(-beta, previous)
		alpha := next.Dot(current)
		next.AddScaled(-alpha, current)
		beta = next.Norm()
		if !numeric.IsFinite(beta) {
			return Spectrum{}, errHessianNotFinite
		}
		diagonal, offDiagonal, scale = append(diagonal, alpha), append(offDiagonal, beta), max(scale, math.Abs(alpha), beta)

		isLastIteration := beta <= 10*w.machineEpsilon()*scale || len(diagonal) == maxProducts
		if isLastIteration || len(diagonal)%checkInterval == 0 {
			values := slices.Clone(diagonal)
			if !(gonum.Implementation{}).Dsterf(len(values), values, slices.Clone(offDiagonal)) {
				return Spectrum{}, errNoEigenvalues
			}
			estimate := Spectrum{values[0], values[len(values)-1]}
			if isLastIteration || max(lastEstimate.Smallest-estimate.Smallest, estimate.Largest-lastEstimate.Largest) <= tolerance*scale && len(diagonal) > checkInterval {
				return estimate, nil
			}
			lastEstimate = estimate
		}
		next.Affine(1/beta, next, 0)
		previous, current, next = current, next, previous
	}
}

// fillRandomUnitVector sets v to a pseudorandom unit vector, from a fixed seed.
func fillRandomUnitVector(v Vector) {
	rng := rand.New(rand.NewPCG(0, 0))
	for i := range v.Len() {
		v.SetAt(i, rng.NormFloat64())
	}
	v.Affine(1/v.Norm(), v, 0)
}
