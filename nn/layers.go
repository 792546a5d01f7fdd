package nn

import "github.com/descent/descent/graph"

// A Layer adds its computation to a graph. It holds only settings, and its weights
// are in the scope, so one Layer can be used in many models.
type Layer interface {
	// Forward returns the output for x, whose first axis is the batch axis.
	Forward(s *Scope, x graph.Node) graph.Node
}

// LayerFunc is a [Layer] written as a function.
type LayerFunc func(s *Scope, x graph.Node) graph.Node

// Forward implements [Layer].
func (f LayerFunc) Forward(s *Scope, x graph.Node) graph.Node { return f(s, x) }

// A builtinLayer is a layer that a spec, and therefore a model file, can describe.
type builtinLayer struct {
	LayerFunc
	spec string
}

// newBuiltinLayer takes the spec from which listLayerFactories rebuilds the layer.
func newBuiltinLayer(spec string, forward LayerFunc) Layer { return builtinLayer{forward, spec} }

// newStatelessLayer is newBuiltinLayer for a layer without parameters.
func newStatelessLayer(spec string, forward func(graph.Node) graph.Node) Layer {
	return newBuiltinLayer(spec, func(_ *Scope, x graph.Node) graph.Node { return forward(x) })
}

// getLastAxisLength returns 0 for a scalar.
func getLastAxisLength(x graph.Node) int {
	shape := x.Shape()
	if len(shape) == 0 {
		return 0
	}
	return shape[len(shape)-1]
}
