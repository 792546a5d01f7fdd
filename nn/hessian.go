package nn

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/optim"
)

// Eigenvalues returns the smallest and largest eigenvalues of the loss's Hessian on a
// batch, as [optim.Eigenvalues] computes them. A nil loss has the default of [Trainer.Loss].
func (m *Model) Eigenvalues(ctx context.Context, batch *datasets.Set, loss Loss) (optim.Spectrum, error) {
	if err := m.access.beginRead(); err != nil {
		return optim.Spectrum{}, err
	}
	defer m.access.endRead()
	batch, err := m.validateDataset(m.getMetadata(), batch, loss)
	if err != nil {
		return optim.Spectrum{}, err
	}
	p := &problem{model: m, data: batch, loss: m.resolveLoss(m.getMetadata(), batch, loss), threadCount: m.predictor.threadCount, isInference: true}
	p.beginStep(ctx, shapes.Iota(batch.Len()), 0)
	return optim.Eigenvalues(ctx, p, m.weights)
}

// maxHessianCacheBytes bounds the memory of the micro-batches that cache their forward
// and backward passes between Hessian-vector products. Further micro-batches
// recompute those passes for each product, with the same result.
const maxHessianCacheBytes = 400 << 20

type microBatchCache struct {
	microBatches sync.Map // The key is the index and the row count.
	byteCount    atomic.Int64
}

func (p *problem) HessianAt(w optim.Vector) (optim.Hessian, error) {
	return &batchHessian{problem: p, w: w, cachedHessians: make([]optim.Hessian, p.countMicroBatches())}, nil
}

// A batchHessian is the weighted mean of the micro-batches' Hessians at w.
type batchHessian struct {
	problem        *problem
	w              optim.Vector
	cachedHessians []optim.Hessian // by micro-batch index; nil if not cached
}

func (h *batchHessian) MulVec(hv, v optim.Vector) error {
	_, err := h.problem.averageMicroBatches(hv, func(worker *workerState, index int) (float64, error) {
		return 0, h.multiplyMicroBatch(worker, index, v)
	})
	return err
}

// multiplyMicroBatch sets worker.vector to one micro-batch's Hessian times v.
func (h *batchHessian) multiplyMicroBatch(worker *workerState, index int, v optim.Vector) error {
	if cached := h.cachedHessians[index]; cached != nil {
		return cached.MulVec(worker.vector, v)
	}
	b, isCached, err := h.problem.loadHessianMicroBatch(worker, index)
	if err != nil {
		return err
	}
	previousBytes := b.objective.Bytes()
	hessian, err := b.objective.HessianAt(h.w)
	if err == nil {
		err = hessian.MulVec(worker.vector, v)
	}
	if isCached {
		h.cachedHessians[index] = hessian
		h.problem.hessianCache.byteCount.Add(int64(b.objective.Bytes() - previousBytes))
	}
	return err
}

// loadHessianMicroBatch is like loadMicroBatch, but uses the Hessian cache unless it is full.
func (p *problem) loadHessianMicroBatch(worker *workerState, index int) (b *microBatch, isCached bool, err error) {
	examples, cache := p.getMicroBatchExamples(index), &p.hessianCache
	key := [2]int{index, len(examples)}
	switch cached, ok := cache.microBatches.Load(key); {
	case ok:
		b = cached.(*microBatch)
	case cache.byteCount.Load() >= maxHessianCacheBytes:
		b, err = p.loadMicroBatch(worker, index)
		return b, false, err
	default:
		b, err = p.newMicroBatch(len(examples))
		if err != nil {
			return nil, false, err
		}
		cache.microBatches.Store(key, b)
		cache.byteCount.Add(int64(b.inputs.MemSize()))
	}
	return b, true, p.fillMicroBatch(b, index, examples)
}
