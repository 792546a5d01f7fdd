package optim

import "math"

// LazyAdam is [Adam], except in the tables of a [SparseProblem], such as embeddings.
// There it is PyTorch's SparseAdam: only the rows that the loss reads update m, v
// and w, and ε is added before the bias correction:
//
//	w ← w − η·√(1−β₂ᵗ)/(1−β₁ᵗ)·m/(√v + ε)
//
// t counts all steps, not those of each row.
type LazyAdam Adam

// NewLazyAdam returns the method with Adam's defaults. The usual rate is 0.001.
func NewLazyAdam(rate float64) *LazyAdam { return (*LazyAdam)(NewAdam(rate)) }

// Describe implements [Method].
func (a *LazyAdam) Describe() Description {
	return (*Adam)(a).describeVariant("lazyadam", "Adam that updates only the embedding rows that a batch reads")
}

// Step implements [Method].
func (a *LazyAdam) Step(s *Step) error { return s.DescendSparse(a, "m", "v") }

// Update implements [Rule].
func (a *LazyAdam) Update(c *Chunk) {
	scale := 1.0
	if c.IsSparse {
		scale = math.Sqrt(c.BiasCorrection(a.Beta2))
	}
	(*Adam)(a).applyFusedUpdate(c, c.Rate*scale, scale)
}
