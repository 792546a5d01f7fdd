package optim

// Adagrad (Duchi, Hazan and Singer, 2011) scales each weight's step by its sum of squared gradients:
//
//	v ← v + g²
//	w ← w − ηg/(√v + ε)
type Adagrad struct{ Rate, Epsilon float64 }

// NewAdagrad returns the method with ε = 1e-10. The usual rate is 0.01.
func NewAdagrad(rate float64) *Adagrad { return &Adagrad{rate, 1e-10} }

// Describe implements [Method].
func (m *Adagrad) Describe() Description {
	return Description{
		Name: "adagrad", Summary: "per-weight learning rates from the sum of squared gradients",
		Settings: []Setting{Rate(&m.Rate), newEpsilonSetting(&m.Epsilon)},
	}
}

// Step implements [Method].
func (m *Adagrad) Step(s *Step) error { return s.descendSkippingZeros(m, "v") }

// Update implements [Rule].
func (m *Adagrad) Update(c *Chunk) {
	v := c.State[0]
	v.MixSquare(1, 1, c.Grad)
	c.W.AddDivSqrt(-c.Rate, c.Grad, 1, v, m.Epsilon)
}

// RMSprop (Tieleman and Hinton, 2012) is [Adagrad] with an exponential moving average:
//
//	v ← γv + (1−γ)g²
//	w ← w − ηg/(√v + ε)
//
// Centered (Graves, 2013) subtracts the square of the gradient's average from v.
// Momentum, as in PyTorch, is that of [SGD] on the scaled gradient.
type RMSprop struct {
	Rate, Gamma, Epsilon, Momentum float64
	Centered                       bool
}

// NewRMSprop returns the method with γ = 0.99 and ε = 1e-8. The usual rate is 0.001.
func NewRMSprop(rate float64) *RMSprop { return &RMSprop{Rate: rate, Gamma: 0.99, Epsilon: 1e-8} }

// Describe implements [Method].
func (m *RMSprop) Describe() Description {
	return Description{
		Name: "rmsprop", Summary: "per-weight learning rates from a moving average of squared gradients",
		Settings: []Setting{
			Rate(&m.Rate), Number("gamma", &m.Gamma, Decay()).withAlias("alpha"), newEpsilonSetting(&m.Epsilon),
			Number("momentum", &m.Momentum, Decay()), Flag("centered", &m.Centered),
		},
	}
}

// Step implements [Method].
func (m *RMSprop) Step(s *Step) error {
	return s.Descend(m, m.appendStateNames(make([]string, 0, 3))...)
}

func (m *RMSprop) appendStateNames(state []string) []string {
	state = append(state, "v")
	if m.Centered {
		state = append(state, "mean")
	}
	if m.Momentum > 0 {
		state = append(state, "b")
	}
	return state
}

// Update implements [Rule].
func (m *RMSprop) Update(c *Chunk) {
	v := c.State[0]
	v.MixSquare(m.Gamma, 1-m.Gamma, c.Grad)
	if m.Centered {
		mean, variance := c.State[1], c.Scratch[0]
		mean.Mix(m.Gamma, 1-m.Gamma, c.Grad)
		variance.Mul(mean, mean)
		variance.Sub(v, variance)
		variance.Abs(variance) // Rounding error can make it negative.
		v = variance
	}
	if m.Momentum == 0 {
		c.W.AddDivSqrt(-c.Rate, c.Grad, 1, v, m.Epsilon)
		return
	}
	b := c.State[len(c.State)-1]
	b.Mix(m.Momentum, 0, b)
	b.AddDivSqrt(1, c.Grad, 1, v, m.Epsilon)
	c.W.AddScaled(-c.Rate, b)
}

// Adadelta (Zeiler, 2012) scales each update by the RMS of earlier updates:
//
//	v ← γv + (1−γ)g²
//	Δ = −g·√(s+ε)/√(v+ε)
//	s ← γs + (1−γ)Δ²
//	w ← w + ηΔ
type Adadelta struct{ Rate, Gamma, Epsilon float64 }

// NewAdadelta returns the method with γ = 0.9 and ε = 1e-6. The usual rate is 1.
func NewAdadelta(rate float64) *Adadelta { return &Adadelta{rate, 0.9, 1e-6} }

// Describe implements [Method].
func (m *Adadelta) Describe() Description {
	return Description{
		Name: "adadelta", Summary: "RMSprop scaled by the RMS of earlier updates", RateRange: [2]float64{0.03, 30},
		Settings: []Setting{Rate(&m.Rate), Number("gamma", &m.Gamma, Decay()).withAlias("rho"), newEpsilonSetting(&m.Epsilon)},
	}
}

// Step implements [Method].
func (m *Adadelta) Step(s *Step) error { return s.Descend(m, "v", "s") }

// Update implements [Rule].
func (m *Adadelta) Update(c *Chunk) {
	v, s, delta, denominator := c.State[0], c.State[1], c.Scratch[0], c.Scratch[1]
	v.MixSquare(m.Gamma, 1-m.Gamma, c.Grad)
	delta.Affine(1, s, m.Epsilon)
	denominator.Affine(1, v, m.Epsilon)
	delta.Div(delta, denominator)
	delta.Sqrt(delta)
	delta.Mul(delta, c.Grad)
	s.MixSquare(m.Gamma, 1-m.Gamma, delta)
	c.W.AddScaled(-c.Rate, delta)
}
