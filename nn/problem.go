package nn

import (
	"context"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/optim"
)

// A problem is the [optim.Problem] of training: the loss on the current batch, as a
// function of the weights.
type problem struct {
	model        *Model
	data         *datasets.Set
	loss         Loss
	l2           float64
	seed         uint64
	augmentation Augmentation
	threadCount  int
	// isInference builds the model in inference mode.
	isInference bool
	// isFullBatch is set if every step has the same batch.
	isFullBatch bool

	// beginStep sets these.
	ctx        context.Context
	batch      []int
	stepNumber int
	// updateSource holds the pending buffer updates. It is nil until the step's first evaluation.
	updateSource *microBatch
	// rowWeights holds the mean weight of a row of the batch, for each weighted part of the loss.
	// It is nil unless measureRowWeights has set it in this step.
	rowWeights []float64

	workerStates []*workerState
	hessianCache microBatchCache
	sparseMean   sparseMean
}

// beginStep fixes the batch and the random numbers for one step.
func (p *problem) beginStep(ctx context.Context, batch []int, stepNumber int) {
	p.ctx, p.batch, p.stepNumber, p.updateSource, p.rowWeights = ctx, batch, stepNumber, nil, nil
}

// applyBufferUpdates sets the running statistics to their values from the step's
// first evaluation. They therefore change once per step, whatever the method.
func (p *problem) applyBufferUpdates() {
	if b := p.updateSource; b != nil {
		for i, update := range b.net.updates {
			dense.Vector(update.Buffer).Copy(b.pendingUpdates[i])
		}
	}
}

// computeLoss returns the loss of weights on the first micro-batch of batch. It does not change the model.
func (p *problem) computeLoss(weights optim.Vector, batch []int) (float64, error) {
	p.beginStep(p.ctx, batch[:min(len(batch), p.getMicroBatchRows())], p.stepNumber)
	if err := p.model.checkAllocation("the gradient", weights.Len()); err != nil {
		return 0, err
	}
	grad := weights.Zeros(weights.Len())
	if !p.HasSparseGradient() {
		return p.Eval(weights, grad)
	}
	loss, _, err := p.EvalSparse(weights, grad)
	return loss, err
}

func (p *problem) setThreads(threadCount int) {
	p.threadCount = threadCount
	for _, worker := range p.workerStates {
		for _, b := range worker.microBatches {
			b.objective.SetThreads(threadCount)
		}
	}
	for _, b := range p.hessianCache.microBatches.Range {
		b.(*microBatch).objective.SetThreads(threadCount)
	}
}

func (p *problem) IsDeterministic() bool {
	return p.isFullBatch && !p.augmentation.isEnabled() && !p.model.isStochastic && !p.model.hasBufferUpdates
}

func (p *problem) Tensors() (tensors []optim.Tensor) {
	for _, param := range p.model.Params() {
		tensors = append(tensors, optim.Tensor{Name: param.Name, Shape: param.shape})
	}
	return tensors
}

func (p *problem) Eval(w, grad optim.Vector) (loss float64, err error) {
	if p.countMicroBatches() == 1 {
		return p.evalMicroBatch(p.getWorker(0), 0, w, grad)
	}
	return p.averageMicroBatches(grad, func(worker *workerState, index int) (float64, error) {
		return p.evalMicroBatch(worker, index, w, worker.vector)
	})
}

func (p *problem) evalMicroBatch(worker *workerState, index int, w, grad optim.Vector) (float64, error) {
	b, err := p.loadMicroBatch(worker, index)
	if err != nil {
		return 0, err
	}
	loss, err := b.objective.Eval(w, grad)
	if err != nil {
		return 0, err
	}
	return loss, p.recordBufferUpdates(b, loss)
}

// recordBufferUpdates keeps the updates of b, whose evaluation gave loss, if that was the step's first.
func (p *problem) recordBufferUpdates(b *microBatch, loss float64) error {
	if !p.model.hasBufferUpdates || p.updateSource != nil {
		return nil
	}
	p.updateSource = b
	for i, value := range b.latestUpdates {
		b.pendingUpdates[i].Copy(dense.Vector(value))
	}
	if !numeric.IsFinite(loss) {
		return nil // The optimizer reports the loss.
	}
	return b.checkPendingUpdates()
}

func (b *microBatch) checkPendingUpdates() error {
	for _, value := range b.pendingUpdates {
		if !value.IsFinite() {
			return errStatisticsNotFinite
		}
	}
	return nil
}
