package nn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/graph"
)

// Frozen returns a layer whose weights are not trained, and which always runs in
// inference mode. A model file does not record this, so a loaded model trains all its layers.
func Frozen(layer Layer) Layer {
	return withScope(layer, func(s *Scope) { s.isFrozen = s.isFrozen || !s.ignoresFrozen })
}

// withScope returns a layer that runs layer in a copy of its scope, after configure has changed the copy.
func withScope(layer Layer, configure func(*Scope)) Layer {
	return newBuiltinLayer(formatLayer(layer), func(s *Scope, x graph.Node) graph.Node {
		if layer == nil {
			return s.applyLayer(layer, x) // It reports the error.
		}
		scope := *s
		configure(&scope)
		return layer.Forward(&scope, x)
	})
}

// Freeze returns a copy of the model in which exactly the named layers are [Frozen], so
// without names it unfreezes every layer. A name is a layer's index, as in the names
// of its parameters: "2" is the third layer, and "2.0" is the first layer inside it. The names
// given to [Shared] and [Scope.Apply] work too.
func (m *Model) Freeze(layerNames ...string) (*Model, error) {
	if err := m.access.beginRead(); err != nil {
		return nil, err
	}
	defer m.access.endRead()
	for _, name := range layerNames {
		if !m.isLayerName[name] {
			return nil, fmt.Errorf("cannot freeze %q: the model %q has no such layer; choose from %.200s", name, m, strings.Join(slices.Sorted(maps.Keys(m.isLayerName)), ", "))
		}
	}
	layers := make([]Layer, len(m.layers))
	for i, layer := range m.layers {
		layers[i] = freezeSublayers(layer, strconv.Itoa(i), layerNames)
	}
	frozen, err := m.config.allocateModel(m.inputShape, layers, m.batchNormByPosition)
	if err != nil {
		return nil, err
	}
	for _, p := range frozen.tensors {
		if p.hasFrozenUse && p.hasUnfrozenUse {
			return nil, fmt.Errorf("cannot freeze only some of the layers that share %s", p.Name)
		}
	}
	frozen.replaceBoundInstances(m.getBoundInstance)
	frozen.setMetadata(*m.getMetadata())
	frozen.interpolateTensors(m, 1)
	return frozen, nil
}

// freezeSublayers returns layer, which has the given path, with exactly those parts frozen that names lists.
func freezeSublayers(layer Layer, path string, names []string) Layer {
	names = slices.Clone(names)
	if named, ok := layer.(namedLayer); ok {
		return namedLayer{named.inputSchema, func(s *Scope, inputs Nodes) Nodes {
			scope := *s
			scope.setFrozenPaths(names)
			return named.forward(&scope, inputs)
		}}
	}
	return withScope(layer, func(s *Scope) {
		var paths []string
		for _, name := range names {
			if hasNamePrefix(name, path) {
				paths = append(paths, s.path+name[len(path):]) // Another model may reuse the layer at another path.
			} else if parseLayerIndex(name) < 0 {
				paths = append(paths, name) // It is the name of a Shared layer.
			}
		}
		s.setFrozenPaths(paths)
	})
}

// setFrozenPaths does nothing inside the layer of a later call of [Model.Freeze].
func (s *Scope) setFrozenPaths(paths []string) {
	if !s.ignoresFrozen {
		s.ignoresFrozen, s.frozenPaths, s.isFrozen = true, paths, s.isFrozen || slices.Contains(paths, s.path)
	}
}
