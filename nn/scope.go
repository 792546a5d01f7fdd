package nn

import (
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/modelfile"
)

// A Scope is the namespace of one layer in a model. It holds the layer's parameters.
type Scope struct {
	net      *Net
	path     string
	depth    int
	isFrozen bool
	// Inside a layer of [Model.Freeze], frozenPaths replaces the effect of [Frozen].
	ignoresFrozen bool
	frozenPaths   []string
	// initialValues is set while a pretrained layer is traced. It takes a qualified name.
	initialValues func(name string) *tensor.Dense
}

func (s *Scope) qualifyName(name string) string {
	if s.path == "" {
		return name
	}
	return s.path + "." + name
}

// Apply runs a sublayer under a name that becomes part of its parameters' names.
// Layers that are applied under the same name share their weights.
func (s *Scope) Apply(name string, layer Layer, x graph.Node) graph.Node {
	child := *s
	child.path = s.qualifyName(name)
	child.depth++
	child.isFrozen = s.isFrozen || slices.Contains(s.frozenPaths, child.path)
	if _, isRoot := layer.(namedLayer); s.net.isTracing && !isRoot {
		s.net.model.isLayerName[child.path] = true
	}
	return child.applyLayer(layer, x)
}

// applyLayer runs a layer directly in s.
func (s *Scope) applyLayer(layer Layer, x graph.Node) graph.Node {
	switch {
	case s.net.graph.Err() != nil:
		return x
	case layer == nil:
		return s.Errorf("the layer is nil")
	case x == graph.Node{}:
		return s.Errorf("the input %s", zeroNodeDescription)
	case len(x.Shape()) == 0:
		return s.Errorf("the input has no batch axis")
	case s.net.isTracing:
		if err := s.net.traceLayer(layer, s.depth); err != nil {
			return s.net.graph.Errorf("%w", err)
		}
	}
	ruleCount := len(s.net.pendingRules)
	y := layer.Forward(s, x)
	s.net.publishRules(ruleCount, y)
	return y
}

// Training reports whether the layer is being built in training mode.
func (s *Scope) Training() bool { return s.net.randomKey != graph.Node{} && !s.isFrozen }

// NewRandomStream returns a key and an unused stream for [graph.Random], in training
// mode. The random numbers are constant within a step, and change with each step.
func (s *Scope) NewRandomStream() (key graph.Node, stream uint64) {
	if !s.Training() {
		return s.Errorf("random streams are available only in training mode"), 0
	}
	// Other models in the graph may use the same key.
	s.net.lastStream = max(s.net.lastStream, unwrapGraph(s.net.graph).MaxRandomStream()) + 1
	return s.net.randomKey, s.net.lastStream
}

// Param returns the layer's parameter of the given name and shape. A parameter
// whose name ends in "bias" is excluded from the L2 penalty.
func (s *Scope) Param(name string, init Initializer, shape ...int) graph.Node {
	return s.declareParam(Param{Name: name, shape: slices.Clone(shape), initializer: init})
}

// Buffer is like Param, for a tensor that is saved with the model but that only
// Update changes.
func (s *Scope) Buffer(name string, init Initializer, shape ...int) graph.Node {
	return s.declareParam(Param{Name: name, shape: slices.Clone(shape), initializer: init, isBuffer: true})
}

// lookupParam returns nil if the layer has not declared the name.
func (s *Scope) lookupParam(name string) *Param {
	return s.net.model.tensorsByName[s.qualifyName(name)]
}

// declareParam returns the node of a tensor. During tracing, it adds a new tensor to the model.
func (s *Scope) declareParam(p Param) graph.Node {
	net, qualifiedName, existing := s.net, s.qualifyName(p.Name), s.lookupParam(p.Name)
	switch {
	case existing != nil && slices.Equal(existing.shape, p.shape):
		return s.useParam(existing)
	case existing != nil:
		return s.Errorf("%s has shape %v, not %v", p.Name, tensor.Shape(existing.shape), tensor.Shape(p.shape))
	case !net.isTracing:
		return s.Errorf("%s was not declared when the model was created", p.Name)
	case p.initializer == nil:
		return s.Errorf("%s has no initializer", p.Name)
	case strings.HasPrefix(qualifiedName, modelfile.StatePrefix):
		return s.Errorf("names that begin with %q are reserved for checkpoints", modelfile.StatePrefix)
	}
	p.Name, p.isBuffer = qualifiedName, p.isBuffer || s.isFrozen
	net.model.tensors = append(net.model.tensors, &p)
	net.model.tensorsByName[p.Name] = &p
	net.nodes[&p] = net.graph.Input(p.Name, p.shape...)
	return s.useParam(&p)
}

// useParam returns the node of a declared tensor. During tracing, it records how the layer uses it.
func (s *Scope) useParam(p *Param) graph.Node {
	if s.net.isTracing {
		p.hasFrozenUse, p.hasUnfrozenUse = p.hasFrozenUse || s.isFrozen, p.hasUnfrozenUse || !s.isFrozen
		if err := s.traceInitialValue(p); err != nil {
			return s.Errorf("%w", err)
		}
	}
	return s.net.nodes[p]
}

// Errorf is like [graph.Graph.Errorf], and prefixes the error with the layer's name.
func (s *Scope) Errorf(format string, args ...any) graph.Node {
	return s.net.graph.Errorf("layer %s: "+format, append([]any{s.path}, args...)...)
}
