package nn

import (
	"fmt"
	"slices"
	"sync"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/preprocess"
	"github.com/descent/descent/internal/shapes"
)

// A specialization is a model's output shape and compiled plans for one input shape.
type specialization struct {
	inputShape, outputShape []int // of one example
	predictor               *predictor
}

// maxCachedLengths bounds the sequence lengths, other than its own, for which a model keeps plans.
const maxCachedLengths = 16

// A specializationCache holds the most recently used specializations, the latest last.
type specializationCache struct {
	mu      sync.Mutex
	entries []specialization
}

func (c *specializationCache) findEntry(inputShape []int) (entry specialization, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	index := slices.IndexFunc(c.entries, func(e specialization) bool { return slices.Equal(e.inputShape, inputShape) })
	if index < 0 {
		return specialization{}, false
	}
	entry = c.entries[index]
	c.entries = append(slices.Delete(c.entries, index, index+1), entry)
	return entry, true
}

func (c *specializationCache) addEntry(entry specialization) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.entries) == maxCachedLengths {
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries = append(c.entries, entry)
}

func (c *specializationCache) clearEntries() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = nil
}

// matchesInputShape reports whether shape is the model's input shape, or differs from it only in
// the length of a sequence, (length) or (length, features). The layers may still reject that length.
func (m *Model) matchesInputShape(shape []int) bool {
	if slices.Equal(shape, m.inputShape) {
		return true
	}
	preprocessor := m.getMetadata().preprocessor
	return preprocess.IsResizedSequence(shape, m.inputShape) && (preprocessor == nil || !preprocessor.IsTabular())
}

// specializeShape takes a shape that matchesInputShape accepts. It returns an error if a layer rejects its length.
func (m *Model) specializeShape(inputShape []int) (specialization, error) {
	if slices.Equal(inputShape, m.inputShape) {
		return specialization{m.inputShape, m.outputShape, &m.predictor}, nil
	}
	if entry, ok := m.predictor.otherLengths.findEntry(inputShape); ok {
		return entry, nil
	}
	inputShape = slices.Clone(inputShape)
	g := graph.New(m.Dtype())
	output := m.bindValues(g, make([]*tensor.Dense, len(m.tensors))).Forward(g.Input("input", shapes.Prepend(1, inputShape)...))
	if err := g.Err(); err != nil {
		return specialization{}, fmt.Errorf("the layers do not accept a length of %d instead of %d: %w", inputShape[0], m.inputShape[0], err)
	}
	if shape := output.Shape(); len(shape) != 1+len(m.outputShape) || shape[0] != 1 {
		return specialization{}, fmt.Errorf("the layers map 1 example of length %d to shape %v", inputShape[0], shape)
	}
	entry := specialization{inputShape, output.Shape()[1:], &predictor{
		compilePlan: func(rowCount int) (*inferencePlan, error) { return m.compileInference(rowCount, inputShape) },
		threadCount: m.predictor.threadCount,
	}}
	m.predictor.otherLengths.addEntry(entry)
	return entry, nil
}

// specializeDataset is specializeShape for the inputs of data, which may have any shape.
func (m *Model) specializeDataset(data *datasets.Set) (specialization, error) {
	const mismatch = "the model takes inputs of shape %v, but the data's are %v"
	if !m.matchesInputShape(data.Shape()) {
		return specialization{}, fmt.Errorf(mismatch, m.InputShape(), data.Shape())
	}
	entry, err := m.specializeShape(data.Shape())
	if err != nil {
		return entry, fmt.Errorf(mismatch+": %w", m.InputShape(), data.Shape(), err)
	}
	return entry, nil
}

// specializeBatch is specializeShape for a batch of any shape, whose examples may be flattened.
func (m *Model) specializeBatch(batchShape tensor.Shape) (specialization, error) {
	const mismatch = "expected a batch of inputs of shape %v, but got shape %v"
	exampleShape := []int(batchShape[1:])
	if len(exampleShape) == 1 && exampleShape[0] == shapes.Size(m.inputShape) {
		exampleShape = m.inputShape
	}
	if !m.matchesInputShape(exampleShape) {
		return specialization{}, fmt.Errorf(mismatch+"; the first axis is the batch axis", m.InputShape(), batchShape)
	}
	entry, err := m.specializeShape(exampleShape)
	if err != nil {
		return entry, fmt.Errorf(mismatch+": %w", m.InputShape(), batchShape, err)
	}
	return entry, nil
}

// inferOutputShape returns the shape of the model's output for one example of data.
// For data that validateDataset rejects, it returns the model's own output shape.
func (m *Model) inferOutputShape(data *datasets.Set) []int {
	entry, err := m.specializeDataset(data)
	if err != nil {
		return m.outputShape
	}
	return entry.outputShape
}
