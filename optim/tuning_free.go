package optim

import "math"

// This file has the methods that need no tuned learning rate or no schedule.

// Prodigy (Mishchenko and Defazio, 2024) is Adam with an estimated learning rate.
// The state scalar "distance", d, is a non-decreasing estimate of the distance from
// the initial point w₀ to the minimum.
// With γ = ηd·√(1−β₂ᵗ)/(1−β₁ᵗ), and m and v averaging dg:
//
//	r ← √β₂·r + γd·g·(w₀ − w)
//	s ← √β₂·s + γd·g
//	d ← max(d, r/|s|₁)
//	w ← w − γm/(√v + dε)
//
// [Controlled.WeightDecay] uses the estimated rate, and multiplies the weights by 1 − γλ.
type Prodigy struct {
	Adam
	InitialDistance float64 // the initial value of d
}

// NewProdigy returns the method with a rate of 1, Adam's defaults and d = 1e-6.
func NewProdigy() *Prodigy { return &Prodigy{*NewAdam(1), 1e-6} }

// Describe implements [Method].
func (p *Prodigy) Describe() Description {
	d := p.describeVariant("prodigy", "Adam with a learning rate estimated from the distance to the solution", Number("d0", &p.InitialDistance, Positive()))
	d.RateRange = [2]float64{0.03, 10}
	return d
}

// Step implements [Method].
func (p *Prodigy) Step(s *Step) error {
	if err := s.Evaluate(s.W); err != nil {
		return err
	}
	d, r, start, sum, x := s.Scalar("distance"), s.Scalar("r"), s.Vector("start"), s.Vector("s"), s.Scratch(0)
	s.Vector("m") // Allocation can fail, so it precedes the updates.
	s.Vector("v")
	if s.T == 1 {
		*d = p.InitialDistance
		start.Copy(s.W)
	}
	// The state is divided by InitialDistance, so that it does not underflow in float32.
	t, beta3, scale := float64(s.T), math.Sqrt(p.Beta2), *d/p.InitialDistance
	gamma := s.Rate * *d * math.Sqrt(1-math.Pow(p.Beta2, t)) / (1 - math.Pow(p.Beta1, t))
	x.Sub(start, s.W)
	*r = beta3**r + scale*gamma*s.Grad.Dot(x)
	sum.Mix(beta3, scale*gamma, s.Grad)
	x.Sign(sum)
	if l1Norm := sum.Dot(x); l1Norm > 0 {
		*d = max(*d, *r/l1Norm)
	}
	*s.Scalar("scale"), *s.Scalar("gamma") = scale, gamma
	if s.Rate > 0 {
		s.weightDecay *= gamma / s.Rate
	}
	s.Apply(p, "m", "v")
	return nil
}

// Update implements [Rule].
func (p *Prodigy) Update(c *Chunk) {
	m, v, scale := c.State[0], c.State[1], c.Scalar("scale")
	m.Mix(p.Beta1, (1-p.Beta1)*scale, c.Grad)
	v.MixSquare(p.Beta2, (1-p.Beta2)*scale*scale, c.Grad)
	c.W.AddDivSqrt(-c.Scalar("gamma"), m, 1, v, c.Scalar("distance")/p.InitialDistance*p.Epsilon)
}

// ScheduleFree is Schedule-Free AdamW (Defazio et al., 2024). It replaces both
// momentum and a schedule by averaging. With g taken at y = β₁w + (1−β₁)z, and c
// the squared maximum rate so far, divided by its sum over all steps:
//
//	z ← z − η(g/(√v̂ + ε) + λy)
//	w ← (1−c)w + cz
//
// The weights are always the average w, so evaluating and saving need no special mode.
type ScheduleFree struct {
	Adam
	WeightDecay float64
}

// NewScheduleFree returns the method with Adam's defaults and λ = 0. The usual rate is 0.0025.
func NewScheduleFree(rate float64) *ScheduleFree { return &ScheduleFree{Adam: *NewAdam(rate)} }

// Describe implements [Method].
func (f *ScheduleFree) Describe() Description {
	d := f.describeVariant("schedulefree", "AdamW with iterate averaging in place of a schedule", newWeightDecaySetting(&f.WeightDecay))
	d.EvaluatesOtherPoints = true
	return d
}

// Step implements [Method].
func (f *ScheduleFree) Step(s *Step) error {
	y, z := s.Scratch(0), s.Vector("z")
	if s.T == 1 {
		z.Copy(s.W)
	}
	y.Affine(f.Beta1, s.W, 0)
	y.AddScaled(1-f.Beta1, z)
	if err := s.Evaluate(y); err != nil {
		return err
	}
	maxRate, weightSum := s.Scalar("peak"), s.Scalar("total")
	*maxRate = max(*maxRate, s.Rate)
	if *maxRate > 0 {
		*weightSum += *maxRate * *maxRate
		*s.Scalar("c") = *maxRate * *maxRate / *weightSum
	}
	s.Apply(f, "z", "v")
	return nil
}

// Update implements [Rule].
func (f *ScheduleFree) Update(c *Chunk) {
	z, v, difference := c.State[0], c.State[1], c.Scratch[0]
	v.MixSquare(f.Beta2, 1-f.Beta2, c.Grad)
	if decay := c.Rate * f.WeightDecay; decay > 0 {
		z.Mix(1-decay*(1-f.Beta1), -decay*f.Beta1, c.W)
	}
	z.AddDivSqrt(-c.Rate, c.Grad, 1/math.Sqrt(c.BiasCorrection(f.Beta2)), v, f.Epsilon)
	difference.Sub(z, c.W)
	c.W.AddScaled(c.Scalar("c"), difference)
}
