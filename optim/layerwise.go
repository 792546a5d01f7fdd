package optim

import "math"

// This file has the methods that normalize each tensor's update as a whole.

// LAMB (You et al., 2020) scales each tensor's Adam update by the trust ratio |w|/|u|:
//
//	u = m̂/(√v̂ + ε) + λw
//	w ← w − ηu·|w|/|u|
type LAMB struct {
	Adam
	WeightDecay float64
}

// NewLAMB returns the method with Adam's β, ε = 1e-6 and λ = 0. The usual rate is 0.01.
func NewLAMB(rate float64) *LAMB { return &LAMB{Adam: Adam{rate, 0.9, 0.999, 1e-6}} }

// Describe implements [Method].
func (l *LAMB) Describe() Description {
	d := l.describeVariant("lamb", "Adam with a layer-wise trust ratio", newWeightDecaySetting(&l.WeightDecay))
	d.RateRange = [2]float64{1e-4, 0.1}
	return d
}

// Step implements [Method].
func (l *LAMB) Step(s *Step) error {
	return s.updateEachTensor(l, func(p *Step) error {
		p.Apply(l, "m", "v")
		trustRatio := 1.0
		if weightNorm, updateNorm := p.W.Norm(), p.Grad.Norm(); weightNorm > 0 && updateNorm > 1e-30*weightNorm { // The ratio would overflow for a smaller u.
			trustRatio = weightNorm / updateNorm
		}
		p.W.AddScaled(-p.Rate*trustRatio, p.Grad)
		return nil
	})
}

// Update implements [Rule]. It overwrites the gradient with u.
func (l *LAMB) Update(c *Chunk) {
	m, v := l.updateMoments(c)
	c.Grad.Affine(l.WeightDecay, c.W, 0)
	l.applyUpdate(c, c.Grad, m, v, -1, 1)
}

// Adafactor (Shazeer and Stern, 2018), in PyTorch's form, is RMSprop that keeps
// only the row and column means of a matrix's v, with a decay of 1 − t^(−0.8):
//
//	u = g/√(rows·columnsᵀ/mean(rows))
//	w ← w − min(η, 1/√t)·max(ε₂, rms(w))·u/max(1, rms(u)/d)
type Adafactor struct {
	Rate          float64
	Decay         float64 // the exponent of 1/t
	MinScale      float64 // ε₂
	ClipThreshold float64 // d
}

// NewAdafactor returns the method with a decay of 0.8, ε₂ = 0.001 and d = 1. The usual rate is 0.01.
func NewAdafactor(rate float64) *Adafactor { return &Adafactor{rate, 0.8, 1e-3, 1} }

// Describe implements [Method].
func (a *Adafactor) Describe() Description {
	return Description{
		Name: "adafactor", Summary: "per-weight learning rates from a factored second moment", RateRange: [2]float64{3e-4, 0.3},
		Settings: []Setting{
			Rate(&a.Rate), Number("decay", &a.Decay, AtLeast(0)), Number("eps2", &a.MinScale, AtLeast(0)), Number("d", &a.ClipThreshold, AtLeast(1)),
		},
	}
}

// Step implements [Method].
func (a *Adafactor) Step(s *Step) error {
	return s.updateEachTensor(a, func(p *Step) error {
		t, u, eps := float64(p.T), p.Scratch(0), p.W.machineEpsilon()
		a.updateSecondMoment(p, u, math.Pow(t, -a.Decay))
		u.Clamp(u, eps*eps, math.Inf(1))
		u.Sqrt(u)
		u.Div(p.Grad, u)
		sqrtLength := math.Sqrt(float64(u.Len()))
		stepSize := min(p.Rate, 1/math.Sqrt(t)) * max(a.MinScale, p.W.Norm()/sqrtLength)
		p.W.AddScaled(-stepSize/max(1, u.Norm()/sqrtLength/a.ClipThreshold), u)
		return nil
	})
}

// updateSecondMoment adds the squared gradient to the moving averages with weight
// newWeight, and stores the resulting second moment estimate in v.
func (a *Adafactor) updateSecondMoment(p *Step, v Vector, newWeight float64) {
	squares, isMatrix := p.asMatrix(v)
	if !isMatrix {
		p.Vector("v").MixSquare(1-newWeight, newWeight, p.Grad)
		v.Copy(p.Vector("v"))
		return
	}
	v.Mul(p.Grad, p.Grad)
	ones, sums := p.Scratch(1).Slice(0, max(squares.rows, squares.cols)), p.Scratch(2)
	ones.Affine(0, ones, 1)
	updateColumnMeans := func(name string, g matrixView) matrixView {
		mean := matrixView{p.Buffer(name, g.cols), 1, g.cols, false}
		p.matMul(mean.withData(sums), matrixView{ones, 1, g.rows, false}, g)
		mean.Mix(1-newWeight, newWeight/float64(g.rows), mean.withData(sums).Vector)
		return mean
	}
	rows, columns := updateColumnMeans("rows", squares.transpose()), updateColumnMeans("columns", squares)
	overallMean := rows.Dot(ones.Slice(0, rows.cols)) / float64(rows.cols)
	rows.withData(sums).Affine(1/max(overallMean, v.machineEpsilon()), rows.Vector, 0)
	p.matMul(squares, rows.withData(sums).transpose(), columns)
}
