package optim

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// SOAP (Vyas et al., 2025) is Adam in the eigenbasis of Shampoo's preconditioners L and R:
//
//	m ← β₁m + (1−β₁)g      v ← β₂v + (1−β₂)(QₗᵀgQᵣ)²
//	w ← w − η·Qₗ(Qₗᵀm̂Qᵣ/(√v̂ + ε))Qᵣᵀ
//	L ← β₂L + (1−β₂)ggᵀ    R ← β₂R + (1−β₂)gᵀg
//
// For a matrix, the first step only computes the eigenvectors. Tensors are viewed
// as matrices as in [Muon], and those with fewer than two axes are updated by Adam.
type SOAP struct {
	Adam
	// PreconditionInterval is the number of steps between updates of the eigenvectors,
	// each by one power iteration and a QR factorization.
	PreconditionInterval int
	// MaxPreconditionDim is the largest matrix dimension that is preconditioned.
	// Updating the eigenvectors takes time cubic in the dimension.
	MaxPreconditionDim int
}

// NewSOAP returns the method with both β at 0.95, ε = 1e-8, a PreconditionInterval
// of 10 and a MaxPreconditionDim of 256. The usual rate is 0.003.
func NewSOAP(rate float64) *SOAP { return &SOAP{Adam{rate, 0.95, 0.95, 1e-8}, 10, 256} }

// Describe implements [Method].
func (o *SOAP) Describe() Description {
	return o.describeVariant("soap", "Adam in the eigenbasis of Shampoo's preconditioners",
		Integer("every", &o.PreconditionInterval, AtLeast(1)), Integer("max_side", &o.MaxPreconditionDim, Range{Max: 8192}))
}

// Step implements [Method].
func (o *SOAP) Step(s *Step) error {
	return s.updateEachTensor(o, func(p *Step) error {
		g, isMatrix := p.asMatrix(p.Grad)
		if !isMatrix {
			p.Apply(&o.Adam, "m", "v")
			return nil
		}
		if p.T > 1 {
			o.updateWeights(p, g)
		}
		return cmp.Or(o.updatePreconditioner(p, "L", "QL", g), o.updatePreconditioner(p, "R", "QR", g.transpose()))
	})
}

func (s *Step) squareBuffer(name string, n int) matrixView {
	return matrixView{s.Buffer(name, n*n), n, n, false}
}

// rotate sets x ← QₗᵀxQᵣ, or x ← QₗxQᵣᵀ if isInverse is set.
func (o *SOAP) rotate(p *Step, x matrixView, isInverse bool) {
	for i, name := range [...]string{"QL", "QR"} {
		operand := [...]matrixView{x, x.transpose()}[i]
		if operand.rows > o.MaxPreconditionDim {
			continue
		}
		q, rotated := p.squareBuffer(name, operand.rows), operand.withData(p.Scratch(0))
		if !isInverse {
			q = q.transpose()
		}
		p.matMul(rotated, q, operand)
		x.Copy(rotated.Vector)
	}
}

func (o *SOAP) updateWeights(p *Step, g matrixView) {
	m, v, x, u, t := p.Vector("m"), p.Vector("v"), g.withData(p.Scratch(1)), g.withData(p.Scratch(2)), float64(p.T-1)
	m.Mix(o.Beta1, 1-o.Beta1, g.Vector)
	x.Copy(g.Vector)
	o.rotate(p, x, false)
	v.MixSquare(o.Beta2, 1-o.Beta2, x.Vector)
	x.Copy(m)
	o.rotate(p, x, false)
	u.Clear()
	u.AddDivSqrt(1/(1-math.Pow(o.Beta1, t)), x.Vector, 1/math.Sqrt(1-math.Pow(o.Beta2, t)), v, o.Epsilon)
	o.rotate(p, u, true)
	p.W.AddScaled(-p.Rate, u.Vector)
}

// updatePreconditioner adds ggᵀ to the named preconditioner, and updates its eigenvectors when they are due.
func (o *SOAP) updatePreconditioner(p *Step, preconditionerName, basisName string, g matrixView) error {
	n := g.rows
	if n > o.MaxPreconditionDim {
		return nil
	}
	p.growWorkspace(n * n)
	l, q := p.squareBuffer(preconditionerName, n), p.squareBuffer(basisName, n)
	x := l.withData(p.workspace)
	p.matMul(x, g, g.transpose())
	l.Mix(o.Beta2, 1-o.Beta2, x.Vector)

	var eigenvectors mat.Dense
	switch {
	case !l.IsFinite():
		return errGradientNotFinite
	case p.T == 1:
		var eigen mat.EigenSym
		negated := l.copyToFloat64s()
		floats.Scale(-1, negated) // Negation gives descending order, which power iteration preserves.
		if !eigen.Factorize(mat.NewSymDense(n, negated), true) {
			return errNoEigenvalues
		}
		eigen.VectorsTo(&eigenvectors)
	case p.T%o.PreconditionInterval == 0:
		var qr mat.QR
		p.matMul(x, l, q)
		qr.Factorize(mat.NewDense(n, n, x.copyToFloat64s()))
		qr.QTo(&eigenvectors)
	default:
		return nil
	}
	for i := range n * n {
		q.SetAt(i, eigenvectors.At(i/n, i%n))
	}
	q.Mix(1, 0, q.Vector) // Flush denormals to zero.
	return nil
}
