package nn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/shapes"
)

// These bound the work that a spec, and therefore a model file, can request. They
// apply to every model that a spec describes, so that any saved model also loads.
// A spec cannot describe a custom layer, so they do not apply inside or after one.
const (
	maxSpecLayers = 1000
	maxSpecNodes  = 200_000
)

// maxLayerDepth turns unbounded recursion in a custom layer into an error.
const maxLayerDepth = 1000

// traceModel builds a model's graph once, to find its output shape and its
// parameters. It allocates no tensors.
func (c Config) traceModel(inputShape []int, layers []Layer, batchNormByPosition bool) (*Model, error) {
	c.Dtype, c.Classes = cmp.Or(c.Dtype, tensor.Float32), slices.Clone(c.Classes)
	if c.Standardize != nil {
		c.Standardize = new(*c.Standardize)
	}
	metadata := c.newMetadata()
	if err := validateStandardization(metadata.standardization); err != nil {
		return nil, err
	}
	if len(layers) == 0 {
		return nil, errors.New("a model needs at least one layer")
	}
	layers, err := c.snapshotModels(layers)
	if err != nil {
		return nil, err
	}
	m := &Model{config: c, inputShape: slices.Clone(inputShape), layers: layers, isLayerName: map[string]bool{}}
	m.setMetadata(metadata)
	m.tensorsByName, m.batchNormByPosition = map[string]*Param{}, batchNormByPosition
	m.predictor.compilePlan = func(rowCount int) (*inferencePlan, error) { return m.compileInference(rowCount, m.inputShape) }

	const rowCount = 2 // With 1, a layer that drops the batch axis could go undetected.
	g := graph.New(c.Dtype)
	net := &Net{model: m, graph: g, nodes: map[*Param]graph.Node{}, isTracing: true}
	net.Train(g.Input("key", randomKeyLength))
	output := net.Forward(g.Input("input", shapes.Prepend(rowCount, inputShape)...))
	batchShape := output.Shape()
	if err := g.Err(); err != nil {
		return nil, err
	}
	if len(batchShape) == 0 || batchShape[0] != rowCount {
		return nil, fmt.Errorf("the layers map %d examples to shape %v; the first axis must remain the batch axis", rowCount, batchShape)
	}
	m.outputShape = batchShape[1:]
	if classCount := len(c.Classes); classCount > m.getMaxClassCount() {
		return nil, fmt.Errorf("%d classes are named, but the model has %d outputs", classCount, m.getOutputWidth())
	}
	m.isStochastic, m.hasBufferUpdates = net.lastStream > 0, len(net.updates) > 0
	m.findOutputActivation(net, output)
	m.boundTensors = findBoundTensors(g)
	m.guardBoundModels()
	m.batchNormByPosition = m.batchNormByPosition && m.hasSequenceBatchNorm
	hasCustomLayers := net.hasCustomLayers // The closures must not keep the graph alive.
	m.couplesExamplesInTraining = sync.OnceValue(func() bool { return hasCustomLayers && m.detectCoupling(true) })
	m.couplesExamplesInInference = sync.OnceValue(func() bool { return hasCustomLayers && m.detectCoupling(false) })
	m.sortTrainableFirst()
	return m, nil
}

// traceLayer counts one application of a layer, at the given nesting depth, against the limits.
func (n *Net) traceLayer(layer Layer, depth int) error {
	n.layerCount++
	n.hasCustomLayers = n.hasCustomLayers || formatLayer(layer) == customSpec
	switch {
	case depth > maxLayerDepth:
		return fmt.Errorf("layers are nested deeper than the limit of %d", maxLayerDepth)
	case !n.hasCustomLayers && (n.layerCount > maxSpecLayers || len(n.graph.ExprGraph().AllNodes()) > maxSpecNodes):
		return fmt.Errorf("the model has more than the limit of %d layers, or of %d operations", maxSpecLayers, maxSpecNodes)
	}
	return nil
}
