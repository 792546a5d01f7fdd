package optim

import (
	"errors"
	"fmt"
	"math"
)

// Newton is Newton's method, which steps to the minimum of the local quadratic
// model of the loss:
//
//	w ← w − H⁻¹g
//
// It minimizes a convex quadratic in one step, and takes the minimum-norm step if H
// is singular. Unless Plain is set, it never increases the loss: it runs a
// backtracking line search, adds the state scalar "damping" to the diagonal of H,
// and follows directions of negative curvature away from saddle points.
//
// It needs a large batch, and works best on a [Curvature].
type Newton struct {
	// Rate scales the step.
	Rate float64
	// Solver is "dense" to factorize H, or "cg" to run conjugate gradients on
	// Hessian-vector products. "auto" selects "dense" for up to 200 parameters.
	Solver string
	// MaxIterations limits the conjugate gradient iterations of each solve.
	MaxIterations int
	// Plain disables damping and the line search, so the method also converges to
	// saddle points and maxima.
	Plain bool
}

// NewNewton returns the damped method, with a rate of 1, the automatic choice of
// solver and at most 1000 iterations.
func NewNewton() *Newton { return &Newton{Rate: 1, Solver: "auto", MaxIterations: 1000} }

// maxAutoDenseLength is approximately the parameter count n above which n Hessian-vector
// products and an O(n³) factorization cost more than conjugate gradients.
const maxAutoDenseLength = 200

// largeBatchSize is the preferred batch size of methods that need low-noise gradients or curvature.
const largeBatchSize = 2000

// Describe implements [Method].
func (m *Newton) Describe() Description {
	return Description{
		Name: "newton", Summary: "Newton's method with damping and a line search", BatchSize: largeBatchSize, RateRange: [2]float64{0.1, 1.5},
		UsesLoss: true, EvaluatesOtherPoints: true, UsesLineSearch: true,
		Settings: []Setting{
			Rate(&m.Rate), Choice("solver", &m.Solver, "auto", "dense", "cg"),
			Integer("iterations", &m.MaxIterations, AtLeast(1)), Flag("plain", &m.Plain),
		},
	}
}

var (
	errHessianNotFinite = fmt.Errorf("%w: its Hessian contains NaN or Inf", ErrNotFinite)
	errNoEigenvalues    = errors.New("the Hessian's eigenvalues did not converge")
)

// A newtonSolver computes search directions from the gradient g and the Hessian H at one point.
type newtonSolver interface {
	// solveUndamped sets step to −H⁺g.
	solveUndamped(step Vector) error
	// solveDamped sets step to a descent direction that approximates −(H + damping·I)⁻¹g.
	solveDamped(step Vector, damping float64) error
	// findNegativeCurvature sets step to a unit vector of negative curvature and
	// returns that curvature. It returns 0 if it finds none.
	findNegativeCurvature(step Vector) (curvature float64, err error)
}

// Step implements [Method].
func (m *Newton) Step(s *Step) error {
	isDense := m.Solver == "dense" || m.Solver == "auto" && s.W.Len() <= maxAutoDenseLength
	if isDense {
		if err := checkHessianFits(s.W.Len(), denseMatrixCount); err != nil {
			return fmt.Errorf("%w; use solver=cg", err)
		}
	}
	search, err := s.newLineSearch()
	if err != nil {
		return err
	}
	h, err := hessianAt(s.Problem, s.W)
	if err != nil {
		return err
	}
	var solver newtonSolver = &cgSolver{search: search, hessian: h, maxIterations: m.MaxIterations}
	if isDense {
		solver, err = newDenseSolver(h, s.Grad)
		if err != nil {
			return err
		}
	}
	if !m.Plain {
		return takeDampedStep(search, solver)
	}
	if err := solver.solveUndamped(search.direction); err != nil {
		return err
	}
	s.W.AddScaled(s.Rate, search.direction)
	return nil
}

// takeDampedStep increases the damping until the line search succeeds, and adapts
// the damping for the next step to the accuracy of the quadratic model.
func takeDampedStep(search *lineSearch, solver newtonSolver) error {
	const maxAttempts, dampingDecrease = 8, 4
	s, damping := search.step, search.step.Scalar("damping")
	nextDamping := *damping
	for range maxAttempts {
		if err := solver.solveDamped(search.direction, nextDamping); err != nil {
			return err
		}
		slope := search.computeSlope(s.Grad)
		if -slope <= search.lossResolution() {
			break
		}
		t, err := search.backtrack(s.Rate, slope, 0)
		if err != nil {
			return err
		}
		// Adding the curvature along the direction to the damping halves the step.
		curvature := -slope / search.direction.Dot(search.direction)
		if t == 0 {
			nextDamping += curvature / minBacktrackRatio
			continue
		}
		if t < s.Rate {
			nextDamping += curvature * (s.Rate/t - 1)
		} else if predicted := slope * t * (1 - t/2); search.loss-s.Loss < 0.75*predicted {
			nextDamping /= dampingDecrease
		}
		*damping = nextDamping
		search.acceptPoint()
		return nil
	}
	return stepNearStationaryPoint(search, solver)
}

// stepNearStationaryPoint handles a point at which no damped step lowers the loss by more
// than rounding error. At a saddle point it follows negative curvature. At a minimum it
// accepts an undamped step that halves the gradient norm.
func stepNearStationaryPoint(search *lineSearch, solver newtonSolver) error {
	s := search.step
	curvature, err := solver.findNegativeCurvature(search.direction)
	if err != nil {
		return err
	}
	slope := search.computeSlope(s.Grad)
	if slope > 0 {
		search.direction.Affine(-1, search.direction, 0)
	}
	for t := s.Rate * max(1, s.W.Norm()); -curvature*t*t > search.lossResolution() && t > s.W.machineEpsilon(); t *= minBacktrackRatio {
		stepLength, err := search.backtrack(t, -math.Abs(slope), curvature)
		if err != nil {
			return err
		}
		if stepLength > 0 {
			search.acceptPoint()
			return nil
		}
	}

	if err := solver.solveDamped(search.direction, 0); err != nil {
		return err
	}
	if err := search.evaluateAt(s.Rate); err != nil {
		return err
	}
	if search.loss <= s.Loss+search.lossResolution() && search.grad.Norm() < s.Grad.Norm()/2 {
		search.acceptPoint()
	}
	return nil
}
