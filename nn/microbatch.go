package nn

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/optim"
)

// maxMicroBatchRows bounds the memory of a training step. A larger batch is
// evaluated in micro-batches, whose results are averaged.
const maxMicroBatchRows = 1024

// A microBatch is the compiled loss and gradient for a fixed number of examples.
type microBatch struct {
	*batchGraph
	objective   *graph.Objective
	randomKey   *tensor.Dense // It is nil in inference mode.
	normalizer  lossNormalizer
	loadTask    batchLoadTask
	augmentTask *augmentTask // It is nil without augmentation.
	// For each of net.updates, latestUpdates holds the value from the last evaluation,
	// and pendingUpdates the value from the step's first evaluation.
	latestUpdates  []*tensor.Dense
	pendingUpdates []optim.Vector
}

func (p *problem) newMicroBatch(rowCount int) (b *microBatch, err error) {
	b = new(microBatch)
	if !p.isInference {
		b.randomKey = p.model.newRandomKey()
	}
	b.batchGraph, err = p.model.newBatchGraph(p.data, rowCount, b.randomKey)
	if err != nil {
		return nil, err
	}
	parts := b.buildLossParts(p.data, p.loss)
	b.normalizer = newLossNormalizer(b.net.graph, parts)
	loss := sumLossParts(parts)
	if p.l2 > 0 {
		loss = loss.Add(b.net.buildL2Penalty().Scale(p.l2))
	}
	b.objective, err = graph.NewObjective(loss, b.net.Params()...)
	if err != nil {
		return nil, err
	}
	b.objective.SetThreads(p.threadCount)
	b.augmentTask = p.newAugmentTask(b.batchGraph)
	for _, update := range b.net.updates {
		value, err := b.objective.Watch(update.Next)
		if err != nil {
			return nil, err
		}
		b.latestUpdates = append(b.latestUpdates, value)
		b.pendingUpdates = append(b.pendingUpdates, dense.Vector(value).Clone())
	}
	return b, nil
}

// fillMicroBatch copies examples into b, and sets its random key from the seed, the
// step number and index, which is the micro-batch's index within the batch.
func (p *problem) fillMicroBatch(b *microBatch, index int, examples []int) error {
	if p.model.isStochastic && b.randomKey != nil {
		var rng rand.PCG
		rng.Seed(^p.seed, uint64(p.stepNumber)<<24+uint64(index))
		for i := range randomKeyLength {
			dense.Vector(b.randomKey).SetAt(i, float64(rng.Uint64()>>40)) // A float32 holds 24 bits exactly.
		}
	}
	b.fillSampleWeights(p.data, examples)
	b.normalizer.setDenominators(p.rowWeights, len(examples))
	const elementsPerNanosecond = 4
	b.loadTask = batchLoadTask{destination: b.batchGraph, data: (*dataset.Set)(p.data), examples: examples}
	parallel.Run(&b.loadTask, parallel.ChoosePartitionCount(time.Duration(b.inputs.Size()/elementsPerNanosecond), parallel.ResolveThreadCount(p.threadCount)))
	if b.augmentTask != nil && b.loadTask.err == nil {
		b.augmentTask.augmentBatch(index)
	}
	return b.loadTask.err
}

// A batchLoadTask copies examples into a batchGraph in parallel.
type batchLoadTask struct {
	destination *batchGraph
	data        *dataset.Set
	examples    []int
	err         error
}

func (t *batchLoadTask) RunPartition(partition, partitionCount int) {
	err := t.data.FillPartition(t.destination.inputs, t.destination.targets, t.examples, partition, partitionCount)
	if partition == 0 { // Every partition returns the same error.
		t.err = err
	}
}

// A workerState holds what one thread needs to evaluate micro-batches.
type workerState struct {
	microBatches []*microBatch // one for each recent batch shape
	// These are the results for the last micro-batch: a gradient or a Hessian-vector product, and a loss.
	vector optim.Vector
	tables []optim.RowGradient // the sparse part of a gradient
	loss   float64
	err    error
}

func (p *problem) getWorker(index int) *workerState {
	for len(p.workerStates) <= index {
		p.workerStates = append(p.workerStates, new(workerState))
	}
	return p.workerStates[index]
}

