package nn

import (
	"cmp"
	"runtime"
	"sync"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/optim"
)

// Predictions run in batches of 1, 2, 4, … maxPredictionRows rows.
const (
	predictionSizeCount = 9
	maxPredictionRows   = 1 << (predictionSizeCount - 1)
)

// A workspace holds the plans of one goroutine that predicts, indexed by log₂ of the batch size.
type workspace [predictionSizeCount]*inferencePlan

// A workspacePool holds at most one workspace per processor. More would add memory
// but no speed, so further callers wait. The zero pool is ready to use.
type workspacePool struct {
	initOnce  sync.Once
	semaphore chan struct{}
	mu        sync.Mutex
	idle      []*workspace
}

func (p *workspacePool) acquireWorkspace() *workspace {
	p.initOnce.Do(func() { p.semaphore = make(chan struct{}, runtime.GOMAXPROCS(0)) })
	p.semaphore <- struct{}{}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return new(workspace)
	}
	newest := p.idle[len(p.idle)-1] // It is the most likely to be in cache.
	p.idle = p.idle[:len(p.idle)-1]
	return newest
}

func (p *workspacePool) releaseWorkspace(w *workspace) {
	p.mu.Lock()
	p.idle = append(p.idle, w)
	p.mu.Unlock()
	<-p.semaphore
}

// An inferencePlan is a model compiled for one batch size.
type inferencePlan struct {
	plan        *graph.Plan
	threadCount int
	inputNode   graph.Node
	inputs      *tensor.Dense
}

// runBatch computes outputs for at most one batch of inputs.
func (p *inferencePlan) runBatch(outputs, inputs optim.Vector, threadCount int) (err error) {
	const maxCopiedElements = 4096 // Copying this many takes as long as wrapping them in a tensor.
	if threadCount != p.threadCount {
		p.plan.SetThreads(threadCount)
		p.threadCount = threadCount
	}
	if batch := dense.Vector(p.inputs); inputs.Len() == batch.Len() && inputs.Len() > maxCopiedElements {
		if err := p.plan.Set(p.inputNode, wrapVector(inputs, p.inputs.Shape())); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, p.plan.Set(p.inputNode, p.inputs)) }()
	} else {
		// The batch is padded with copies of the inputs, because other values may be invalid, as for an embedding.
		for offset := 0; offset < batch.Len(); offset += inputs.Len() {
			count := min(inputs.Len(), batch.Len()-offset)
			batch.Slice(offset, offset+count).Copy(inputs.Slice(0, count))
		}
	}
	results, err := p.plan.Run()
	if err == nil {
		outputs.Copy(dense.Vector(results[0]).Slice(0, outputs.Len()))
	}
	return err
}
