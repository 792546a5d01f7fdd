package nn

import (
	"slices"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/spec"
)

// Sequential returns a block that applies some layers in order. Their parameters are
// named as in a nested nn.Sequential, such as "2.0.weight".
func Sequential(layers ...Layer) Layer {
	layers = slices.Clone(layers)
	return newBuiltinLayer("sequential("+formatLayers(layers)+")", func(s *Scope, x graph.Node) graph.Node {
		return applySequential(s, x, layers)
	})
}

// Residual returns a block that adds its input to the output of some layers, whose
// parameters are named as in [Sequential]. If the last layer is a [Shortcut], the block
// adds the shortcut's output instead of the input.
func Residual(layers ...Layer) Layer {
	branch, shortcut := slices.Clone(layers), Layer(nil)
	if len(layers) > 0 {
		last, isShortcut := layers[len(layers)-1].(shortcutLayer)
		if isShortcut {
			branch, shortcut = branch[:len(branch)-1], Sequential(last.layers...)
		}
	}
	return newBuiltinLayer("residual("+formatLayers(layers)+")", func(s *Scope, x graph.Node) graph.Node {
		y := applySequential(s, x, branch)
		if shortcut != nil {
			x = s.Apply("shortcut", shortcut, x)
		}
		if !slices.Equal(y.Shape(), x.Shape()) && x.Graph().Err() == nil {
			return s.Errorf("a residual block must preserve the shape %v, but returns %v; end it with a shortcut(...) to that shape", x.Shape()[1:], y.Shape()[1:])
		}
		return x.Add(y)
	})
}

// Shortcut returns the projection of a [Residual] block that changes the shape. It must be
// the block's last layer, and applies layers to the block's input. Their parameters
// have names such as "2.shortcut.0.weight".
func Shortcut(layers ...Layer) Layer { return shortcutLayer{slices.Clone(layers)} }

type shortcutLayer struct{ layers []Layer }

func (shortcutLayer) Forward(s *Scope, _ graph.Node) graph.Node {
	return s.Errorf("shortcut must be the last layer of a residual block")
}

func (l shortcutLayer) formatSpec() string { return "shortcut(" + formatLayers(l.layers) + ")" }

// Concat returns a skip connection, as in a U-Net or a DenseNet: its output is its input
// followed by the output of some layers, along the channel axis of an image or the
// last axis otherwise. The parameters are named as in [Sequential].
func Concat(layers ...Layer) Layer {
	layers = slices.Clone(layers)
	return newBuiltinLayer("concat("+formatLayers(layers)+")", func(s *Scope, x graph.Node) graph.Node {
		if len(x.Shape()) < 2 {
			return s.Errorf("concat needs examples of at least one axis")
		}
		y, axis := applySequential(s, x, layers), getFeatureAxis(x)
		if x.Graph().Err() != nil {
			return y
		}
		inputShape, outputShape := x.Shape(), y.Shape()
		if len(inputShape) != len(outputShape) || !slices.Equal(inputShape[:axis], outputShape[:axis]) || !slices.Equal(inputShape[axis+1:], outputShape[axis+1:]) {
			return s.Errorf("a concat block may change only axis %d of the shape %v, but returns %v", axis-1, inputShape[1:], outputShape[1:])
		}
		return graph.Concat(axis, x, y)
	})
}

// getFeatureAxis returns the channel axis of a batch of images, and the last axis of any other batch.
func getFeatureAxis(x graph.Node) int {
	if len(x.Shape()) == 4 {
		return 1
	}
	return len(x.Shape()) - 1
}

// newBlockFactory returns the factory of a block whose arguments are a list of layers.
func newBlockFactory(name string, newBlock func(...Layer) Layer) spec.Factory[Layer] {
	return newBodyFactory(name+"(layer layer ...)", func(body string) (Layer, error) {
		layers, err := parseLayerList(body)
		return newBlock(layers...), err
	})
}

// newBodyFactory returns the factory of a layer that parses the text between its parentheses.
func newBodyFactory(usage string, parseBody func(body string) (Layer, error)) spec.Factory[Layer] {
	return spec.Factory[Layer]{Usage: usage, Build: func(a *spec.Arguments) Layer {
		layer, err := parseBody(a.Body)
		if err != nil {
			a.Errorf("%w", err)
		}
		return layer
	}}
}
