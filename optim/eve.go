package optim

import (
	"fmt"
	"math"
)

// Eve (Koushik and Hayashi, arXiv 1611.01505, 2016) is [Adam] with feedback from
// the loss. Its factor d, kept as the scalar state "d", shortens steps while the
// loss fluctuates and lengthens them on a plateau. With f the loss minus
// Floor, the first step sets F = f and d = 1, and each later one
//
//	c = clip(f/F, 1+k, 1+K)            if f > F
//	    clip(f/F, 1/(1+K), 1/(1+k))    otherwise
//	F ← cF
//	d ← β₃d + (1−β₃)(max(c, 1/c) − 1)
//	w ← w − ηm̂/(d√v̂ + ε)
//
// This follows the authors' code; the paper's first printing reverses the comparison.
type Eve struct {
	Adam
	Beta3                          float64
	LowerThreshold, UpperThreshold float64 // k and K
	Floor                          float64 // a lower bound on the loss
}

// NewEve returns the method with Adam's defaults, β₃ = 0.999, k = 0.1, K = 10
// and a floor of 0. The usual rate is 0.001.
func NewEve(rate float64) *Eve {
	return &Eve{Adam: *NewAdam(rate), Beta3: 0.999, LowerThreshold: 0.1, UpperThreshold: 10}
}

// Describe implements [Method].
func (e *Eve) Describe() Description {
	return Description{
		Name: "eve", Summary: "Adam with a learning rate scaled by the relative change in the loss", UsesLoss: true,
		Settings: append(e.Adam.Describe().Settings, Number("beta3", &e.Beta3, Decay()),
			Number("k", &e.LowerThreshold, Positive()), Number("K", &e.UpperThreshold, AtLeast(e.LowerThreshold)), newFloorSetting(&e.Floor)),
	}
}

// Step implements [Method].
func (e *Eve) Step(s *Step) error {
	f, err := evaluateAboveFloor(s, e, e.Floor)
	if err != nil {
		return err
	}
	d, smoothedLoss := s.Scalar("d"), s.Scalar("F")
	if s.T == 1 {
		*d, *smoothedLoss = 1, f
	} else {
		ratio := 1 + e.LowerThreshold // max(c, 1/c)
		if f != *smoothedLoss {
			ratio = min(max(f / *smoothedLoss, *smoothedLoss/f, ratio), 1+e.UpperThreshold)
		}
		switch {
		case *smoothedLoss < negligibleLoss:
			*smoothedLoss = f // The multiplicative update cannot increase F from zero.
		case f > *smoothedLoss:
			*smoothedLoss *= ratio
		default:
			*smoothedLoss /= ratio
		}
		*d = e.Beta3**d + (1-e.Beta3)*(ratio-1)
	}
	s.Apply(e, "m", "v")
	return nil
}

// negligibleLoss is the threshold below which Eve treats F as zero. It is far above the denormal range.
const negligibleLoss = 1e-250

// Update implements [Rule].
func (e *Eve) Update(c *Chunk) {
	e.applyFusedUpdate(c, c.Rate, c.Scalar("d"))
}

// Eve2018 is the rule in version 3 of [Eve]'s paper. With f the loss minus Floor,
// the first step sets d = 1, and each later one
//
//	r = clip(|f − f_prev| / min(f, f_prev), 1/c, c)
//	d ← β₃d + (1−β₃)r
//	w ← w − (η/d)·m̂/(√v̂ + ε)
type Eve2018 struct {
	Adam
	Beta3 float64
	Clip  float64 // c
	Floor float64 // a lower bound on the loss
}

// NewEve2018 returns the method with Adam's defaults, β₃ = 0.999, c = 10 and
// a floor of 0. The usual rate is 0.001.
func NewEve2018(rate float64) *Eve2018 { return &Eve2018{Adam: *NewAdam(rate), Beta3: 0.999, Clip: 10} }

// Describe implements [Method].
func (e *Eve2018) Describe() Description {
	return Description{
		Name: "eve2018", Summary: "Eve with the update rule of the 2018 revision of its paper", UsesLoss: true,
		Settings: append(e.Adam.Describe().Settings,
			Number("beta3", &e.Beta3, Decay()), Number("c", &e.Clip, AtLeast(1)), newFloorSetting(&e.Floor)),
	}
}

// Step implements [Method].
func (e *Eve2018) Step(s *Step) error {
	f, err := evaluateAboveFloor(s, e, e.Floor)
	if err != nil {
		return err
	}
	d, previous := s.Scalar("d"), s.Scalar("f")
	if s.T == 1 {
		*d = 1
	} else {
		r := 1 / e.Clip
		if f != *previous {
			r = min(max(math.Abs(f-*previous)/min(f, *previous), r), e.Clip)
		}
		*d = e.Beta3**d + (1-e.Beta3)*r
	}
	*previous = f
	s.Apply(e, "m", "v")
	return nil
}

// Update implements [Rule].
func (e *Eve2018) Update(c *Chunk) {
	e.applyFusedUpdate(c, c.Rate/c.Scalar("d"), 1)
}

func newFloorSetting(p *float64) Setting { return Number("floor", p, AtLeast(math.Inf(-1))) }

// evaluateAboveFloor evaluates the problem and returns the loss minus floor, which is never −0.
func evaluateAboveFloor(s *Step, method Method, floor float64) (float64, error) {
	if err := s.Evaluate(s.W); err != nil {
		return 0, err
	}
	return math.Abs(s.Loss - floor), checkFloor(method, s.Loss)
}

// checkFloor returns an error if method has a floor setting above loss.
func checkFloor(method Method, loss float64) error {
	floor := math.Inf(-1)
	switch e := method.(type) {
	case *Eve:
		floor = e.Floor
	case *Eve2018:
		floor = e.Floor
	}
	if loss < floor {
		return fmt.Errorf("the loss, %g, is below Eve's floor setting, %g; set floor to a lower bound on the loss", loss, floor)
	}
	return nil
}
