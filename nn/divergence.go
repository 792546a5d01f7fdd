package nn

import (
	"fmt"

	"github.com/descent/descent/internal/checkpoint"
	"github.com/descent/descent/internal/metrics"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/optim"
)

// measureInitialLoss sets r.initialLoss if the run would replace an earlier model. It must
// be called before the weights of resumed, which may be nil, are restored.
func (r *trainingRun) measureInitialLoss(resumed *checkpoint.Checkpoint) {
	switch {
	case r.store == nil || !r.store.ReplacesModel():
	case resumed != nil && resumed.State.InitialLoss > 0:
		r.initialLoss = resumed.State.InitialLoss
	default:
		// The first step reports any error.
		if loss, err := r.computeSampleLoss(r.model.weights); err == nil && loss > 0 && numeric.IsFinite(loss) {
			r.initialLoss = loss
		}
	}
}

// checkLossRatio keeps a run whose loss has exploded, but is still finite, from replacing an earlier model.
func (r *trainingRun) checkLossRatio() error {
	if r.initialLoss == 0 {
		return nil
	}
	weights := r.model.weights
	if r.bestStorage.Len() > 0 {
		weights = r.bestStorage.Slice(0, weights.Len())
	}
	loss, err := r.computeSampleLoss(weights)
	if err != nil {
		return wrapStepError(r.getStepCount(), err)
	}
	if !(loss <= metrics.MaxLossRatio*r.initialLoss) {
		return fmt.Errorf("training diverged: the final loss is %.3g times the initial one, and the limit for replacing a model is %d; try a smaller learning rate",
			loss/r.initialLoss, metrics.MaxLossRatio)
	}
	return nil
}

// computeSampleLoss returns the mean loss of weights on a fixed sample of training batches.
// The examples are evenly spaced, because the data may be sorted.
func (r *trainingRun) computeSampleLoss(weights optim.Vector) (float64, error) {
	const maxBatchCount = 32
	p, exampleCount := r.stepper.problem, len(r.exampleOrder)
	batch := make([]int, min(r.settings.Batch, p.getMicroBatchRows()))
	batchCount := max(1, min(maxBatchCount, min(exampleCount, maxMicroBatchRows)/len(batch)))
	stride, lossSum := float64(exampleCount)/float64(batchCount*len(batch)), 0.0
	for batchIndex := range batchCount {
		for i := range batch {
			batch[i] = int(float64(i*batchCount+batchIndex) * stride)
		}
		loss, err := p.computeLoss(weights, batch)
		if err != nil {
			return 0, err
		}
		lossSum += loss
	}
	return lossSum / float64(batchCount), nil
}
