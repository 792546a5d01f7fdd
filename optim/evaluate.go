package optim

import (
	"fmt"

	"github.com/descent/descent/internal/numeric"
)

// Evaluate sets Loss and Grad to their values at point, which is usually W. A loss
// or gradient that is not finite gives an error that wraps [ErrNotFinite].
func (s *Step) Evaluate(point Vector) (err error) {
	s.tables = nil
	s.Loss, err = s.evaluateCached(point, s.Grad)
	if err != nil {
		return err
	}
	return s.checkEvaluation()
}

// checkEvaluation checks the loss and the gradient, and applies any clipping.
func (s *Step) checkEvaluation() error {
	_, isTensorStep := s.Problem.(*tensorProblem)
	switch {
	case !numeric.IsFinite(s.Loss):
		return fmt.Errorf("%w (%v)", ErrNotFinite, s.Loss)
	case s.clipNorm > 0:
		return s.clipGradient()
	case isTensorStep:
		return nil // The parent step has checked the whole gradient.
	}
	return s.checkGradient()
}

// An evaluationCache holds the most recent evaluation of the problem.
type evaluationCache struct {
	point, grad Vector
	loss        float64
	isValid     bool
}

// evaluateCached returns the cached evaluation if it is at point, and otherwise calls Problem.Eval.
func (s *Step) evaluateCached(point, grad Vector) (loss float64, err error) {
	cache := &s.cache
	if cache.isValid && cache.point.equal(point) {
		grad.Copy(cache.grad)
		return cache.loss, nil
	}
	loss, err = s.Problem.Eval(point, grad)
	if err == nil && (s.cachesEvaluations || isDeterministic(s.Problem)) {
		if cache.point.Len() == 0 {
			cache.point, cache.grad = s.allocateVector(point.Len()), s.allocateVector(point.Len())
		}
		cache.point.Copy(point)
		cache.grad.Copy(grad)
		cache.loss, cache.isValid = loss, true
	}
	return loss, err
}
