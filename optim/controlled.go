package optim

import (
	"fmt"
	"math"
	"slices"

	"github.com/descent/descent/internal/numeric"
)

// Controlled adds gradient clipping, weight decay and weight averaging to a
// method. A zero value disables each. Line-search methods support only averaging.
// When one Controlled wraps another, the smaller Clip applies and the weight decays add up.
type Controlled struct {
	Method Method
	// Clip is the maximum Euclidean norm of the gradient. A gradient with a larger
	// norm is scaled down to it.
	Clip float64
	// WeightDecay is the decoupled weight decay λ: each step multiplies the weights
	// by 1 − ηλ, as AdamW does. In a spec, "weight_decay" refers to the method's
	// own setting if it has one.
	WeightDecay float64
	// Average is the decay of an exponential moving average of the method's iterates.
	// The point holds the average, which is evaluated and saved; the iterate is kept as state.
	Average float64
}

// Describe implements [Method].
func (c *Controlled) Describe() Description {
	var d Description
	if c.Method != nil {
		d = c.Method.Describe()
	}
	decay := newWeightDecaySetting(&c.WeightDecay)
	if _, isTaken := d.findSetting(decay.Name()); isTaken {
		decay.names = []string{"outer_weight_decay"}
	}
	d.Settings = slices.Concat(d.Settings, []Setting{Number("clip", &c.Clip, AtLeast(0)), decay, Number("average", &c.Average, Decay())})
	d.EvaluatesOtherPoints = d.EvaluatesOtherPoints || c.Average > 0
	return d
}

func (c *Controlled) validate() error {
	if err := Validate(c.Method); err != nil {
		return err
	}
	if d := c.Method.Describe(); d.UsesLineSearch && (c.Clip > 0 || c.WeightDecay > 0) {
		return fmt.Errorf("%s uses a line search, so it supports neither clip nor weight_decay; use an L2 penalty instead", d.Name)
	}
	for inner, ok := c.Method.(*Controlled); ok; inner, ok = inner.Method.(*Controlled) {
		if c.Average > 0 && inner.Average > 0 {
			return fmt.Errorf("average is set twice, to %v and %v", c.Average, inner.Average)
		}
	}
	return nil
}

// iterateName names the state vector that holds the method's iterate during averaging.
const iterateName = "latest"

// Step implements [Method].
func (c *Controlled) Step(s *Step) error {
	average := s.W
	defer func() { s.W, s.clipNorm, s.weightDecay = average, 0, 0 }()
	if c.Average > 0 {
		_, exists := s.vectors[s.prefix+iterateName]
		s.W = s.Vector(iterateName)
		if !exists || s.T == 1 {
			s.W.Copy(average)
		}
	}
	if c.Clip > 0 && (s.clipNorm == 0 || c.Clip < s.clipNorm) {
		s.clipNorm = c.Clip
	}
	s.weightDecay += c.WeightDecay
	err := c.Method.Step(s)
	if err == nil {
		s.applyWeightDecay() // Decay is still pending if the method did not call Apply.
	}
	if err == nil && c.Average > 0 {
		// The bias correction makes the weights of the iterates so far sum to 1.
		newWeight := (1 - c.Average) / (1 - math.Pow(c.Average, float64(s.T)))
		average.Mix(1-newWeight, newWeight, s.W)
	}
	return err
}

// applyWeightDecay applies the weight decay of this step, if it is still pending.
func (s *Step) applyWeightDecay() {
	if s.weightDecay > 0 {
		s.W.Mix(1-s.Rate*s.weightDecay, 0, s.W)
		s.weightDecay = 0
	}
}

func (s *Step) clipGradient() error {
	norm := s.computeGradientNorm()
	if !numeric.IsFinite(norm) {
		return errGradientNotFinite
	}
	if norm <= s.clipNorm {
		return nil
	}
	scaleVector := func(v Vector) { v.Affine(s.clipNorm/norm, v, 0) }
	start := 0
	for i := range s.tables {
		g := &s.tables[i]
		scaleVector(s.Grad.Slice(start, g.Offset))
		scaleVector(g.values)
		start = g.getEnd()
	}
	scaleVector(s.Grad.Slice(start, s.Grad.Len()))
	return nil
}
