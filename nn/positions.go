package nn

import (
	"slices"

	"github.com/descent/descent/graph"
)

// Positions returns a layer that adds a learned positional embedding to a sequence
// of shape (positions, features). It accepts sequences up to the length that the model
// was created with. Padding is not counted, so the first valid position has index 0.
func Positions() Layer { return newBuiltinLayer("positions", applyPositions) }

func applyPositions(s *Scope, x graph.Node) graph.Node {
	shape := x.Shape()[1:]
	if len(shape) != 2 {
		return x.Add(s.Param("weight", Normal(1), shape...))
	}
	length, weightShape := shape[0], slices.Clone(shape)
	if existing := s.lookupParam("weight"); existing != nil && len(existing.shape) == 2 {
		weightShape[0] = existing.shape[0]
	}
	if length > weightShape[0] {
		return s.Errorf("positions accepts a length of at most %d, got %d", weightShape[0], length)
	}
	weight := s.Param("weight", Normal(1), weightShape...)
	if mask, ok := s.Mask(x); ok {
		precedingCount := mask.CumSum(1).Sub(mask)
		return x.Add(weight.Gather(0, precedingCount))
	}
	if length < weightShape[0] {
		weight = weight.Slice(0, 0, length)
	}
	return x.Add(weight)
}
