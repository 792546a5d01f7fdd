package nn

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
)

// A batchGraph is a model's graph for a fixed number of examples, with the tensors
// that hold their inputs and targets.
type batchGraph struct {
	batchNodes
	inputNode       graph.Node
	inputs, targets *tensor.Dense
	sampleWeights   *tensor.Dense // It is nil if the examples have no weights.
}

func (b *batchGraph) getRowCount() int { return b.inputs.Shape()[0] }

// fitsBatch reports whether b has the shapes of rowCount examples of data.
func (b *batchGraph) fitsBatch(data *datasets.Set, rowCount int) bool {
	set := (*dataset.Set)(data) // Its accessors do not allocate.
	return b.getRowCount() == rowCount && (b.sampleWeights != nil) == set.HasSampleWeights() &&
		slices.Equal(b.inputs.Shape()[1:], set.InputShape()) && slices.Equal(b.targets.Shape()[1:], set.TargetShape())
}

// newRandomKey returns a zero tensor for the key of [Net.Train].
func (m *Model) newRandomKey() *tensor.Dense { return dense.Zeros(m.Dtype(), []int{randomKeyLength}) }

// newBatchGraph builds the model in training mode, or in inference mode if randomKey is nil.
func (m *Model) newBatchGraph(data *datasets.Set, rowCount int, randomKey *tensor.Dense) (*batchGraph, error) {
	b, err := m.bindBatchGraph(data, rowCount, randomKey)
	if err != nil {
		return nil, err
	}
	b.outputNode = b.net.Forward(b.inputNode)
	return b, nil
}

// bindBatchGraph is newBatchGraph without the forward pass.
func (m *Model) bindBatchGraph(data *datasets.Set, rowCount int, randomKey *tensor.Dense) (*batchGraph, error) {
	inputs, targets, err := m.newTensorPair(rowCount, data.Shape(), data.TargetShape())
	if err != nil {
		return nil, err
	}
	g := graph.New(m.Dtype())
	b := &batchGraph{batchNodes: batchNodes{net: m.Bind(g)}, inputs: inputs, targets: targets}
	if randomKey != nil {
		b.net.Train(g.Param("key", randomKey))
	}
	b.inputNode, b.targetNode = g.Param("input", inputs), g.Param("target", targets)
	if (*dataset.Set)(data).HasSampleWeights() {
		b.sampleWeights = dense.Zeros(m.Dtype(), []int{rowCount})
		b.sampleWeightNode = g.Param("sample_weight", b.sampleWeights)
	}
	return b, nil
}

// fillSampleWeights takes valid example indices.
func (b *batchGraph) fillSampleWeights(data *datasets.Set, examples []int) {
	if b.sampleWeights != nil {
		(*dataset.Set)(data).FillSampleWeights(b.sampleWeights, examples)
	}
}

// newTensorPair allocates rowCount examples of each of two shapes.
func (m *Model) newTensorPair(rowCount int, firstShape, secondShape []int) (first, second *tensor.Dense, err error) {
	first, err = dense.New(m.Dtype(), shapes.Prepend(rowCount, firstShape))
	if err != nil {
		return nil, nil, err
	}
	second, err = dense.New(m.Dtype(), shapes.Prepend(rowCount, secondShape))
	return first, second, err
}

// A batchPlan is a compiled batchGraph, with the results and the error of its last run.
type batchPlan struct {
	*batchGraph
	plan    *graph.Plan
	results []*tensor.Dense
	err     error
}

func (b *batchPlan) runBatch(data *datasets.Set, examples []int) {
	b.err = data.Fill(b.inputs, b.targets, examples)
	if b.err == nil {
		b.fillSampleWeights(data, examples)
		b.results, b.err = b.plan.Run()
	}
}
