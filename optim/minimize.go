package optim

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// Limits holds the stopping criteria of [Minimize].
type Limits struct {
	// GradientThreshold is the Euclidean norm of the gradient at or below which the
	// result is Converged.
	GradientThreshold float64
	// LossChangeThreshold bounds the relative change in the loss. After 10
	// consecutive steps within it, the result is Stalled.
	LossChangeThreshold float64
	// MaxSteps is the number of steps after which the result is StepLimit.
	MaxSteps int
	// RecordPath records every iterate in [Result.Path].
	RecordPath bool
}

// DefaultLimits returns a GradientThreshold of 1e-8, a LossChangeThreshold of 1e-14
// and a MaxSteps of 10,000.
func DefaultLimits() Limits {
	return Limits{GradientThreshold: 1e-8, LossChangeThreshold: 1e-14, MaxSteps: 10_000}
}

// A Reason is the termination status of [Minimize].
type Reason string

// The termination statuses. Minimize also returns an error with Diverged and Failed.
const (
	Converged Reason = "converged"
	Stalled   Reason = "stalled"
	StepLimit Reason = "out of steps"
	Diverged  Reason = "diverged"
	Failed    Reason = "failed"
)

// A Result is the outcome of [Minimize].
type Result struct {
	Point
	Reason Reason
	Steps  int
	// Evaluations counts evaluations of the loss and gradient. HessianProducts counts
	// Hessian-vector products; a dense Hessian counts as one per parameter.
	Evaluations, Hessians, HessianProducts int
	// Path lists the iterates from the start to Point, if [Limits.RecordPath] is set.
	Path []Point
}

// A Point is an iterate of a method.
type Point struct {
	W              Vector
	Loss, GradNorm float64
	// Scalars is the method's scalar state at this iterate, such as Eve's "d".
	Scalars map[string]float64
}

// Minimize runs method from a copy of start until one of the limits is reached. p must
// be the same function at every step. Even with an error, the result holds the last
// iterate whose loss and gradient were finite.
//
// When the gradient norm reaches its threshold, Minimize takes one more step, and
// continues if that step lowers the loss, so that a method can leave a saddle point.
func Minimize(ctx context.Context, method Method, p Problem, start Vector, limits Limits) (Result, error) {
	r := Result{Reason: Failed}
	if p == nil || !(limits.GradientThreshold >= 0 && limits.LossChangeThreshold >= 0 && limits.MaxSteps > 0) {
		return r, fmt.Errorf("minimize expects a non-nil problem, MaxSteps of at least 1 and non-negative thresholds, got the limits %+v", limits)
	}
	w, counter := start.Clone(), &countingProblem{p, &r}
	o, err := New(method, w)
	if err != nil {
		return r, err
	}
	current, err := o.evaluatePoint(counter)
	for stallStepCount := 0; err == nil; {
		r.Point = current
		if limits.RecordPath {
			r.Path = append(r.Path, current)
		}
		isStationary := r.GradNorm <= limits.GradientThreshold
		r.Steps = o.Steps()
		switch {
		case !isStationary && stallStepCount >= stallStepLimit:
			r.Reason = Stalled
			return r, nil
		case !isStationary && r.Steps >= limits.MaxSteps:
			r.Reason = StepLimit
			return r, nil
		}
		err = ctx.Err()
		if err != nil {
			break
		}
		_, err = o.Step(counter)
		if err == nil {
			current, err = o.evaluatePoint(counter)
		}
		hasLeftSaddle := err == nil && current.Loss < r.Loss-math.Sqrt(w.machineEpsilon())*max(1, math.Abs(r.Loss))
		if isStationary && (!hasLeftSaddle || r.Steps >= limits.MaxSteps) {
			r.Reason = Converged
			return r, nil
		}
		switch {
		case current.W.equal(r.W):
			stallStepCount += stallStepLimit / 2 // Allow one more step, because the state may have changed.
		case math.Abs(current.Loss-r.Loss) <= limits.LossChangeThreshold*math.Abs(r.Loss):
			stallStepCount++
		default:
			stallStepCount = 0
		}
	}
	if errors.Is(err, ErrNotFinite) {
		r.Reason = Diverged
	}
	return r, fmt.Errorf("after %d steps: %w", r.Steps, err)
}

// stallStepLimit is the number of consecutive steps without progress that gives Stalled.
const stallStepLimit = 10

// evaluatePoint returns the current iterate. The next step reuses the cached evaluation.
func (o *Optimizer) evaluatePoint(p Problem) (Point, error) {
	s := &o.step
	s.Problem = p
	if err := s.Evaluate(s.W); err != nil {
		return Point{}, err
	}
	return Point{s.W.Clone(), s.Loss, s.Grad.Norm(), s.copyScalars()}, nil
}

// A countingProblem is a deterministic problem that counts its calls in a Result.
type countingProblem struct {
	problem Problem
	result  *Result
}

func (*countingProblem) IsDeterministic() bool { return true }

func (c *countingProblem) Tensors() []Tensor { return getLayout(c.problem) }

func (c *countingProblem) Eval(w, grad Vector) (float64, error) {
	c.result.Evaluations++
	return c.problem.Eval(w, grad)
}

func (c *countingProblem) HasSparseGradient() bool { return hasSparseGradient(c.problem) }

func (c *countingProblem) EvalSparse(w, grad Vector) (float64, []RowGradient, error) {
	c.result.Evaluations++
	return c.problem.(SparseProblem).EvalSparse(w, grad)
}

func (c *countingProblem) HessianAt(w Vector) (Hessian, error) {
	c.result.Hessians++
	p := c.problem
	if _, exact := p.(Curvature); !exact {
		p = struct{ Problem }{c} // Finite differences count as evaluations.
	}
	h, err := hessianAt(p, w)
	return countingHessian{h, w, c.result}, err
}

type countingHessian struct {
	hessian Hessian
	w       Vector
	result  *Result
}

func (c countingHessian) MulVec(hv, v Vector) error {
	c.result.HessianProducts++
	return c.hessian.MulVec(hv, v)
}

func (c countingHessian) Dense() (Vector, error) {
	c.result.HessianProducts += c.w.Len()
	return computeHessianElements(c.hessian, c.w)
}
