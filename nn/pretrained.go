package nn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/preprocess"
)

// A modelSnapshot is an immutable copy of what a new model takes from a trained one.
type modelSnapshot struct {
	layers     []Layer
	values     map[string]*tensor.Dense // by the tensors' names in the trained model
	inputShape []int
	metadata   *modelMetadata
}

func (m *Model) takeSnapshot() (*modelSnapshot, error) {
	if m == nil {
		return nil, errors.New("the model is nil")
	}
	if err := m.access.beginRead(); err != nil {
		return nil, err
	}
	defer m.access.endRead()
	switch {
	case m.inputSchema != nil:
		return nil, errors.New("a model with named inputs has no list of layers and cannot be a layer; load its weights into another with LoadWeightsWith")
	case m.batchNormByPosition:
		return nil, errors.New("the model's batchnorm layers normalize each position of a sequence, as in format version 1, which a new model cannot do")
	case slices.ContainsFunc(m.boundModels, func(bound boundModel) bool { return bound.instance != bound.original }):
		return nil, errors.New("the model is a clone with a custom layer that binds another model; use the original")
	}
	if err := m.checkAllocation("a copy of the weights", m.storage.Len()); err != nil {
		return nil, err
	}
	snapshot := &modelSnapshot{values: map[string]*tensor.Dense{}, inputShape: m.inputShape, metadata: m.getMetadata()}
	for i, value := range m.splitStorage(m.storage.Clone()) {
		snapshot.values[m.tensors[i].Name] = value
	}
	for _, layer := range m.layers {
		// An older snapshot would only hold memory.
		if pretrained, ok := layer.(pretrainedLayer); ok {
			layer = pretrained.layer
		}
		snapshot.layers = append(snapshot.layers, layer)
	}
	return snapshot, nil
}

// Layers returns the model's layers, each with a copy of its current weights. In a new model,
// those are the layer's initial values, and a frozen layer is still frozen. A new model that starts
// with the first layer also takes this model's input preprocessing and standardization.
// Printing a layer shows its spec.
func (m *Model) Layers() ([]Layer, error) {
	snapshot, err := m.takeSnapshot()
	if err != nil {
		return nil, err
	}
	layers := make([]Layer, len(snapshot.layers))
	for i, layer := range snapshot.layers {
		layers[i] = pretrainedLayer{layer, snapshot, strconv.Itoa(i)}
	}
	return layers, nil
}

// Forward implements [Layer]. As a layer, a model is like a [Sequential] of its [Model.Layers]
// that applies its own standardization. [New] copies its weights, so the two models are independent.
func (m *Model) Forward(s *Scope, x graph.Node) graph.Node {
	outer := s.net.model
	layer, err := outer.config.resolveModelLayer(m, s.net.isTracing)
	if err != nil {
		return s.Errorf("%w", err)
	}
	// A block formats its spec when it is constructed.
	if s.net.isTracing && !s.net.hasCustomLayers && !strings.Contains(outer.String(), formatLayer(layer)) {
		return s.Errorf("the model's standardization changed after the enclosing block was constructed; load the weights first")
	}
	return layer.Forward(s, x)
}

// snapshotModels gives c its own table of model layers, and returns a copy of layers in which each
// model is replaced by its snapshot.
func (c *Config) snapshotModels(layers []Layer) (_ []Layer, err error) {
	inherited := c.modelLayers
	c.modelLayers, layers = map[*Model]Layer{}, slices.Clone(layers)
	maps.Copy(c.modelLayers, inherited)
	for i, layer := range layers {
		source, isModel := layer.(*Model)
		if !isModel {
			continue
		}
		layers[i], err = c.resolveModelLayer(source, true)
		if err != nil {
			return nil, fmt.Errorf("layer %d: %w", i, err)
		}
	}
	return layers, nil
}

// resolveModelLayer returns the layer that stands for source in a model with the config c. That
// model and its clones keep the layer from the first trace, however source changes later.
func (c Config) resolveModelLayer(source *Model, isTracing bool) (Layer, error) {
	if layer, ok := c.modelLayers[source]; ok {
		return layer, nil
	}
	if !isTracing {
		return nil, errors.New("the inner model was not applied when the outer model was created")
	}
	snapshot, err := source.takeSnapshot()
	if err != nil {
		return nil, err
	}
	c.modelLayers[source] = pretrainedLayer{newModelBlock(snapshot.metadata.standardization, snapshot.layers), snapshot, ""}
	return c.modelLayers[source], nil
}

// formatAsLayer returns the spec of the model as a layer of another.
func (m *Model) formatAsLayer() string {
	if m == nil {
		return customSpec
	}
	return formatLayer(newModelBlock(m.getMetadata().standardization, m.layers))
}

// newModelBlock is Sequential after a standardization, which may be nil.
func newModelBlock(standardization *preprocess.Scale, layers []Layer) Layer {
	if standardization == nil {
		return Sequential(layers...)
	}
	layerSpec := fmt.Sprintf("standardized(%v,%v,%s)", standardization.Mean, standardization.StdDev, formatLayers(layers))
	return newBuiltinLayer(layerSpec, func(s *Scope, x graph.Node) graph.Node {
		return applySequential(s, standardize(x, standardization), layers)
	})
}

