package nn

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/packing"
	"github.com/descent/descent/internal/shapes"
)

// Nodes maps the names of a model's inputs or outputs to nodes whose first axis is the batch axis.
type Nodes = map[string]graph.Node

// A NamedForward computes a model's named outputs from its named inputs. Like the forward
// method of a PyTorch module, it runs each layer under a name, with [Scope.Apply].
type NamedForward func(s *Scope, inputs Nodes) Nodes

// namedFields describes a model with named inputs and outputs, and is zero for any other.
// Such a model has one layer, which maps packed inputs to packed outputs, so batching,
// checkpoints and prediction treat it like any other model.
type namedFields struct {
	inputSchema, outputSchema packing.Schema
	namedHeads                []head // in the order of outputSchema
}

// NewNamed is like [New], for a model with named inputs and outputs. inputs holds the shape of
// one example of each input, which is empty for a scalar such as an index.
func NewNamed(inputs map[string]tensor.Shape, forward NamedForward) (*Model, error) {
	return Config{}.NewNamed(inputs, forward)
}

// NewNamed returns a model with named inputs and outputs. It trains on a set from
// [datasets.FromNamedTensors] with [NamedLosses], and predicts with [Model.PredictNamed].
func (c Config) NewNamed(inputs map[string]tensor.Shape, forward NamedForward) (*Model, error) {
	switch {
	case len(inputs) == 0 || forward == nil:
		return nil, errors.New("a model with named inputs needs at least 1 input and a forward function")
	case c.Standardize != nil || c.Classes != nil:
		return nil, errors.New("a model with named inputs and outputs supports neither Config.Standardize nor Config.Classes")
	}
	schema := packing.NewSchema(inputs, func(shape tensor.Shape) []int { return shape })
	for _, field := range schema {
		if err := shapes.Check(field.Shape); err != nil {
			return nil, fmt.Errorf("input %q: %w", field.Name, err)
		}
	}
	return c.New(tensor.Shape{schema.Size()}, namedLayer{schema, forward})
}

// A namedLayer is the only layer of a model with named inputs and outputs.
type namedLayer struct {
	inputSchema packing.Schema
	forward     NamedForward
}

func (l namedLayer) Forward(s *Scope, packed graph.Node) graph.Node {
	net, m := s.net, s.net.model
	inputs := Nodes{}
	for i, field := range l.inputSchema {
		inputs[field.Name] = unpackField(l.inputSchema, i, packed)
	}
	net.namedOutputs = l.computeOutputs(s, inputs)
	if net.graph.Err() != nil {
		return packed
	}
	var segments []graph.Node
	for _, field := range m.outputSchema {
		segments = append(segments, net.namedOutputs[field.Name].Reshape(net.rowCount, -1))
	}
	return graph.Concat(1, segments[0], segments[1:]...)
}

// computeOutputs runs the forward function in the root namespace, and validates its result.
// During tracing, it records the model's inputs and outputs.
func (l namedLayer) computeOutputs(s *Scope, inputs Nodes) Nodes {
	net, m, root := s.net, s.net.model, *s
	root.path = ""
	outputs := l.forward(&root, inputs)
	net.publishRules(0, slices.Collect(maps.Values(outputs))...)
	schema, err := describeBatch(outputs, net.rowCount)
	switch {
	case net.graph.Err() != nil:
	case err != nil:
		net.graph.Errorf("outputs: %w", err)
	case net.isTracing:
		m.namedFields = namedFields{inputSchema: l.inputSchema, outputSchema: schema}
		for _, field := range schema {
			h := head{outputName: field.Name, outputShape: field.Shape}
			if len(field.Shape) == 0 {
				h.outputShape = []int{1} // A data set gives a scalar target that shape.
			}
			h.findOutputActivation(net, outputs[field.Name])
			m.namedHeads = append(m.namedHeads, h)
		}
	case !schema.Equal(m.outputSchema):
		net.graph.Errorf("the model was created with the outputs %v, but now returns %v", m.outputSchema, schema)
	}
	return outputs
}

const zeroNodeDescription = "is the zero Node, which a map of Nodes returns for a missing name"

