package nn

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/optim"
)

// A Param is one tensor of a model.
type Param struct {
	// Name is the one that PyTorch gives the tensor in an nn.Sequential, such as "0.weight".
	Name string
	// Value shares the model's memory.
	Value *tensor.Dense

	shape       []int
	initializer Initializer
	isBuffer    bool // The optimizer does not update it.
	isBias      bool // It is a bias, although its name does not end in "bias".
	// fileAxes, if set, is the permutation that transposes Value into PyTorch's layout.
	fileAxes []int
	// initialValue, if set, replaces the initializer. It has the layout of Value.
	initialValue *tensor.Dense
	// Both are set if a frozen and an unfrozen layer share the tensor.
	hasFrozenUse, hasUnfrozenUse bool
}

// A parameterSet holds the tensors of a model.
type parameterSet struct {
	tensors        []*Param // The trainable ones come first.
	trainableCount int
	tensorsByName  map[string]*Param
	// storage is the concatenation of all tensors, and weights is its trainable prefix.
	storage, weights optim.Vector
	// boundTensors lists the tensors that custom layers add to the graph without a
	// Scope, such as those of another model. They are saved but not trained.
	boundTensors []*Param

	hasSequenceBatchNorm bool
	// batchNormByPosition makes batchnorm normalize each position of a sequence
	// instead of each feature, which is its meaning in format version 1.
	batchNormByPosition bool
}

var errWeightsNotFinite = errors.New("some weights are NaN or infinite")

// Params returns the trainable tensors, in their order in [Model.Weights].
func (m *Model) Params() []Param { return copyParams(m.tensors[:m.trainableCount]) }

// Buffers returns the tensors that are not trainable: running statistics and frozen weights.
func (m *Model) Buffers() []Param { return copyParams(m.tensors[m.trainableCount:]) }

// Weights returns the concatenation of the trainable tensors. It shares the model's memory.
func (m *Model) Weights() optim.Vector { return m.weights }

func copyParams(pointers []*Param) []Param {
	params := make([]Param, len(pointers))
	for i, p := range pointers {
		params[i] = *p
	}
	return params
}

// sortTrainableFirst moves the buffers behind the trainable tensors, keeping the order within each group.
func (s *parameterSet) sortTrainableFirst() {
	var trainable, buffers []*Param
	for _, p := range s.tensors {
		if p.isBuffer {
			buffers = append(buffers, p)
		} else {
			trainable = append(trainable, p)
		}
	}
	s.tensors, s.trainableCount = slices.Concat(trainable, buffers), len(trainable)
}

// countElements returns the number of elements in all tensors, and in the trainable ones.
func (s *parameterSet) countElements() (total, trainable int) {
	for _, p := range s.tensors {
		total += shapes.Size(p.shape)
		if !p.isBuffer {
			trainable = total
		}
	}
	return total, trainable
}

// splitStorage returns the tensors of a vector that has the layout of s.storage. They share its memory.
func (s *parameterSet) splitStorage(storage optim.Vector) []*tensor.Dense {
	values, offset := make([]*tensor.Dense, len(s.tensors)), 0
	for i, p := range s.tensors {
		size := shapes.Size(p.shape)
		values[i] = wrapVector(storage.Slice(offset, offset+size), p.shape)
		offset += size
	}
	return values
}

func (m *Model) allocateTensors() error {
	total, trainable := m.countElements()
	if err := m.checkAllocation(fmt.Sprintf("a model of %d weights", total), total); err != nil {
		return err
	}
	m.storage = dense.Vector(dense.Zeros(m.Dtype(), nil)).Zeros(total)
	m.weights = m.storage.Slice(0, trainable)
	for i, value := range m.splitStorage(m.storage) {
		m.tensors[i].Value = value
	}
	return nil
}

// replaceParameters gives the model other tensors, and drops the plans that were compiled for the old ones.
func (m *Model) replaceParameters(parameters parameterSet) {
	m.parameterSet = parameters
	m.predictor.discardPlans()
}

// wrapVector returns a tensor that shares the memory of v.
func wrapVector(v optim.Vector, shape []int) *tensor.Dense {
	if data := v.Float32s(); data != nil {
		return dense.Wrap(data, shape)
	}
	return dense.Wrap(v.Float64s(), shape)
}