// parseStandardized builds the layer of the spec "standardized(body)".
func parseStandardized(body string) (Layer, error) {
	fields := strings.SplitN(body, ",", 3)
	if len(fields) != 3 {
		return nil, errors.New("expected a mean, a standard deviation and layers")
	}
	mean, meanErr := strconv.ParseFloat(strings.TrimSpace(fields[0]), 64)
	stdDev, stdDevErr := strconv.ParseFloat(strings.TrimSpace(fields[1]), 64)
	if meanErr != nil || stdDevErr != nil {
		return nil, errors.New("the mean and the standard deviation must be numbers")
	}
	standardization := &preprocess.Scale{Mean: mean, StdDev: stdDev}
	if err := validateStandardization(standardization); err != nil {
		return nil, err
	}
	layers, err := parseLayerList(fields[2])
	return newModelBlock(standardization, layers), err
}

// A pretrainedLayer is a layer whose initial values come from a snapshot.
type pretrainedLayer struct {
	layer    Layer
	snapshot *modelSnapshot
	// sourcePath is the layer's name in the snapshot, or "" for the whole model.
	sourcePath string
}

func (l pretrainedLayer) String() string { return formatLayer(l.layer) }

func (l pretrainedLayer) Forward(s *Scope, x graph.Node) graph.Node {
	// An enclosing snapshot is more recent than one among its layers.
	if !s.net.isTracing || s.initialValues != nil {
		return l.layer.Forward(s, x)
	}
	if s.takesModelInput(l.snapshot.inputShape) && (l.sourcePath == "" || l.sourcePath == "0") {
		if err := s.net.model.inheritPreprocessing(l.snapshot.metadata, l.sourcePath == ""); err != nil {
			return s.Errorf("%w", err)
		}
	}
	scope := *s
	scope.initialValues = func(name string) *tensor.Dense {
		// Only a Shared layer has tensors outside s.path, and their names do not depend on its index.
		if relativeName, ok := strings.CutPrefix(name, s.path+"."); ok {
			name = joinNames(l.sourcePath, relativeName)
		}
		return l.snapshot.values[name]
	}
	return l.layer.Forward(&scope, x)
}

// takesModelInput reports, during tracing, whether the layer of s is the model's first,
// and the model's input has the given shape, except for the length of a sequence.
func (s *Scope) takesModelInput(shape []int) bool {
	// The path of a Shared layer does not show its index, but only its enclosing blocks precede a first layer.
	isFirst := strings.Trim(s.path, "0.") == "" || s.net.layerCount == s.depth && !s.net.hasCustomLayers
	inputShape := s.net.model.inputShape
	return isFirst && (slices.Equal(inputShape, shape) || preprocess.IsResizedSequence(inputShape, shape))
}

// inheritPreprocessing gives a model that is being traced the input preprocessing of source.
// isStandardizedByLayer reports whether the first layer applies the standardization of source.
func (m *Model) inheritPreprocessing(source *modelMetadata, isStandardizedByLayer bool) error {
	metadata := *m.getMetadata()
	metadata.preprocessor = source.preprocessor.WithoutTarget().AdaptToShape(m.inputShape)
	switch {
	case isStandardizedByLayer && source.standardization != nil && metadata.standardization != nil:
		return errors.New("both Config.Standardize and the model in the first layer standardize the inputs; set only one")
	case !isStandardizedByLayer && metadata.standardization == nil:
		metadata.standardization = source.standardization
	}
	m.setMetadata(metadata)
	return nil
}

// traceInitialValue gives p its value from the enclosing pretrained layer, if there is one.
func (s *Scope) traceInitialValue(p *Param) error {
	if s.initialValues == nil {
		return nil
	}
	switch value := s.initialValues(p.Name); {
	case value == nil:
		return fmt.Errorf("the trained model has no value for %s", p.Name)
	case !slices.Equal(value.Shape(), p.shape):
		return fmt.Errorf("%s was trained with shape %v, but the layer's input now needs %v", p.Name, value.Shape(), tensor.Shape(p.shape))
	case p.initialValue != nil && p.initialValue != value && !p.initialValue.Eq(value):
		return fmt.Errorf("two trained models have different values for the shared tensor %s", p.Name)
	default:
		p.initialValue = value
		return nil
	}
}

// copyInitialValues replaces the values of the tensors of pretrained layers.
func (m *Model) copyInitialValues() error {
	for _, p := range m.tensors {
		if p.initialValue == nil {
			continue
		}
		value, err := dense.As(m.Dtype(), p.initialValue)
		if err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
		dense.Vector(p.Value).Copy(dense.Vector(value))
	}
	return nil
}

// ReplaceHead returns a new model with the layers before index, and their weights, followed by head.
// A negative index counts from the end, so -1 replaces the last layer. The new model keeps the
// input preprocessing, and has no classes, target scale or loss until it is trained.
func (m *Model) ReplaceHead(index int, head ...Layer) (*Model, error) {
	layers, err := m.Layers()
	if err != nil {
		return nil, err
	}
	keptCount := index
	if index < 0 {
		keptCount += len(layers)
	}
	if keptCount < 1 || keptCount > len(layers) {
		return nil, fmt.Errorf("head index %d must keep from 1 to all %d layers of the model %q", index, len(layers), m)
	}
	config := m.config
	config.Classes, config.Standardize = nil, nil // The first layer has the current standardization.
	return config.New(m.inputShape, slices.Concat(layers[:keptCount], head)...)
}