// describeBatch returns the schema of nodes that each hold rowCount examples.
func describeBatch(nodes Nodes, rowCount int) (packing.Schema, error) {
	if _, hasEmptyName := nodes[""]; hasEmptyName || len(nodes) == 0 {
		return nil, errors.New("expected at least 1 node, and a name for each")
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if nodes[name] == (graph.Node{}) {
			return nil, fmt.Errorf("%q %s", name, zeroNodeDescription)
		}
		if shape := nodes[name].Shape(); len(shape) == 0 || shape[0] != rowCount {
			return nil, fmt.Errorf("%q has shape %v, but its first axis must be the batch axis, of length %d", name, shape, rowCount)
		}
	}
	return packing.NewSchema(nodes, func(x graph.Node) []int { return x.Shape()[1:] }), nil
}

// unpackField returns the field at index of a batch of packed examples.
func unpackField(schema packing.Schema, index int, packed graph.Node) graph.Node {
	start, end := schema.GetSegment(index)
	return packed.Slice(1, start, end).Reshape(shapes.Prepend(-1, schema[index].Shape)...)
}

// checkInputSchema takes nil for one unnamed tensor.
func (m *Model) checkInputSchema(schema packing.Schema) error {
	if !schema.Equal(m.inputSchema) {
		return fmt.Errorf("the model's inputs are %v, but got %v", m.inputSchema, schema)
	}
	return nil
}

// ForwardNamed is [Net.Forward] for a model with named inputs and outputs. After an error,
// which the graph records, each output is an invalid node.
func (n *Net) ForwardNamed(inputs Nodes) Nodes {
	m := n.model
	if m.inputSchema != nil && len(inputs[m.inputSchema[0].Name].Shape()) > 0 {
		n.rowCount = inputs[m.inputSchema[0].Name].Shape()[0]
	}
	schema := packing.NewSchema(inputs, func(x graph.Node) []int { return x.Shape()[min(1, len(x.Shape())):] })
	err := m.checkInputSchema(schema)
	if err == nil {
		_, err = describeBatch(inputs, n.rowCount)
	}
	var outputs Nodes
	if err == nil {
		defer activateNet(n)()
		outputs = m.layers[0].(namedLayer).computeOutputs(&Scope{net: n}, inputs)
		err = n.graph.Err()
	}
	if err != nil {
		invalid := n.graph.Errorf("%w", err)
		outputs = Nodes{}
		for _, field := range m.outputSchema {
			outputs[field.Name] = invalid
		}
	}
	return outputs
}

// PredictNamed is [Model.Predict] for a model with named inputs and outputs. The inputs may
// hold integers or floating-point numbers, and are not scaled.
func (m *Model) PredictNamed(inputs map[string]*tensor.Dense) (map[string]*tensor.Dense, error) {
	if err := m.access.beginRead(); err != nil {
		return nil, err
	}
	defer m.access.endRead()
	schema, packed, err := dataset.PackTensors(inputs)
	if err != nil {
		return nil, fmt.Errorf("inputs: %w", err)
	}
	if err := m.checkInputSchema(schema); err != nil {
		return nil, err
	}
	if m.Dtype() == tensor.Float32 {
		return predictPacked(m, append(packed.Float32s, dense.Convert[float32](packed.Float64s)...))
	}
	return predictPacked(m, append(packed.Float64s, dense.Convert[float64](packed.Float32s)...))
}

// predictPacked takes inputs of the model's element type.
func predictPacked[T float32 | float64](m *Model, inputs []T) (map[string]*tensor.Dense, error) {
	rowCount := len(inputs) / m.inputSchema.Size()
	packed, err := dense.New(m.Dtype(), shapes.Prepend(rowCount, m.outputShape))
	if err != nil {
		return nil, err
	}
	if err := m.computeOutputs(&m.predictor, dense.Vector(packed), dense.Vector(dense.Wrap(inputs, []int{len(inputs)})), rowCount); err != nil {
		return nil, err
	}
	outputs := map[string]*tensor.Dense{}
	for i, field := range m.outputSchema {
		outputs[field.Name] = dense.Wrap(packing.ExtractField(m.outputSchema, i, dense.Data[T](packed)), shapes.Prepend(rowCount, field.Shape))
	}
	return outputs, nil
}

var errNamedInputs = errors.New("the model has named inputs; use PredictNamed")
