package nn

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/descent/descent/graph"
)

// applySequential applies layers in order, each named by its index as in nn.Sequential.
func applySequential(s *Scope, x graph.Node, layers []Layer) graph.Node {
	for i, layer := range layers {
		x = s.Apply(strconv.Itoa(i), layer, x)
	}
	return x
}

// Shared returns a layer that has the same weights as every other layer of the
// model that is shared under the same name.
func Shared(name string, layer Layer) Layer {
	forward := LayerFunc(func(s *Scope, x graph.Node) graph.Node {
		root := *s
		root.path = ""
		return root.Apply(name, layer, x)
	})
	if formatLayer(layer) == customSpec {
		return forward
	}
	return newBuiltinLayer("shared("+url.QueryEscape(name)+","+formatLayer(layer)+")", forward)
}

// parseShared builds the layer of the spec "shared(body)".
func parseShared(body string) (Layer, error) {
	escapedName, layerSpec, _ := strings.Cut(body, ",")
	name, err := url.QueryUnescape(strings.TrimSpace(escapedName))
	if err != nil {
		return nil, err
	}
	layers, err := parseLayerList(layerSpec)
	if err != nil {
		return nil, err
	}
	if len(layers) != 1 {
		return nil, fmt.Errorf("expected a name and 1 layer, got %d layers", len(layers))
	}
	return Shared(name, layers[0]), nil
}
