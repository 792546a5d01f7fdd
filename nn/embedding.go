package nn

import (
	"fmt"
	"math/rand/v2"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/spec"
)

// Embedding returns a layer that maps each token, an integer from 0 to count−1,
// to a learned vector of the given width.
func Embedding(count, width int) Layer {
	return newBuiltinLayer(fmt.Sprintf("embedding(%d,%d)", count, width), func(s *Scope, tokens graph.Node) graph.Node {
		return s.Param("weight", Normal(1), count, width).Gather(0, tokens)
	})
}

// PaddedEmbedding is like [Embedding], but marks the token paddingIndex as padding; see
// [Scope.Mask]. As in PyTorch, that token's vector starts at zero and has no gradient.
func PaddedEmbedding(count, width, paddingIndex int) Layer {
	layerSpec := fmt.Sprintf("embedding(%d,%d,padding_idx=%d)", count, width, paddingIndex)
	return newBuiltinLayer(layerSpec, func(s *Scope, tokens graph.Node) graph.Node {
		if paddingIndex < 0 || paddingIndex >= count {
			return s.Errorf("expected a padding_idx from 0 to %d, got %d", count-1, paddingIndex)
		}
		vectors := s.Param("weight", zeroRow(Normal(1), paddingIndex), count, width).Gather(0, tokens)
		mask := tokens.NotEqual(tokens.Graph().Scalar(float64(paddingIndex)))
		vectors = graph.Where(mask.Unsqueeze(-1), vectors, vectors.StopGradient())
		if len(tokens.Shape()) != 2 {
			return vectors // The tokens are not a sequence.
		}
		return s.SetMask(vectors, mask)
	})
}

// zeroRow returns the initializer of a matrix that is like init, except that one row is zero.
func zeroRow(init Initializer, row int) Initializer {
	return func(shape []int, rng *rand.Rand) func() float64 {
		sample, index := init(shape, rng), -1
		return func() float64 {
			value := sample()
			index++
			if index/shape[1] == row {
				return 0
			}
			return value
		}
	}
}

func parseEmbedding(a *spec.Arguments) Layer {
	if a.IsNone("padding_idx") {
		return Embedding(a.Int("count", 1), a.Int("width", 1))
	}
	return PaddedEmbedding(a.Int("count", 1), a.Int("width", 1), a.Int("padding_idx", 0))
}
