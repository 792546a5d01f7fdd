package nn

import (
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/optim"
)

// SetThreads limits the threads that one prediction or evaluation uses. Zero,
// the default, means GOMAXPROCS. Call it while the model is not in use.
func (m *Model) SetThreads(n int) {
	m.predictor.threadCount = n
	m.predictor.discardPlans()
}

// Predict returns the model's outputs. For a classifier these are logits, unless
// its last layer is a sigmoid or a softmax.
//
// The first axis of inputs is the batch axis, and may have any length. Each example
// has the model's input shape, or is flattened. A sequence may have any length that
// the layers allow. Integer pixels are scaled as they were in training, and
// floating-point pixels are not scaled. A model of a table takes
// and returns numbers in their own units; see [datasets.Preparation].
//
// The result has the model's element type, with one exception: it is float64 if
// the mean of a regression target is over 2¹⁷ standard deviations from zero, as
// that of timestamps can be, because float32 cannot resolve such targets.
func (m *Model) Predict(inputs *tensor.Dense) (*tensor.Dense, error) {
	if err := m.access.beginRead(); err != nil {
		return nil, err
	}
	defer m.access.endRead()
	const maxFloat32Offset = 1 << 17
	dtype := m.Dtype()
	if scale := m.getTargetScale(); math.Abs(scale.Mean) > maxFloat32Offset*scale.StdDev {
		dtype = tensor.Float64
	}
	return m.predictWithDtype(dtype, inputs)
}

// predictWithDtype returns the outputs in the units of the targets, rounded to dtype last.
func (m *Model) predictWithDtype(dtype tensor.Dtype, inputs *tensor.Dense) (*tensor.Dense, error) {
	if m.inputSchema != nil {
		return nil, errNamedInputs
	}
	if inputs == nil || inputs.Dims() == 0 {
		return nil, fmt.Errorf("expected a batch of inputs of shape %v", m.InputShape())
	}
	specialized, err := m.specializeBatch(inputs.Shape())
	if err != nil {
		return nil, err
	}
	rowCount := inputs.Shape()[0]
	if rowCount == 0 {
		return newEmptyTensor(dtype, shapes.Prepend(0, specialized.outputShape)), nil
	}
	inputs, err = m.preprocessInputs(inputs)
	if err != nil {
		return nil, err
	}
	outputs, err := dense.New(m.Dtype(), shapes.Prepend(rowCount, specialized.outputShape))
	if err != nil {
		return nil, err
	}
	if err := m.computeOutputs(specialized.predictor, dense.Vector(outputs), dense.Vector(inputs), rowCount); err != nil {
		return nil, err
	}
	return m.unscaleOutputs(dtype, outputs)
}

// newEmptyTensor returns a tensor without elements whose Data method does not panic.
func newEmptyTensor(dtype tensor.Dtype, shape []int) *tensor.Dense {
	t := dense.Zeros(dtype, shape)
	t.Raw = make([]byte, 1, 8) // Data takes the address of the first byte, and rounds the length down.
	return t
}

// computeOutputs runs the network on preprocessed inputs.
func (m *Model) computeOutputs(p *predictor, outputs, inputs optim.Vector, rowCount int) error {
	if m.couplesExamplesInInference() { // The rows must not be split or padded.
		plan, err := p.compilePlan(rowCount)
		if err != nil {
			return err
		}
		return plan.runBatch(outputs, inputs, parallel.ResolveThreadCount(p.threadCount))
	}
	// A batch's intermediate results fit in a core's cache, or are no larger than the weights.
	const cacheBytes = 512 << 10
	return p.predictRows(outputs, inputs, rowCount, max(cacheBytes, m.storage.Len()*int(m.Dtype().Size())))
}

func (m *Model) compileInference(rowCount int, inputShape []int) (*inferencePlan, error) {
	inputs, err := dense.New(m.Dtype(), shapes.Prepend(rowCount, inputShape))
	if err != nil {
		return nil, err
	}
	g := graph.New(m.Dtype())
	net, inputNode := m.Bind(g), g.Param("input", inputs)
	output := net.Forward(inputNode)
	if m.storage.IsFinite() { // Training and loading reject weights that are not finite.
		for _, param := range net.Params() {
			unwrapGraph(g).AssumeFinite(param.Unwrap())
		}
	}
	plan, err := graph.Compile(output)
	if err != nil {
		return nil, err
	}
	return &inferencePlan{plan: plan, inputNode: inputNode, inputs: inputs}, nil
}
