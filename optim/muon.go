package optim

import (
	"math"
)

// Muon (Jordan et al., 2024), in Optax's form, steps along the orthogonal matrix
// nearest to the Nesterov momentum, computed by five Newton–Schulz iterations:
//
//	m ← βm + (1−β)g
//	w ← w − η·√max(1, outputs/inputs)·orthogonalize(βm/(1−βᵗ⁺¹) + (1−β)g/(1−βᵗ))
//
// A convolution filter is a matrix with one column per output channel. Tensors
// with fewer than two axes are updated by Adam.
type Muon struct {
	Rate, Beta float64
	// AdamRatio is the rate for tensors that are not matrices, as a fraction of Rate.
	AdamRatio float64
}

// NewMuon returns the method with β = 0.95 and a ratio of 0.1. The usual rate is 0.01.
func NewMuon(rate float64) *Muon { return &Muon{rate, 0.95, 0.1} }

// Describe implements [Method].
func (m *Muon) Describe() Description {
	return Description{
		Name: "muon", Summary: "orthogonalized momentum for each weight matrix", RateRange: [2]float64{3e-4, 0.3},
		Settings: []Setting{Rate(&m.Rate), Number("beta", &m.Beta, Decay()), Number("adam_ratio", &m.AdamRatio, AtLeast(0))},
	}
}

var muonFallbackAdam = NewAdam(0)

// Step implements [Method].
func (m *Muon) Step(s *Step) error {
	return s.updateEachTensor(m, func(p *Step) error {
		x, isMatrix := p.asMatrix(p.Grad)
		if !isMatrix {
			p.Rate *= m.AdamRatio
			p.Apply(muonFallbackAdam, "m", "v")
			return nil
		}
		momentum, t := p.Vector("m"), float64(p.T)
		momentum.Mix(m.Beta, 1-m.Beta, p.Grad)
		x.Mix((1-m.Beta)/(1-math.Pow(m.Beta, t)), m.Beta/(1-math.Pow(m.Beta, t+1)), momentum)
		orthogonalize(p, x)
		p.W.AddScaled(-p.Rate*math.Sqrt(max(1, float64(x.cols)/float64(x.rows))), x.Vector)
		return nil
	})
}

// orthogonalize moves the singular values of x towards 1 by Newton–Schulz iteration.
func orthogonalize(p *Step, x matrixView) {
	const a, b, c, iterations = 3.4445, -4.7750, 2.0315, 5
	if x.rows > x.cols {
		x = x.transpose()
	}
	x.Mix(1/(x.Norm()+1e-8), 0, x.Vector)
	square := matrixView{rows: x.rows, cols: x.rows}
	gram, polynomial, correction := square.withData(p.Scratch(0)), square.withData(p.Scratch(1)), x.withData(p.Scratch(2))
	for range iterations {
		p.matMul(gram, x, x.transpose())
		p.matMul(polynomial, gram, gram)
		polynomial.Mix(c, b, gram.Vector)
		p.matMul(correction, polynomial, x)
		x.Mix(a, 1, correction.Vector)
	}
}
