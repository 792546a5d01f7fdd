package nn

import "github.com/descent/descent/graph"

// Softmax returns a layer that maps logits to probabilities, along the channel axis of an
// image or the last axis otherwise.
func Softmax() Layer {
	return newBuiltinLayer("softmax", func(s *Scope, x graph.Node) graph.Node {
		if len(x.Shape()) < 2 {
			return s.Errorf("softmax needs examples of at least one axis")
		}
		return x.Softmax(getFeatureAxis(x))
	})
}
