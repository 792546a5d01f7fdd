package optim

import (
	"math"

	"github.com/descent/descent/internal/kernel"
)

// Adam (Kingma and Ba, 2015) combines momentum and [RMSprop], with bias correction:
//
//	m ← β₁m + (1−β₁)g     m̂ = m/(1−β₁ᵗ)
//	v ← β₂v + (1−β₂)g²    v̂ = v/(1−β₂ᵗ)
//	w ← w − ηm̂/(√v̂ + ε)
type Adam struct{ Rate, Beta1, Beta2, Epsilon float64 }

// NewAdam returns the method with β = 0.9 and 0.999, and ε = 1e-8. The usual rate is 0.001.
func NewAdam(rate float64) *Adam { return &Adam{rate, 0.9, 0.999, 1e-8} }

// Describe implements [Method].
func (a *Adam) Describe() Description {
	return Description{
		Name: "adam", Summary: "momentum with per-weight learning rates and bias correction",
		Settings: []Setting{
			Rate(&a.Rate), Number("beta1", &a.Beta1, Decay()), Number("beta2", &a.Beta2, Decay()), newEpsilonSetting(&a.Epsilon),
		},
	}
}

// Step implements [Method].
func (a *Adam) Step(s *Step) error { return s.Descend(a, "m", "v") }

// Update implements [Rule].
func (a *Adam) Update(c *Chunk) { a.applyFusedUpdate(c, c.Rate, 1) }

// describeVariant returns the description of a method with Adam's settings followed by extra.
func (a *Adam) describeVariant(name, summary string, extra ...Setting) Description {
	return Description{Name: name, Summary: summary, Settings: append(a.Describe().Settings, extra...)}
}

// updateMoments updates and returns m and v, which are the first two state vectors.
func (a *Adam) updateMoments(c *Chunk) (m, v Vector) {
	m, v = c.State[0], c.State[1]
	m.Mix(a.Beta1, 1-a.Beta1, c.Grad)
	v.MixSquare(a.Beta2, 1-a.Beta2, c.Grad)
	return m, v
}

// applyUpdate sets w ← w − rate·m̂/(d√v̂ + ε).
func (a *Adam) applyUpdate(c *Chunk, w, m, v Vector, rate, d float64) {
	rate, d = a.correctBias(c, rate, d)
	w.AddDivSqrt(-rate, m, d, v, a.Epsilon)
}

func (a *Adam) correctBias(c *Chunk, rate, d float64) (float64, float64) {
	return rate / c.BiasCorrection(a.Beta1), d / math.Sqrt(c.BiasCorrection(a.Beta2))
}

// applyFusedUpdate computes updateMoments and applyUpdate in one kernel.
func (a *Adam) applyFusedUpdate(c *Chunk, rate, d float64) {
	rate, d = a.correctBias(c, rate, d)
	w, m, v, g := &c.W, &c.State[0], &c.State[1], &c.Grad
	w.mustMatch(*m, *v)
	if w.matchFloat32(*g, *g) {
		runAdamKernel(kernels32, w.data32, m.data32, v.data32, g.data32, a, rate, d)
	} else {
		runAdamKernel(kernels64, w.data64, m.data64, v.data64, g.data64, a, rate, d)
	}
}

func runAdamKernel[T kernel.Float](k *kernel.DispatchTable[T], w, m, v, g []T, a *Adam, rate, d float64) {
	k.Adam(w, m, v, g, T(a.Beta1), T(1-a.Beta1), T(a.Beta2), T(1-a.Beta2), T(-rate), T(d), T(a.Epsilon))
}
