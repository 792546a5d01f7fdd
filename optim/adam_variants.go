package optim

import (
	"math"
)

// This file has the variants of Adam. In their equations, m and v are Adam's first
// and second moment estimates, and m̂ and v̂ are the bias-corrected estimates.

// AdamW (Loshchilov and Hutter, 2019) is Adam with decoupled weight decay:
//
//	w ← (1 − ηλ)w − ηm̂/(√v̂ + ε)
type AdamW struct {
	Adam
	WeightDecay float64
}

// NewAdamW returns the method with Adam's defaults and λ = 0.01. The usual rate is 0.001.
func NewAdamW(rate float64) *AdamW { return &AdamW{*NewAdam(rate), 0.01} }

// Describe implements [Method].
func (a *AdamW) Describe() Description {
	return a.describeVariant("adamw", "Adam with decoupled weight decay", newWeightDecaySetting(&a.WeightDecay))
}

// Step implements [Method].
func (a *AdamW) Step(s *Step) error { return s.Descend(a, "m", "v") }

// Update implements [Rule].
func (a *AdamW) Update(c *Chunk) {
	c.W.Mix(1-c.Rate*a.WeightDecay, 0, c.W)
	a.Adam.Update(c)
}

// AMSGrad (Reddi, Kale and Kumar, 2018) is Adam with the running maximum of v in the denominator.
type AMSGrad struct{ Adam }

// NewAMSGrad returns the method with Adam's defaults. The usual rate is 0.001.
func NewAMSGrad(rate float64) *AMSGrad { return &AMSGrad{*NewAdam(rate)} }

// Describe implements [Method].
func (a *AMSGrad) Describe() Description {
	return a.describeVariant("amsgrad", "Adam with the running maximum of the second moment")
}

// Step implements [Method].
func (a *AMSGrad) Step(s *Step) error { return s.Descend(a, "m", "v", "largest") }

// Update implements [Rule].
func (a *AMSGrad) Update(c *Chunk) {
	m, v := a.updateMoments(c)
	maxV := c.State[2]
	maxV.Max(maxV, v)
	a.applyUpdate(c, c.W, m, maxV, c.Rate, 1)
}

// Adamax (Kingma and Ba, 2015) is Adam with the infinity norm:
//
//	u ← max(β₂u, |g| + ε)
//	w ← w − ηm̂/u
type Adamax struct{ Adam }

// NewAdamax returns the method with Adam's defaults. The usual rate is 0.002.
func NewAdamax(rate float64) *Adamax { return &Adamax{*NewAdam(rate)} }

// Describe implements [Method].
func (a *Adamax) Describe() Description {
	return a.describeVariant("adamax", "Adam with the infinity norm of recent gradients")
}

// Step implements [Method].
func (a *Adamax) Step(s *Step) error { return s.Descend(a, "m", "u") }

// Update implements [Rule].
func (a *Adamax) Update(c *Chunk) {
	m, u, x := c.State[0], c.State[1], c.Scratch[0]
	m.Mix(a.Beta1, 1-a.Beta1, c.Grad)
	x.Abs(c.Grad)
	x.Affine(1, x, a.Epsilon)
	u.Affine(a.Beta2, u, 0)
	u.Max(u, x)
	x.Div(m, u)
	c.W.AddScaled(-c.Rate/c.BiasCorrection(a.Beta1), x)
}

// NAdam (Dozat, 2016) is Adam with Nesterov momentum. With μₜ = β₁(1 − ½·0.96^(tψ))
// and Π the product of μ up to μₜ:
//
//	w ← w − η·((1−μₜ)g/(1−Π) + μₜ₊₁m/(1−Πμₜ₊₁))/(√v̂ + ε)
type NAdam struct {
	Adam
	MomentumDecay float64 // ψ
}

// NewNAdam returns the method with Adam's defaults and ψ = 0.004. The usual rate is 0.002.
func NewNAdam(rate float64) *NAdam { return &NAdam{*NewAdam(rate), 0.004} }

// Describe implements [Method].
func (a *NAdam) Describe() Description {
	return a.describeVariant("nadam", "Adam with Nesterov momentum", Number("momentum_decay", &a.MomentumDecay, AtLeast(0)))
}

