package optim

import (
	"math"

	"github.com/descent/descent/internal/numeric"
)

// A lineSearch looks for a lower loss at the points W + t·direction.
type lineSearch struct {
	step      *Step
	direction Vector
	// The most recent trial point. loss is +Inf if the loss or gradient there is not finite.
	point, grad Vector
	loss        float64
}

// lineSearchScratchCount is the number of scratch vectors that a lineSearch uses.
const lineSearchScratchCount = 3

// newLineSearch evaluates the problem at W and returns a search that starts there.
func (s *Step) newLineSearch() (*lineSearch, error) {
	if err := s.Evaluate(s.W); err != nil {
		return nil, err
	}
	return &lineSearch{step: s, direction: s.Scratch(0), point: s.Scratch(1), grad: s.Scratch(2)}, nil
}

func (l *lineSearch) evaluateAt(t float64) (err error) {
	l.point.Copy(l.step.W)
	l.point.AddScaled(t, l.direction)
	l.loss, err = l.step.evaluateCached(l.point, l.grad)
	if !numeric.IsFinite(l.loss) || !l.grad.IsFinite() {
		l.loss = math.Inf(1)
	}
	return err
}

// acceptPoint sets W to the most recent trial point.
func (l *lineSearch) acceptPoint() { l.step.W.Copy(l.point) }

func (l *lineSearch) computeSlope(grad Vector) float64 { return grad.Dot(l.direction) }

// lossResolution returns the smallest change in the loss that exceeds rounding error.
func (l *lineSearch) lossResolution() float64 {
	return 8 * l.point.machineEpsilon() * math.Abs(l.step.Loss)
}

const (
	// armijoC1 is the fraction of the predicted decrease that the Armijo condition requires.
	armijoC1 = 1e-4
	// minBacktrackRatio bounds the step lengths that backtrack tries, relative to its initial one.
	minBacktrackRatio = 1e-3
)

// backtrack reduces the step length from initial until the Armijo condition holds for
// the quadratic model with the given slope and curvature. It returns that step length, or 0.
func (l *lineSearch) backtrack(initial, slope, curvature float64) (float64, error) {
	for t := initial; t > minBacktrackRatio*initial; {
		if err := l.evaluateAt(t); err != nil {
			return 0, err
		}
		lossChange := l.loss - l.step.Loss
		if lossChange <= armijoC1*t*(slope+t*curvature/2) {
			return t, nil
		}
		// Quadratic interpolation, safeguarded to between 0.2t and 0.5t.
		t *= min(max(-slope*t/(2*(lossChange-slope*t)), 0.2), 0.5)
	}
	return 0, nil
}

// A lineSample is the loss and the directional derivative at step length t.
type lineSample struct{ t, loss, slope float64 }

// searchStrongWolfe looks for a step length, starting at t, that satisfies the strong
// Wolfe conditions (Nocedal and Wright, Numerical Optimization, section 3.5), and falls
// back to any that lowers the loss. It reports whether the most recent trial point is such a step.
func (l *lineSearch) searchStrongWolfe(t float64) (found bool, err error) {
	const wolfeC2, maxTrials, expansionFactor = 0.9, 50, 4
	start := lineSample{0, l.step.Loss, l.computeSlope(l.step.Grad)}
	low, high := start, lineSample{t: math.Inf(1)} // The best step so far, and the other end of the bracket.
	for range maxTrials {
		if err := l.evaluateAt(t); err != nil {
			return false, err
		}
		trial := lineSample{t, l.loss, l.computeSlope(l.grad)}
		// Near a minimum, differences in the loss are rounding error, but the slope is still accurate.
		if tolerance := l.lossResolution(); trial.loss > min(start.loss+armijoC1*t*start.slope, low.loss)+tolerance {
			high = trial
		} else {
			if math.Abs(trial.slope) <= -wolfeC2*start.slope {
				return true, nil
			}
			if trial.slope*(high.t-t) >= 0 {
				high = low
			}
			low = trial
		}
		t *= expansionFactor
		if numeric.IsFinite(high.t) {
			t = interpolateCubic(low, high)
		}
		if numeric.IsFinite(high.t) && math.Abs(high.t-low.t)*-start.slope <= l.lossResolution() {
			break
		}
	}
	if low.loss >= start.loss {
		return false, nil
	}
	return true, l.evaluateAt(low.t)
}

// interpolateCubic returns the minimizer of the cubic through a and b, safeguarded away
// from both. If there is none, as when b is not finite, it returns a.t + (b.t − a.t)/4.
func interpolateCubic(a, b lineSample) float64 {
	width := b.t - a.t
	d1 := a.slope + b.slope - 3*(b.loss-a.loss)/width
	d2 := math.Copysign(math.Sqrt(d1*d1-a.slope*b.slope), width)
	fraction := 1 - (b.slope+d2-d1)/(b.slope-a.slope+2*d2)
	if !numeric.IsFinite(fraction) {
		fraction = 0.25
	}
	return a.t + width*min(max(fraction, 0.05), 0.9)
}
