package nn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/descent/descent/internal/checkpoint"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/optim"
)

// checkpointInterval is the time between checkpoints within an epoch.
const checkpointInterval = 30 * time.Second

// runEpoch trains and evaluates the rest of the current epoch. It saves a checkpoint
// when it completes, and when ctx ends.
func (r *trainingRun) runEpoch(ctx context.Context) (Epoch, error) {
	err := r.trainEpoch(ctx)
	var epoch Epoch
	if err == nil {
		epoch, err = r.evaluateEpoch(ctx)
	}
	if err == nil && r.store != nil {
		err = r.history.AppendRecord(newEpochRecord(epoch))
	}
	isInterrupted := ctx.Err() != nil && errors.Is(err, ctx.Err())
	if err == nil || isInterrupted && r.getStepCount() > 0 {
		err = cmp.Or(r.saveCheckpoint(), err)
	}
	return epoch, err
}

// shuffleExamples makes the order a function of only the seed and the epoch number.
func (r *trainingRun) shuffleExamples(epochNumber int) {
	order := r.exampleOrder
	for i := range order {
		order[i] = i
	}
	if !r.settings.NoShuffle && r.settings.Batch < len(order) {
		rng := rand.New(rand.NewPCG(r.settings.Seed, uint64(epochNumber)))
		rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
}

// trainEpoch takes the remaining steps of the current epoch.
func (r *trainingRun) trainEpoch(ctx context.Context) error {
	t, position, exampleCount := &r.settings, &r.position, len(r.exampleOrder)
	epochNumber, getScalars, startTime := position.CompletedEpochs+1, r.stepper.optimizer.Scalars, time.Now()
	defer func() { position.TrainSeconds += time.Since(startTime).Seconds() }()
	r.shuffleExamples(epochNumber)
	r.stepper.autotuner.ResetWindow()
	for position.CompletedExamples < exampleCount {
		if err := ctx.Err(); err != nil {
			return err
		}
		loss, err := r.trainBatch(ctx, r.exampleOrder[position.CompletedExamples:min(position.CompletedExamples+t.Batch, exampleCount)])
		if err != nil {
			return err
		}
		if t.OnStep != nil {
			r.model.access.runCallback(func() {
				t.OnStep(Progress{Epoch: epochNumber, Done: position.CompletedExamples, Total: exampleCount, Loss: loss, Scalars: getScalars})
			})
		}
		if r.store != nil && position.CompletedExamples < exampleCount && time.Since(r.lastSaveTime) > checkpointInterval {
			position.TrainSeconds += time.Since(startTime).Seconds()
			if err := r.saveCheckpoint(); err != nil {
				return err
			}
			startTime = time.Now()
		}
	}
	if r.recalibrator != nil {
		if err := r.recalibrator.recomputeStatistics(ctx, r.exampleOrder, t.Batch); err != nil {
			return wrapStepError(r.getStepCount(), err)
		}
	}
	return nil
}

// trainBatch takes one step and advances the position. It returns the loss before the step.
func (r *trainingRun) trainBatch(ctx context.Context, examples []int) (float64, error) {
	loss, err := r.stepper.takeStep(ctx, examples)
	if err != nil {
		return 0, err
	}
	if r.getStepCount() == 1 {
		r.model.recordTrainingMetadata(r.stepper.metadata, nil)
	}
	loss = r.model.unscaleLoss(r.stepper.problem.loss, loss)
	r.position.CompletedExamples += len(examples)
	r.position.LossSum += loss * float64(len(examples))
	return loss, nil
}

// evaluateEpoch computes the results of a trained epoch, and advances to the next one.
func (r *trainingRun) evaluateEpoch(ctx context.Context) (epoch Epoch, err error) {
	epoch = Epoch{
		Number: r.position.CompletedEpochs + 1, Steps: r.getStepCount(),
		TrainLoss: r.position.LossSum / float64(len(r.exampleOrder)),
		TrainTime: time.Duration(r.position.TrainSeconds * float64(time.Second)),
	}
	epoch.Test, err = r.computeMetrics(ctx, r.test)
	if err == nil {
		epoch.Validation, err = r.computeMetrics(ctx, r.validation)
	}
	if err == nil && r.test == nil && r.validation == nil {
		err = r.checkLastStep()
	}
	if err != nil {
		return Epoch{}, wrapStepError(epoch.Steps, err)
	}
	r.advanceEpoch(epoch)
	epoch.Best = r.position.BestEpoch
	return epoch, nil
}

// advanceEpoch updates the state of early stopping and of the plateau schedule.
func (r *trainingRun) advanceEpoch(epoch Epoch) {
	previous, tolerance := r.position, r.settings.Tolerance
	r.position = checkpoint.Position{
		CompletedEpochs: epoch.Number, LastTrainLoss: epoch.TrainLoss, BestEpoch: previous.BestEpoch, BestLoss: previous.BestLoss,
		HasConverged: tolerance > 0 && epoch.Number > 1 &&
			math.Abs(epoch.TrainLoss-previous.LastTrainLoss) <= tolerance*math.Abs(previous.LastTrainLoss),
	}
	monitoredLoss := epoch.TrainLoss
	if epoch.Validation != nil {
		monitoredLoss = epoch.Validation.Loss
	}
	if epoch.Number == 1 || monitoredLoss < previous.BestLoss {
		r.position.BestEpoch, r.position.BestLoss = epoch.Number, monitoredLoss
		if r.settings.KeepBest {
			r.bestStorage = r.model.storage.Clone()
		}
	}
	r.stepper.updatePlateauScale(epoch.Number - r.position.BestEpoch)
}

// computeMetrics returns nil if e is nil.
func (r *trainingRun) computeMetrics(ctx context.Context, e *evaluator) (*Metrics, error) {
	if e == nil {
		return nil, nil
	}
	metrics, err := e.computeMetrics(ctx)
	return &metrics, cmp.Or(err, r.checkFinite(metrics.Loss))
}

// checkLastStep detects divergence in an epoch's last step, whose weights no loss has used yet.
func (r *trainingRun) checkLastStep() error {
	loss, err := r.stepper.problem.computeLoss(r.model.weights, r.exampleOrder[:r.settings.Batch])
	return cmp.Or(err, r.checkFinite(loss))
}

// checkFinite returns an error if loss or a tensor of the model contains NaN or Inf.
func (r *trainingRun) checkFinite(loss float64) error {
	switch {
	case !r.model.storage.IsFinite():
		return errDiverged
	case !numeric.IsFinite(loss):
		return fmt.Errorf("%w (%v)", optim.ErrNotFinite, loss)
	}
	return nil
}