// getMicroBatch returns the worker's micro-batch of rowCount rows, and compiles it if necessary.
func (p *problem) getMicroBatch(worker *workerState, rowCount int) (*microBatch, error) {
	for _, b := range worker.microBatches {
		if b.fitsBatch(p.data, rowCount) {
			return b, nil
		}
	}
	b, err := p.newMicroBatch(rowCount)
	if err != nil {
		return nil, err
	}
	const maxCachedSizes = 8 // In online training, every batch may have a new size or sequence length.
	if len(worker.microBatches) == maxCachedSizes {
		worker.microBatches = slices.Delete(worker.microBatches, 0, 1)
	}
	worker.microBatches = append(worker.microBatches, b)
	return b, nil
}

// loadMicroBatch returns one of the worker's micro-batches, filled with the examples of the given index.
func (p *problem) loadMicroBatch(worker *workerState, index int) (*microBatch, error) {
	examples := p.getMicroBatchExamples(index)
	b, err := p.getMicroBatch(worker, len(examples))
	if err != nil {
		return nil, err
	}
	return b, p.fillMicroBatch(b, index, examples)
}

// getMicroBatchRows returns the maximum size of a micro-batch. A batch is not split if its examples are coupled.
func (p *problem) getMicroBatchRows() int {
	if p.data.Len() > maxMicroBatchRows && p.couplesExamples() {
		return p.data.Len()
	}
	return maxMicroBatchRows
}

// couplesExamples reports whether the loss of a batch is not a mean of independent terms.
func (p *problem) couplesExamples() bool {
	switch {
	case !isPerExample(p.loss) || p.model.hasBatchLoss:
		return true
	case p.isInference:
		return p.model.couplesExamplesInInference()
	}
	return p.model.hasBufferUpdates || p.model.couplesExamplesInTraining()
}

func (p *problem) countMicroBatches() int { return (len(p.batch)-1)/p.getMicroBatchRows() + 1 }

func (p *problem) getMicroBatchExamples(index int) []int {
	rowCount := p.getMicroBatchRows()
	return p.batch[index*rowCount : min((index+1)*rowCount, len(p.batch))]
}

// averageMicroBatches calls evaluate for each micro-batch, which returns a loss and
// writes worker.vector. It returns the mean loss and sets meanVector, weighting by row count.
func (p *problem) averageMicroBatches(meanVector optim.Vector, evaluate microBatchFunc) (meanLoss float64, err error) {
	meanVector.Clear()
	return p.reduceMicroBatches(meanVector, evaluate, func(worker *workerState, fraction float64) error {
		meanVector.AddScaled(fraction, worker.vector)
		return nil
	})
}

// A microBatchFunc evaluates the micro-batch of the given index.
type microBatchFunc func(worker *workerState, index int) (loss float64, err error)

// reduceMicroBatches calls evaluate for each micro-batch, and then accumulate with its
// fraction of the rows. Each worker.vector has the length and type of prototype.
// Micro-batches run in parallel if there is one for every thread. They are always
// accumulated in order, so the result does not depend on the thread count.
func (p *problem) reduceMicroBatches(prototype optim.Vector, evaluate microBatchFunc,
	accumulate func(worker *workerState, fraction float64) error,
) (meanLoss float64, err error) {
	if err := p.measureRowWeights(); err != nil {
		return 0, err
	}
	workerCount, microBatchCount := parallel.ResolveThreadCount(p.threadCount), p.countMicroBatches()
	if workerCount > microBatchCount {
		workerCount = 1
	}
	for i := range workerCount {
		if worker := p.getWorker(i); worker.vector.Len() == 0 {
			if err := p.model.checkAllocation("the gradient", prototype.Len()); err != nil {
				return 0, err
			}
			worker.vector = prototype.Zeros(prototype.Len())
		}
	}
	for firstIndex := 0; firstIndex < microBatchCount; firstIndex += workerCount {
		active := p.workerStates[:min(workerCount, microBatchCount-firstIndex)]
		parallel.Run(parallel.TaskFunc(func(i, _ int) { active[i].loss, active[i].err = evaluate(active[i], firstIndex+i) }), len(active))
		for i, worker := range active {
			if err := cmp.Or(worker.err, p.ctx.Err()); err != nil {
				return 0, err
			}
			fraction := float64(len(p.getMicroBatchExamples(firstIndex+i))) / float64(len(p.batch))
			meanLoss += fraction * worker.loss
			if err := accumulate(worker, fraction); err != nil {
				return 0, err
			}
		}
	}
	return meanLoss, nil
}
