package optim

// GD is gradient descent on the whole data set:
//
//	w ← w − ηg
type GD struct{ Rate float64 }

// NewGD returns gradient descent. The usual rate is 0.1.
func NewGD(rate float64) *GD { return &GD{rate} }

// Describe implements [Method].
func (m *GD) Describe() Description {
	return Description{
		Name: "gd", Summary: "gradient descent on the whole data set",
		Settings: []Setting{Rate(&m.Rate)}, FullBatch: true, RateRange: sgdRateRange,
	}
}

// Step implements [Method].
func (m *GD) Step(s *Step) error { return s.descendSkippingZeros(sgdRule{}) }

var sgdRateRange = [2]float64{0.003, 3}

type sgdRule struct{}

func (sgdRule) Update(c *Chunk) { c.W.AddScaled(-c.Rate, c.Grad) }

// SGD is gradient descent on mini-batches, with momentum γ in PyTorch's form:
//
//	b ← γb + g
//	w ← w − ηb, or with Nesterov, w ← w − η(g + γb)
type SGD struct {
	Rate, Momentum float64
	Nesterov       bool
}

// NewSGD returns SGD without momentum. The usual rate is 0.1.
func NewSGD(rate float64) *SGD { return &SGD{Rate: rate} }

// Describe implements [Method].
func (m *SGD) Describe() Description {
	return Description{
		Name: "sgd", Summary: "gradient descent on mini-batches, with PyTorch's momentum", RateRange: sgdRateRange,
		Settings: []Setting{Rate(&m.Rate), Number("momentum", &m.Momentum, Decay()).withAlias("gamma"), Flag("nesterov", &m.Nesterov)},
	}
}

// Step implements [Method].
func (m *SGD) Step(s *Step) error {
	if m.Momentum == 0 {
		return s.descendSkippingZeros(sgdRule{})
	}
	return s.Descend(m, "b")
}

// Update implements [Rule].
func (m *SGD) Update(c *Chunk) {
	b := c.State[0]
	b.Mix(m.Momentum, 1, c.Grad)
	if m.Nesterov {
		c.W.AddScaled(-c.Rate, c.Grad)
		c.W.AddScaled(-c.Rate*m.Momentum, b)
	} else {
		c.W.AddScaled(-c.Rate, b)
	}
}

// Momentum is the heavy-ball method (Polyak, 1964):
//
//	m ← γm + ηg
//	w ← w − m
//
// It equals [SGD] with momentum only while η is constant.
type Momentum struct{ Rate, Gamma float64 }

// NewMomentum returns the method with γ = 0.9. The usual rate is 0.01.
func NewMomentum(rate float64) *Momentum { return &Momentum{rate, 0.9} }

// Describe implements [Method].
func (m *Momentum) Describe() Description {
	return Description{
		Name: "momentum", Summary: "gradient descent with heavy-ball momentum",
		Settings: []Setting{Rate(&m.Rate), Number("gamma", &m.Gamma, Decay()).withAlias("momentum")},
	}
}

// Step implements [Method].
func (m *Momentum) Step(s *Step) error { return s.Descend(m, "m") }

// Update implements [Rule].
func (m *Momentum) Update(c *Chunk) {
	velocity := c.State[0]
	velocity.Mix(m.Gamma, c.Rate, c.Grad)
	c.W.Sub(c.W, velocity)
}

// NAG is [Momentum] with the gradient evaluated at a look-ahead point:
//
//	m ← γm + η∇L(w − m)
//	w ← w − m
//
// It looks ahead by all of m, where the Nesterov setting of [SGD] looks ahead
// by γm. The loss that a step reports is that of the look-ahead point.
type NAG struct{ Rate, Gamma float64 }

// NewNAG returns the method with γ = 0.9. The usual rate is 0.01.
func NewNAG(rate float64) *NAG { return &NAG{rate, 0.9} }

// Describe implements [Method].
func (m *NAG) Describe() Description {
	d := (*Momentum)(m).Describe()
	d.Name, d.Summary, d.EvaluatesOtherPoints = "nag", "momentum with the gradient evaluated at the look-ahead point", true
	return d
}

// Step implements [Method].
func (m *NAG) Step(s *Step) error {
	lookAhead := s.Scratch(0)
	lookAhead.Sub(s.W, s.Vector("m"))
	if err := s.Evaluate(lookAhead); err != nil {
		return err
	}
	s.Apply((*Momentum)(m), "m")
	return nil
}