// Step implements [Method].
func (a *NAdam) Step(s *Step) error {
	if err := s.Evaluate(s.W); err != nil {
		return err
	}
	mu := func(t int) float64 { return a.Beta1 * (1 - math.Pow(0.96, float64(t)*a.MomentumDecay)/2) }
	muCurrent, muNext := mu(s.T), mu(s.T+1)
	complement := s.Scalar("1-product") // 1 − Π, which unlike Π never becomes denormal.
	*complement = 1 - muCurrent*(1-*complement)
	*s.Scalar("g weight"), *s.Scalar("m weight") = (1-muCurrent) / *complement, muNext/(1-muNext*(1-*complement))
	s.Apply(a, "m", "v")
	return nil
}

// Update implements [Rule].
func (a *NAdam) Update(c *Chunk) {
	m, v := a.updateMoments(c)
	numerator := c.Scratch[0]
	numerator.Affine(c.Scalar("m weight"), m, 0)
	numerator.AddScaled(c.Scalar("g weight"), c.Grad)
	c.W.AddDivSqrt(-c.Rate, numerator, 1/math.Sqrt(c.BiasCorrection(a.Beta2)), v, a.Epsilon)
}

// RAdam (Liu et al., 2020) is Adam with a rectification term for the variance of the
// adaptive rate. With ρ∞ = 2/(1−β₂) − 1 and ρ = ρ∞ − 2tβ₂ᵗ/(1−β₂ᵗ), it steps by ηm̂ while ρ ≤ 5, and then
//
//	r = √((ρ−4)(ρ−2)ρ∞ / ((ρ∞−4)(ρ∞−2)ρ))
//	w ← w − ηr·m̂·√(1−β₂ᵗ)/(√v + ε)
type RAdam struct{ Adam }

// NewRAdam returns the method with Adam's defaults. The usual rate is 0.001.
func NewRAdam(rate float64) *RAdam { return &RAdam{*NewAdam(rate)} }

// Describe implements [Method].
func (a *RAdam) Describe() Description {
	return a.describeVariant("radam", "Adam with variance rectification, which acts as a warm-up")
}

// Step implements [Method].
func (a *RAdam) Step(s *Step) error { return s.Descend(a, "m", "v") }

// Update implements [Rule].
func (a *RAdam) Update(c *Chunk) {
	m, v := a.updateMoments(c)
	rate, correction2, rhoInf := c.Rate/c.BiasCorrection(a.Beta1), c.BiasCorrection(a.Beta2), 2/(1-a.Beta2)-1
	if rho := rhoInf - 2*float64(c.T)*(1-correction2)/correction2; rho > 5 {
		r := math.Sqrt((rho - 4) * (rho - 2) * rhoInf / ((rhoInf - 4) * (rhoInf - 2) * rho))
		c.W.AddDivSqrt(-rate*r*math.Sqrt(correction2), m, 1, v, a.Epsilon)
	} else {
		c.W.AddScaled(-rate, m)
	}
}

// AdaBelief (Zhuang et al., 2020) is Adam with the variance of g around m as its second moment:
//
//	v ← β₂v + (1−β₂)(g − m)² + ε₂
type AdaBelief struct {
	Adam
	RootEpsilon float64 // ε₂
}

// NewAdaBelief returns the method with Adam's β, and both ε at 1e-16. The usual rate is 0.001.
func NewAdaBelief(rate float64) *AdaBelief { return &AdaBelief{Adam{rate, 0.9, 0.999, 1e-16}, 1e-16} }

// Describe implements [Method].
func (a *AdaBelief) Describe() Description {
	return a.describeVariant("adabelief", "Adam with the gradient's variance as the second moment", Number("eps_root", &a.RootEpsilon, AtLeast(0)))
}

// Step implements [Method].
func (a *AdaBelief) Step(s *Step) error { return s.Descend(a, "m", "v") }

// Update implements [Rule].
func (a *AdaBelief) Update(c *Chunk) {
	m, v, residual := c.State[0], c.State[1], c.Scratch[0]
	m.Mix(a.Beta1, 1-a.Beta1, c.Grad)
	residual.Sub(c.Grad, m)
	v.MixSquare(a.Beta2, 1-a.Beta2, residual)
	v.Affine(1, v, a.RootEpsilon)
	a.applyUpdate(c, c.W, m, v, c.Rate, 1)
}
