package nn

import (
	"math"

	"github.com/descent/descent/graph"
)

// GlobalAvgPool returns a layer that averages each channel of an image, or each
// feature of a sequence, so that each example becomes a vector. It ignores
// padding, and returns zero for a sequence without a valid position.
func GlobalAvgPool() Layer {
	return newGlobalPool("globalavgpool", graph.Node.Mean, func(x, mask graph.Node) graph.Node {
		g := x.Graph()
		return graph.Where(mask, x, g.Scalar(0)).Sum(1).Div(mask.Sum(1).Maximum(g.Scalar(1)))
	})
}

// GlobalMaxPool is like [GlobalAvgPool], but takes the maximum.
func GlobalMaxPool() Layer {
	return newGlobalPool("globalmaxpool", graph.Node.Max, func(x, mask graph.Node) graph.Node {
		g := x.Graph()
		padding := graph.Where(mask.Max(1).Unsqueeze(1), g.Scalar(math.Inf(-1)), g.Scalar(0))
		return graph.Where(mask, x, padding).Max(1)
	})
}

// newGlobalPool passes reduceValid a sequence and its mask, of shape (batch, length, 1).
func newGlobalPool(name string, reduce func(graph.Node, ...int) graph.Node, reduceValid func(x, mask graph.Node) graph.Node) Layer {
	return newBuiltinLayer(name, func(s *Scope, x graph.Node) graph.Node {
		switch mask, hasMask := s.Mask(x); {
		case len(x.Shape()) == 3 && hasMask:
			return s.traceProbabilities(x, reduceValid(x, alignMask(mask, x)), false)
		case len(x.Shape()) == 3:
			return s.traceProbabilities(x, reduce(x, 1), false)
		case len(x.Shape()) == 4:
			return s.traceProbabilities(x, reduce(x.Transpose(0, 2, 3, 1), 1, 2), false)
		}
		return s.Errorf("%s needs images or sequences, not %v", name, x.Shape()[1:])
	})
}
