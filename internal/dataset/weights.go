package dataset

import (
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
)

// WithSampleWeights returns the set with one weight per example, which it retains.
func (s *Set) WithSampleWeights(weights []float64) *Set {
	result := *s
	result.sampleWeights = weights
	return &result
}

// HasSampleWeights reports whether the examples have weights.
func (s *Set) HasSampleWeights() bool { return s.sampleWeights != nil }

// FillSampleWeights copies the weights of the examples at valid indices into a vector of their length.
func (s *Set) FillSampleWeights(dst *tensor.Dense, examples []int) {
	weights := dense.Vector(dst)
	for i, example := range examples {
		weights.SetAt(i, s.sampleWeights[example])
	}
}

// selectSampleWeights returns nil if the examples have no weights.
func (s *Set) selectSampleWeights(examples []int) (weights []float64) {
	if s.sampleWeights == nil {
		return nil
	}
	for _, example := range examples {
		weights = append(weights, s.sampleWeights[example])
	}
	return weights
}
