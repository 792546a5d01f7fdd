package nn

import (
	"fmt"

	"github.com/descent/descent/graph"
)

// Dropout returns a layer that, in training, zeroes each element with probability p
// and scales the rest by 1/(1−p). The trainer's seed determines the mask.
func Dropout(p float64) Layer {
	return newBuiltinLayer(fmt.Sprintf("dropout(%v)", p), func(s *Scope, x graph.Node) graph.Node {
		if !(p >= 0 && p < 1) {
			return s.Errorf("dropout needs a probability of at least 0 and below 1, not %v", p)
		}
		if !s.Training() || p == 0 || s.net.skipsDropout {
			return x
		}
		key, stream := s.NewRandomStream()
		return s.traceProbabilities(x, x.Dropout(p, key, stream), true)
	})
}
