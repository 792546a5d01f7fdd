package nn

import (
	"strings"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/op"
)

// randomKeyLength is the number of elements in a key of [graph.Random].
const randomKeyLength = 2

// A Net is a model bound to one graph, for writing custom losses and training
// loops. Its parameters share the model's memory.
type Net struct {
	model *Model
	graph *graph.Graph
	nodes map[*Param]graph.Node
	masks maskTable

	randomKey  graph.Node // It is set only in training mode.
	lastStream uint64
	updates    []Update
	// pendingRules are those of the layers that are being applied.
	pendingRules     []bufferRule
	hasManualUpdates bool
	// batchNorms lists the applications of batchnorm that use batch statistics.
	batchNorms []batchNormStatistics
	// skipsDropout is set while those statistics are measured for inference.
	skipsDropout bool

	// rowCount and namedOutputs describe the latest forward pass.
	rowCount        int
	namedOutputs    Nodes
	auxiliaryLosses []auxiliaryLoss

	// isTracing is set while traceModel runs, which reads the other fields of this group.
	isTracing       bool
	layerCount      int
	hasCustomLayers bool
	probabilities   probabilityTrace
}

// An Update is the value that a buffer, such as a running mean, should take
// after a training step.
type Update struct {
	Buffer *tensor.Dense
	Next   graph.Node
}

// Bind adds the model's parameters to a graph of the same element type.
//
// A custom layer may bind another model. The outer model then saves and loads
// the inner model's tensors with its own, and does not train them.
//
// [Net.Forward] applies the model's [Config.Standardize], but not the column scales of a
// table, which a [datasets.Set] applies to its batches.
func (m *Model) Bind(g *graph.Graph) *Net {
	m = m.resolveInstance(g)
	values := make([]*tensor.Dense, len(m.tensors))
	for i, p := range m.tensors {
		values[i] = p.Value
	}
	return m.bindValues(g, values)
}

// bindValues is Bind with other values for m.tensors. A nil value becomes a graph input.
func (m *Model) bindValues(g *graph.Graph, values []*tensor.Dense) *Net {
	n := &Net{model: m, graph: g, nodes: map[*Param]graph.Node{}}
	for i, p := range m.tensors {
		if values[i] == nil {
			n.nodes[p] = g.Input(p.Name, p.shape...)
		} else {
			n.nodes[p] = g.Param(p.Name, values[i])
		}
	}
	return n
}

// Train makes later calls of Forward build the model in training mode.
// The key is passed to [graph.Random], and should change at each step. Each step of an
// optimizer on a [graph.Objective] then also updates the running statistics.
func (n *Net) Train(key graph.Node) { n.randomKey = key }

// Params returns the nodes of the trainable parameters, in the order of [Model.Params].
func (n *Net) Params() []graph.Node {
	nodes := make([]graph.Node, n.model.trainableCount)
	for i := range nodes {
		nodes[i] = n.nodes[n.model.tensors[i]]
	}
	return nodes
}

// Forward returns the model's output for x, whose first axis is the batch axis.
// It may be called several times, and all calls share the weights. A sequence may
// have any length that the layers allow.
func (n *Net) Forward(x graph.Node) graph.Node {
	m := n.model
	if shape := x.Shape(); len(shape) == 0 || !m.matchesInputShape(shape[1:]) {
		return n.graph.Errorf("the model takes a batch of inputs of shape %v, not %v", m.InputShape(), shape)
	}
	n.rowCount = x.Shape()[0]
	x = standardize(x, m.getMetadata().standardization)
	defer activateNet(n)()
	return applySequential(&Scope{net: n}, x, m.layers)
}

// buildL2Penalty returns half the sum of the squared weights, excluding biases.
func (n *Net) buildL2Penalty() graph.Node {
	sum := n.graph.Scalar(0)
	for i, x := range n.Params() {
		p := n.model.tensors[i]
		if !p.isBias && !strings.HasSuffix(p.Name, "bias") {
			sum = sum.Add(x.Square().Sum())
		}
	}
	return sum.Scale(0.5)
}

// unwrapGraph returns the internal representation of g.
func unwrapGraph(g *graph.Graph) *exprgraph.Graph { return exprgraph.GraphOf((*op.Builder)(g)) }
