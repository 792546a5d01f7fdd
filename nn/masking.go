package nn

import (
	"fmt"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/numeric"
)

// Masking returns a layer that marks as padding each position of a sequence whose
// features all equal value, and sets those positions to zero. See [Scope.Mask].
func Masking(value float64) Layer {
	return newBuiltinLayer(fmt.Sprintf("masking(%v)", value), func(s *Scope, x graph.Node) graph.Node {
		if len(x.Shape()) != 3 || !numeric.IsFinite(value) {
			return s.Errorf("masking needs a finite value and sequences of shape (length, features), got %v and %v", value, x.Shape()[1:])
		}
		if s.net.model.IsStandardized() {
			return s.Errorf("masking cannot be combined with Config.Standardize, which changes the padding value %v", value)
		}
		g := x.Graph()
		mask := x.NotEqual(g.Scalar(value)).Max(2).StopGradient()
		return s.SetMask(graph.Where(alignMask(mask, x), x, g.Scalar(0)), mask)
	})
}
