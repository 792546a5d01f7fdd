// Package nn builds, trains, saves and serves neural networks.
//
// A [Model] is a list of layers with their weights. It builds a Gorgonia graph
// for each batch size that it is used with, and all those graphs share its weights.
package nn

import (
	"cmp"
	"slices"
	"sync/atomic"

	"gorgonia.org/tensor"
)

// A Config holds the settings of a new model besides its layers.
// The zero Config is ready to use.
type Config struct {
	// Dtype is tensor.Float32, the default, or tensor.Float64.
	Dtype tensor.Dtype
	// Seed determines the initial weights.
	Seed uint64
	// WeightInit and BiasInit replace PyTorch's default initializers in dense and
	// convolutional layers.
	WeightInit, BiasInit Initializer
	// Standardize, if set, is applied to every input.
	Standardize *Standardization
	// Classes names the outputs of a classifier. If it is nil, training takes
	// the names from the data.
	Classes []string

	// modelLayers holds a snapshot of each model that is used as a layer.
	modelLayers map[*Model]Layer
}

// A Standardization maps x to (x − Mean)/StdDev.
type Standardization struct{ Mean, StdDev float64 }

// A Model is a network with its weights.
//
// Any number of goroutines may predict, evaluate, clone and save at once. While a
// trainer changes the weights, those calls and a second trainer fail with
// [ErrInUse]. They succeed between online steps, in [Trainer.OnStep] and in the
// body of a loop over [Trainer.Run].
type Model struct {
	config      Config
	inputShape  []int // of one example
	layers      []Layer
	isLayerName map[string]bool // such as "2" and "2.0"
	metadata    atomic.Pointer[modelMetadata]

	parameterSet
	boundModels []boundModel
	predictor   predictor
	access      accessGuard

	head // It describes the packed outputs, if they have names.
	namedFields

	// In training, a stochastic model draws random numbers, and a model with buffer
	// updates keeps statistics of whole batches.
	isStochastic, hasBufferUpdates bool
	// hasBatchLoss is set if a layer adds a scalar auxiliary loss, which may couple the examples.
	hasBatchLoss bool
	// These report whether a custom layer's output for one example depends on other examples.
	couplesExamplesInTraining, couplesExamplesInInference func() bool
}

// New returns a float32 model for inputs of the given shape, with seed 0.
// Each layer infers its input shape from the previous layer.
func New(input tensor.Shape, layers ...Layer) (*Model, error) { return Config{}.New(input, layers...) }

// New returns a model for inputs of the given shape.
func (c Config) New(input tensor.Shape, layers ...Layer) (*Model, error) {
	m, err := c.allocateModel(input, layers, false)
	if err != nil {
		return nil, err
	}
	m.initializeTensors()
	return m, m.copyInitialValues()
}

// allocateModel returns a model whose tensors are zero.
func (c Config) allocateModel(inputShape []int, layers []Layer, batchNormByPosition bool) (*Model, error) {
	m, err := c.traceModel(inputShape, layers, batchNormByPosition)
	if err != nil {
		return nil, err
	}
	return m, m.allocateTensors()
}

// Clone returns an independent copy of the model, and of any model that a custom layer
// binds. It shares only the tensors that a custom layer adds to the graph itself.
func (m *Model) Clone() (*Model, error) {
	if err := m.access.beginRead(); err != nil {
		return nil, err
	}
	defer m.access.endRead()
	clones := map[*Model]*Model{}
	for _, source := range append(m.listBoundInstances(), m) { // Each follows the models that it binds.
		clone, err := source.copyModel()
		if err != nil {
			return nil, err
		}
		clone.replaceBoundInstances(func(original *Model) *Model {
			return cmp.Or(clones[source.getBoundInstance(original)], original)
		})
		clones[source] = clone
	}
	return clones[m], nil
}

// copyModel returns a copy of the model that binds the models that its layers refer to.
func (m *Model) copyModel() (*Model, error) {
	clone, err := m.config.allocateModel(m.inputShape, m.layers, m.batchNormByPosition)
	if err != nil {
		return nil, err
	}
	clone.storage.Copy(m.storage)
	clone.setMetadata(*m.getMetadata())
	return clone, nil
}

// Dtype returns the element type of the weights and of all arithmetic.
func (m *Model) Dtype() tensor.Dtype { return m.config.Dtype }

// InputShape returns the shape of one example's input.
func (m *Model) InputShape() tensor.Shape { return slices.Clone(m.inputShape) }

// OutputShape returns the shape of one example's output.
func (m *Model) OutputShape() tensor.Shape { return slices.Clone(m.outputShape) }

// String returns the layers in the notation of [ParseLayers].
func (m *Model) String() string { return formatLayers(m.layers) }
