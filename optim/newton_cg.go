package optim

import (
	"cmp"
	"math"

	"github.com/descent/descent/internal/numeric"
)

// A cgSolver runs conjugate gradients on Hessian-vector products.
// It starts from zero, so it finds the minimum-norm solution of a singular system.
type cgSolver struct {
	search        *lineSearch
	hessian       Hessian
	maxIterations int
}

// A cgState is the state of conjugate gradients on (H + damping·I)x = −b.
type cgState struct {
	hessian                         Hessian
	damping                         float64
	x, residual, direction, product Vector  // residual = (H + damping·I)x + b
	squaredResidual                 float64 // |residual|²
	curvature                       float64 // along direction; set by measureCurvature
	maxCurvature                    float64 // the largest absolute curvature so far
}

func (c *cgSolver) newState(x, b Vector, damping float64) *cgState {
	s := c.search.step
	cg := &cgState{
		hessian: c.hessian, damping: damping, x: x, squaredResidual: b.Dot(b),
		residual: s.Scratch(lineSearchScratchCount), direction: s.Scratch(lineSearchScratchCount + 1), product: s.Scratch(lineSearchScratchCount + 2),
	}
	cg.residual.Copy(b)
	cg.direction.Affine(-1, b, 0)
	x.Clear()
	return cg
}

// measureCurvature computes the product and the curvature along direction, and reports
// whether the curvature differs from zero by more than rounding error.
func (cg *cgState) measureCurvature() (hasCurvature bool, err error) {
	if err := cg.hessian.MulVec(cg.product, cg.direction); err != nil {
		return false, err
	}
	cg.product.AddScaled(cg.damping, cg.direction)
	cg.curvature = cg.direction.Dot(cg.product) / cg.direction.Dot(cg.direction)
	if !numeric.IsFinite(cg.curvature) {
		return false, errHessianNotFinite
	}
	cg.maxCurvature = max(cg.maxCurvature, math.Abs(cg.curvature))
	return math.Abs(cg.curvature) > 4*cg.x.machineEpsilon()*cg.maxCurvature, nil
}

// iterate completes one conjugate gradient iteration. measureCurvature must precede it.
func (cg *cgState) iterate() {
	alpha := cg.squaredResidual / cg.direction.Dot(cg.product)
	cg.x.AddScaled(alpha, cg.direction)
	cg.residual.AddScaled(alpha, cg.product)
	squaredResidual := cg.residual.Dot(cg.residual)
	cg.direction.Mix(squaredResidual/cg.squaredResidual, -1, cg.residual)
	cg.squaredResidual = squaredResidual
}

// roundingTolerance returns the squared residual below which the residual is rounding error.
func (cg *cgState) roundingTolerance() float64 {
	return cg.squaredResidual * math.Pow(8*cg.x.machineEpsilon(), 2)
}

func (c *cgSolver) solveUndamped(step Vector) error {
	cg := c.newState(step, c.search.step.Grad, 0)
	for i, tolerance := 0, cg.roundingTolerance(); i < c.maxIterations && cg.squaredResidual > tolerance; i++ {
		if hasCurvature, err := cg.measureCurvature(); err != nil || !hasCurvature {
			return err
		}
		cg.iterate()
	}
	return nil
}

// solveDamped is a truncated Newton solve. At iterations 2, 4, 8 and so on, it evaluates
// the problem at the current step. It stops if the loss has increased, or once the residual
// is below the error in the gradient that the quadratic model predicts. That error is zero
// for a quadratic loss, so the solve is then exact. For any other loss, it also stops at a
// residual of forcingTerm·|g|.
func (c *cgSolver) solveDamped(step Vector, damping float64) error {
	const forcingTerm = 0.02
	search, s := c.search, c.search.step
	cg := c.newState(step, s.Grad, damping)
	gradNorm := math.Sqrt(cg.squaredResidual)
	bestStep, bestLoss := s.Scratch(lineSearchScratchCount+3), math.Inf(1)
	for i, tolerance, nextCheck := 1, cg.roundingTolerance(), 2; i <= c.maxIterations && cg.squaredResidual > tolerance; i++ {
		hasCurvature, err := cg.measureCurvature()
		if err != nil {
			return err
		}
		if !hasCurvature || cg.curvature < 0 {
			if i == 1 { // The model is unbounded along −g, so scale the step by the absolute curvature.
				step.Affine(1/cmp.Or(-cg.curvature, math.Sqrt(cg.squaredResidual)), cg.direction, 0)
			}
			return nil
		}
		cg.iterate()
		if i < nextCheck {
			continue
		}
		nextCheck *= 2
		if err := search.evaluateAt(1); err != nil {
			return err
		}
		if search.loss > bestLoss+search.lossResolution() {
			step.Copy(bestStep)
			return nil
		}
		bestStep.Copy(step)
		bestLoss = search.loss

		modelError := cg.product
		modelError.Sub(search.grad, cg.residual)
		modelError.AddScaled(damping, step)
		errorNorm := modelError.Norm()
		if errorNorm > 1e4*step.machineEpsilon()*gradNorm {
			errorNorm = max(errorNorm, forcingTerm*gradNorm)
		}
		tolerance = max(tolerance, errorNorm*errorNorm) // A NaN ends the loop too.
	}
	return nil
}

// findNegativeCurvature uses the fact that conjugate gradients on a random right-hand side
// encounter a direction of negative curvature before they converge, if one exists.
func (c *cgSolver) findNegativeCurvature(step Vector) (float64, error) {
	const maxSearchIterations = 50
	fillRandomUnitVector(step)
	cg := c.newState(step, step, 0)
	for i, tolerance := 0, cg.roundingTolerance(); i < min(maxSearchIterations, c.maxIterations) && cg.squaredResidual > tolerance; i++ {
		if hasCurvature, err := cg.measureCurvature(); err != nil || !hasCurvature {
			return 0, err
		}
		if cg.curvature < 0 {
			step.Affine(1/cg.direction.Norm(), cg.direction, 0)
			return cg.curvature, nil
		}
		cg.iterate()
	}
	return 0, nil
}
