package optim

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/descent/descent/internal/memory"
)

const (
	// denseMatrixCount is the number of n×n matrices that the dense solver allocates.
	denseMatrixCount = 5
	// maxDenseLength keeps the number of a Hessian's elements within an int32.
	maxDenseLength = 46340
)

func checkHessianFits(n, matrixCount int) error {
	description := fmt.Sprintf("the dense Hessian of %d parameters", n)
	if err := memory.Check(description, 8*float64(matrixCount)*float64(n)*float64(n)); err != nil || n <= maxDenseLength {
		return err
	}
	return fmt.Errorf("%s exceeds the limit of %d parameters", description, maxDenseLength)
}

// A denseSolver uses a Cholesky factorization if H is positive definite and well
// conditioned. It computes the eigendecomposition, which costs ten times more, only on demand.
type denseSolver struct {
	hessian   *mat.SymDense
	grad      *mat.VecDense
	precision float64 // the rounding error of the Hessian's elements, relative to the largest

	choleskySolution *mat.VecDense
	hasTriedCholesky bool

	eigenvalues  []float64 // ascending; values within rounding error of zero are set to zero
	eigenvectors mat.Dense
}

func newDenseSolver(h Hessian, grad Vector) (*denseSolver, error) {
	n := grad.Len()
	elements, err := computeSymmetricHessian(h, grad)
	if err != nil {
		return nil, err
	}
	d := &denseSolver{hessian: mat.NewSymDense(n, elements), grad: mat.NewVecDense(n, nil), precision: 4 * float64(n) * grad.machineEpsilon()}
	for i := range n {
		d.grad.SetVec(i, grad.At(i))
	}
	d.solveCholesky()
	return d, nil
}

// solveCholesky sets choleskySolution to H⁻¹g if the factorization succeeds. It first scales
// H to a unit diagonal, so that differences in parameter scale do not inflate the condition number.
func (d *denseSolver) solveCholesky() {
	n := d.grad.Len()
	scale, scaled := mat.NewVecDense(n, nil), mat.NewSymDense(n, nil)
	for i := range n {
		if d.hessian.At(i, i) <= 0 {
			return
		}
		scale.SetVec(i, 1/math.Sqrt(d.hessian.At(i, i)))
		for j := range i + 1 {
			scaled.SetSym(j, i, d.hessian.At(i, j)*scale.AtVec(i)*scale.AtVec(j))
		}
	}
	var factor mat.Cholesky
	var x mat.VecDense
	x.MulElemVec(scale, d.grad)
	if factor.Factorize(scaled) && factor.Cond()*d.precision < 1 && factor.SolveVecTo(&x, &x) == nil {
		x.MulElemVec(&x, scale)
		d.choleskySolution = &x
	}
}

func (d *denseSolver) computeEigendecomposition() error {
	if d.eigenvalues != nil {
		return nil
	}
	var e mat.EigenSym
	if !e.Factorize(d.hessian, true) {
		return errNoEigenvalues
	}
	d.eigenvalues = e.Values(nil)
	e.VectorsTo(&d.eigenvectors)
	zeroThreshold := d.precision * floats.Norm(d.eigenvalues, math.Inf(1))
	for i, eigenvalue := range d.eigenvalues {
		if math.Abs(eigenvalue) <= zeroThreshold {
			d.eigenvalues[i] = 0
		}
	}
	return nil
}

// solve sets step to −H⁻¹g if useCholesky is set and the Cholesky solution exists. Otherwise it
// sets step to −Σ coefficient(λᵢ, qᵢ·g)·qᵢ over the eigenvalues λᵢ and eigenvectors qᵢ of H.
func (d *denseSolver) solve(step Vector, useCholesky bool, coefficient func(eigenvalue, slope float64) float64) error {
	x := d.choleskySolution
	if x == nil || !useCholesky {
		if err := d.computeEigendecomposition(); err != nil {
			return err
		}
		var coefficients mat.VecDense
		coefficients.MulVec(d.eigenvectors.T(), d.grad)
		for i, eigenvalue := range d.eigenvalues {
			coefficients.SetVec(i, coefficient(eigenvalue, coefficients.AtVec(i)))
		}
		x = new(mat.VecDense)
		x.MulVec(&d.eigenvectors, &coefficients)
	}
	for i := range step.Len() {
		step.SetAt(i, -x.AtVec(i))
	}
	return nil
}

func (d *denseSolver) solveUndamped(step Vector) error {
	return d.solve(step, true, func(eigenvalue, slope float64) float64 {
		if eigenvalue == 0 {
			return 0
		}
		return slope / eigenvalue
	})
}

// solveDamped uses the absolute values of the eigenvalues, so that steps lead away from saddle points.
// It applies damping only if H is not positive definite, or a line search at this point has failed.
func (d *denseSolver) solveDamped(step Vector, damping float64) error {
	gradNorm := d.grad.Norm(2)
	useCholesky := !d.hasTriedCholesky || damping == 0
	d.hasTriedCholesky = true
	return d.solve(step, useCholesky, func(eigenvalue, slope float64) float64 {
		switch {
		case eigenvalue == 0 && math.Abs(slope) <= math.Sqrt(d.precision)*gradNorm:
			return 0
		case eigenvalue == 0 && damping == 0:
			return slope / gradNorm // The model is linear in this direction, so use a normalized gradient step.
		}
		return slope / (math.Abs(eigenvalue) + damping)
	})
}

func (d *denseSolver) findNegativeCurvature(step Vector) (float64, error) {
	if d.choleskySolution != nil {
		return 0, nil
	}
	if err := d.computeEigendecomposition(); err != nil {
		return 0, err
	}
	for i := range step.Len() {
		step.SetAt(i, d.eigenvectors.At(i, 0))
	}
	return min(d.eigenvalues[0], 0), nil
}
