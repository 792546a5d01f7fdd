package nn

import (
	"cmp"
	"errors"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/optim"
)

// CheckMemory returns an error if the model that config.New would build from
// layers cannot be trained on data in the available memory. It counts the weights,
// gradient, optimizer state, activations and checkpoint buffers, and allocates
// none of them. [Trainer.Run] makes the same check for a model that exists.
func (t Trainer) CheckMemory(config Config, data *datasets.Set, layers ...Layer) error {
	if data == nil {
		return errNoData
	}
	m, err := config.traceModel(data.Shape(), layers, false)
	if err != nil {
		return err
	}
	if m.trainableCount == 0 {
		return errors.New("the model has no parameters to train; its layers are frozen or have none")
	}
	if err := cmp.Or(t.validateRunSettings(), t.validateStepSettings(m)); err != nil {
		return err
	}
	if _, err := m.validateDataset(m.getMetadata(), data, t.Loss); err != nil {
		return err
	}
	loss, rowCount := m.resolveLoss(m.getMetadata(), data, t.Loss), t.getBatchSize(data)
	if isPerExample(loss) && !m.hasBufferUpdates && !m.hasBatchLoss {
		rowCount = min(rowCount, maxMicroBatchRows)
	}
	g := graph.New(m.Dtype())
	net := m.bindValues(g, make([]*tensor.Dense, len(m.tensors)))
	net.Train(g.Input("key", randomKeyLength))
	output := net.Forward(g.Input("input", shapes.Prepend(rowCount, m.inputShape)...))
	target := g.Input("target", shapes.Prepend(rowCount, data.TargetShape())...)
	parts := batchNodes{net: net, outputNode: output, targetNode: target}.buildLossParts(data, loss)
	objective, err := graph.NewObjective(sumLossParts(parts), net.Params()...)
	if err != nil {
		return err
	}
	return t.checkTotalMemory(m, data, rowCount, objective.Bytes())
}

// checkAllocation returns an error, which begins with purpose, if elementCount more
// elements of the model's dtype do not fit in memory.
func (m *Model) checkAllocation(purpose string, elementCount int) error {
	return memory.Check(purpose, float64(elementCount)*float64(m.Dtype().Size()))
}

// checkTotalMemory checks everything that training has yet to allocate. planBytes
// is the size of the gradient plan for one micro-batch, of rowCount rows.
func (t Trainer) checkTotalMemory(m *Model, data *datasets.Set, rowCount, planBytes int) error {
	total, trainable := m.countElements()
	storageSize, gradientSize, elementBytes := float64(total), float64(trainable), float64(m.Dtype().Size())
	stateSize := gradientSize * estimateStateRatio(t.Method, trainable)
	elementCount := gradientSize + stateSize + t.countSnapshotElements(storageSize, stateSize)
	if m.storage.Len() == 0 {
		elementCount += storageSize
	}
	// Micro-batches that run in parallel each have a plan and a gradient, and a smaller last one has its own plan.
	batchSize, planCount := t.getBatchSize(data), 1.0
	if threadCount := parallel.ResolveThreadCount(t.Threads); batchSize > rowCount*(threadCount-1) && batchSize > rowCount {
		planCount = float64(threadCount)
		elementCount += planCount * gradientSize
	}
	planCount += float64(data.Len()%batchSize%rowCount) / float64(rowCount)
	activationBytes := planCount * (float64(planBytes) + float64(rowCount)*float64(shapes.Size(data.Shape()))*elementBytes)
	return memory.Check(fmt.Sprintf("training %d weights in batches of %d", trainable, batchSize), elementCount*elementBytes+activationBytes)
}

// countSnapshotElements returns the number of elements that KeepBest and Checkpoint
// allocate, for a model of storageSize elements and an optimizer state of stateSize.
func (t Trainer) countSnapshotElements(storageSize, stateSize float64) (count float64) {
	if t.KeepBest {
		count = storageSize
	}
	if t.Checkpoint != "" {
		count += saveCopyCount * (storageSize + count + stateSize)
	}
	return count
}

func countStateElements(state optim.State) (count int) {
	for _, v := range state.Vectors {
		count += v.Len()
	}
	return count
}

// estimateStateRatio returns a lower bound on the state elements per weight that
// a method keeps, from steps on a small problem. It returns 0 if weightCount
// is too small for the state to matter.
func estimateStateRatio(method optim.Method, weightCount int) float64 {
	const minWeightCount, probeSize, stepCount = 1 << 22, 256, 16 // L-BFGS adds state at each step.
	if weightCount < minWeightCount {
		return 0
	}
	optimizer, err := optim.New(method, optim.VectorOf(make([]float64, probeSize)))
	if err != nil {
		return 0
	}
	quadratic := optim.Func(func(w, grad []float64) (loss float64) {
		for i, x := range w {
			curvature := float64(1 + i*i)
			loss, grad[i] = loss+curvature*(x-1)*(x-1), 2*curvature*(x-1)
		}
		return loss
	})
	for range stepCount {
		_, _ = optimizer.Step(quadratic) // A failed step adds no state.
	}
	return float64(countStateElements(optimizer.State())) / probeSize
}
