package nn

import (
	"cmp"
	"math/bits"
	"sync/atomic"

	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/optim"
)

// A predictor splits any number of independent rows into batches, and runs them on
// cached plans. It is safe for concurrent use, and accesses a model only through compilePlan.
type predictor struct {
	compilePlan func(rowCount int) (*inferencePlan, error)
	threadCount int          // Zero means GOMAXPROCS.
	bytesPerRow atomic.Int64 // of intermediate results; 0 until measured
	pool        workspacePool
	// otherLengths holds the predictors of the same model for other sequence lengths.
	otherLengths specializationCache
}

// discardPlans drops the cached plans. No prediction may be in progress.
func (p *predictor) discardPlans() {
	p.pool.idle = nil
	p.otherLengths.clearEntries()
}

// getPlan returns the workspace's plan for 2^log2Size rows, and compiles it if necessary.
func (p *predictor) getPlan(w *workspace, log2Size int) (_ *inferencePlan, err error) {
	if w[log2Size] == nil {
		w[log2Size], err = p.compilePlan(1 << log2Size)
	}
	return w[log2Size], err
}

// chooseBatchSize returns the largest power of two, from 1 to maxPredictionRows,
// for which the intermediate results of inference fit in maxBytes.
func (p *predictor) chooseBatchSize(maxBytes int) (int, error) {
	bytesPerRow := int(p.bytesPerRow.Load())
	if bytesPerRow == 0 {
		w := p.pool.acquireWorkspace()
		defer p.pool.releaseWorkspace(w)
		singleRow, err := p.getPlan(w, 0)
		if err != nil {
			return 0, err
		}
		bytesPerRow = max(singleRow.plan.Bytes(), 1)
		p.bytesPerRow.Store(int64(bytesPerRow))
	}
	rowCount := maxPredictionRows
	for rowCount > 1 && bytesPerRow > maxBytes/rowCount {
		rowCount /= 2
	}
	return rowCount, nil
}

// predictRows runs batches whose intermediate results fit in maxBatchBytes. Many rows are
// partitioned among threads, so that each batch stays in one core's cache. For a few
// rows, each op of the plan runs in parallel instead.
func (p *predictor) predictRows(outputs, inputs optim.Vector, rowCount, maxBatchBytes int) error {
	batchSize, err := p.chooseBatchSize(maxBatchBytes)
	if err != nil {
		return err
	}
	threadCount := parallel.ResolveThreadCount(p.threadCount)
	if threadCount == 1 || rowCount < threadCount*batchSize {
		return p.predictSerially(outputs, inputs, rowCount, batchSize, threadCount)
	}
	inputSize, outputSize, errs := inputs.Len()/rowCount, outputs.Len()/rowCount, make([]error, threadCount)
	parallel.Run(parallel.TaskFunc(func(partition, partitionCount int) {
		start, end := parallel.PartitionRange(rowCount, batchSize, partition, partitionCount)
		errs[partition] = p.predictSerially(
			outputs.Slice(start*outputSize, end*outputSize), inputs.Slice(start*inputSize, end*inputSize), end-start, batchSize, 1)
	}), threadCount)
	return cmp.Or(errs...)
}

// predictSerially runs one batch at a time, in one workspace.
func (p *predictor) predictSerially(outputs, inputs optim.Vector, rowCount, batchSize, threadCount int) error {
	w := p.pool.acquireWorkspace()
	defer p.pool.releaseWorkspace(w)
	inputSize, outputSize := inputs.Len()/rowCount, outputs.Len()/rowCount
	for start := 0; start < rowCount; {
		log2Size := chooseLog2BatchSize(min(batchSize, rowCount-start))
		end := min(start+1<<log2Size, rowCount)
		plan, err := p.getPlan(w, log2Size)
		if err != nil {
			return err
		}
		if err := plan.runBatch(outputs.Slice(start*outputSize, end*outputSize), inputs.Slice(start*inputSize, end*inputSize), threadCount); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// chooseLog2BatchSize returns log₂ of the size of the next batch, when rowCount rows
// remain. It rounds up only if padding is cheaper than a second pass over the weights.
func chooseLog2BatchSize(rowCount int) int {
	log2Size := bits.Len(uint(rowCount - 1))
	if padding := 1<<log2Size - rowCount; padding > max(8, rowCount/8) {
		return log2Size - 1
	}
	return log2Size
}
