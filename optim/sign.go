package optim

// This file has the methods whose updates depend on signs instead of magnitudes.

// Rprop (Riedmiller and Braun, 1993) keeps a step size for each weight, initially η.
// The step size increases while the weight's gradient keeps its sign. When the sign
// changes, the step size decreases and that weight's update is skipped. It is sensitive
// to gradient noise, so it needs a large batch.
//
// As in PyTorch, only the first step reads η, so a schedule has no later effect.
type Rprop struct {
	Rate                           float64
	DecreaseFactor, IncreaseFactor float64
	MinStep, MaxStep               float64
}

// NewRprop returns the method with factors of 0.5 and 1.2, and steps from 1e-6
// to 50. The usual rate is 0.01.
func NewRprop(rate float64) *Rprop { return &Rprop{rate, 0.5, 1.2, 1e-6, 50} }

// Describe implements [Method].
func (r *Rprop) Describe() Description {
	return Description{
		Name: "rprop", Summary: "per-weight step sizes adapted to sign changes of the gradient", BatchSize: largeBatchSize, RateRange: [2]float64{1e-4, 0.1},
		Settings: []Setting{
			Rate(&r.Rate), Number("shrink", &r.DecreaseFactor, Range{Max: 1, OpenMin: true}), Number("grow", &r.IncreaseFactor, AtLeast(1)),
			Number("min_step", &r.MinStep, Positive()), Number("max_step", &r.MaxStep, AtLeast(r.MinStep)),
		},
	}
}

// Step implements [Method].
func (r *Rprop) Step(s *Step) error { return s.Descend(r, "step", "sign") }

// Update implements [Rule].
func (r *Rprop) Update(c *Chunk) {
	stepSize, signProduct, sign, x := c.State[0], c.State[1], c.Scratch[0], c.Scratch[1]
	if c.T == 1 {
		stepSize.Affine(0, stepSize, c.Rate)
	}
	sign.Sign(c.Grad)
	signProduct.Mul(signProduct, sign)
	// This quadratic maps a signProduct of −1, 0 and 1 to DecreaseFactor, 1 and IncreaseFactor.
	x.Affine((r.IncreaseFactor+r.DecreaseFactor)/2-1, signProduct, (r.IncreaseFactor-r.DecreaseFactor)/2)
	x.Mul(x, signProduct)
	x.Affine(1, x, 1)
	stepSize.Mul(stepSize, x)
	stepSize.Clamp(stepSize, r.MinStep, r.MaxStep)

	x.Affine(1, signProduct, 1)
	x.Sign(x)
	signProduct.Mul(sign, x) // the stored sign, which is zero after a sign change
	x.Mul(signProduct, stepSize)
	c.W.Sub(c.W, x)
}

// Lion (Chen et al., 2023) updates every weight by the same magnitude:
//
//	w ← w − η·sign(β₁m + (1−β₁)g)
//	m ← β₂m + (1−β₂)g
type Lion struct{ Rate, Beta1, Beta2 float64 }

// NewLion returns the method with β = 0.9 and 0.99. The usual rate is 0.0001.
func NewLion(rate float64) *Lion { return &Lion{rate, 0.9, 0.99} }

// Describe implements [Method].
func (l *Lion) Describe() Description {
	return Description{
		Name: "lion", Summary: "the sign of the momentum, with half of Adam's state",
		Settings: []Setting{Rate(&l.Rate), Number("beta1", &l.Beta1, Decay()), Number("beta2", &l.Beta2, Decay())},
	}
}

// Step implements [Method].
func (l *Lion) Step(s *Step) error { return s.Descend(l, "m") }

// Update implements [Rule].
func (l *Lion) Update(c *Chunk) {
	m, direction := c.State[0], c.Scratch[0]
	direction.Affine(l.Beta1, m, 0)
	direction.AddScaled(1-l.Beta1, c.Grad)
	direction.Sign(direction)
	c.W.AddScaled(-c.Rate, direction)
	m.Mix(l.Beta2, 1-l.Beta2, c.Grad)
}
