package nn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/optim"
)

// FullBatch is the batch size that takes the whole training set at each step.
const FullBatch = math.MaxInt

// A Trainer holds the settings of a training run. Method, Batch and Epochs are required.
type Trainer struct {
	// Method is the optimizer. [optim.Controlled] adds clipping and weight decay to it.
	Method optim.Method
	// Schedule, if set, scales the method's learning rate.
	Schedule optim.Schedule
	// Batch is the number of examples in a step. The last batch of an epoch may
	// be smaller. A full-batch method always takes the whole training set.
	Batch  int
	Epochs int

	// Loss defaults to the one that the model was last trained with, or else to
	// cross-entropy for class labels and to squared error for other targets.
	// A model with named outputs takes [NamedLosses].
	Loss Loss
	// L2 adds L2/2 times the sum of the squared weights, excluding biases, to the loss.
	L2 float64
	// Augmentation transforms the training images. Evaluation never uses it.
	Augmentation Augmentation

	// Test, if set, is evaluated after each epoch. It does not affect training.
	Test *datasets.Set
	// Validation, if set, is evaluated too. The best epoch is the one with the
	// lowest validation loss or, without this set, the lowest training loss.
	Validation *datasets.Set
	// Metrics are computed on Test and Validation, in addition to the built-in ones.
	Metrics []Metric
	// Patience, if not zero, ends training that many epochs after the best one.
	Patience int
	// KeepBest leaves the model, and the checkpoint, with the best epoch's weights.
	KeepBest bool
	// Tolerance, if not zero, ends training after an epoch whose training loss
	// differs from the previous epoch's by no more than this fraction.
	Tolerance float64

	// Checkpoint, if set, is a model file that is written atomically after each
	// epoch, every 30 seconds within one, and when the context ends. If it holds
	// anything but this run's own unfinished checkpoint, the run is saved in
	// [Trainer.PartialCheckpoint] instead, and replaces Checkpoint only when it
	// completes with a training loss of at most 100 times the initial one. A second
	// run on the same file fails while the first is active.
	Checkpoint string
	// Resume continues from the partial checkpoint or from Checkpoint, if either
	// exists, to the same bits as an uninterrupted run. The settings that determine
	// the steps must be unchanged. The model takes the checkpoint's preparation.
	Resume bool
	// Force lets Resume start a new run if Checkpoint holds a finished model that
	// it cannot continue, and overwrite a partial checkpoint that is older than
	// Checkpoint. A run without Resume always does both.
	Force bool

	// Seed determines the dropout masks, the augmentation and, unless NoShuffle is set, the order of the examples.
	Seed      uint64
	NoShuffle bool
	// Threads limits the threads used. Zero means GOMAXPROCS. Results do not depend on it.
	Threads int
	// OnStep, if set, is called after each step.
	OnStep func(Progress)
}

// Progress describes one training step.
type Progress struct {
	Epoch       int // starting at 1
	Done, Total int // the examples processed in this epoch, and its total
	Loss        float64
	// Scalars returns the method's scalar state, such as Eve's "d".
	Scalars func() map[string]float64
}

// An Epoch holds the results of one pass over the training set.
type Epoch struct {
	Number int // starting at 1
	Steps  int // the total of all epochs so far
	// TrainLoss is the mean of the batches' losses, weighted by their sizes,
	// with the L2 term and any auxiliary losses.
	TrainLoss float64
	// TrainTime covers shuffling, batching and steps, but not evaluation or saving.
	TrainTime time.Duration
	// Test and Validation are nil if the trainer has no such set.
	Test, Validation *Metrics
	// Best is the number of the best epoch so far.
	Best int
}

// validateStepSettings checks the settings that both Run and Online use.
func (t Trainer) validateStepSettings(model *Model) error {
	switch {
	case model == nil:
		return errors.New("the model is nil")
	case t.L2 < 0 || !numeric.IsFinite(t.L2):
		return fmt.Errorf("l2 must be at least 0 and finite, not %v", t.L2)
	case t.Schedule != nil && t.Epochs < 1:
		return errors.New("a schedule needs the number of epochs")
	case t.Threads < 0:
		return fmt.Errorf("threads must be at least 0, not %d", t.Threads)
	}
	return optim.Validate(t.Method)
}

// validateRunSettings checks the settings that only Run uses.
func (t Trainer) validateRunSettings() error {
	switch {
	case t.Batch < 1:
		return fmt.Errorf("batch must be at least 1, not %d", t.Batch)
	case t.Epochs < 1:
		return fmt.Errorf("epochs must be at least 1, not %d", t.Epochs)
	case t.Patience < 0:
		return fmt.Errorf("patience must be at least 0, not %d", t.Patience)
	case !(t.Tolerance >= 0):
		return fmt.Errorf("tolerance must be at least 0, not %v", t.Tolerance)
	case t.Resume && t.Checkpoint == "":
		return errors.New("there is no checkpoint to resume from: Resume is set, and Checkpoint is empty")
	}
	return nil
}

// Run trains a model in place, and yields after each epoch. To stop early, break:
// that completes the run, unless ctx has ended. After a break, a failure to
// replace Checkpoint cannot be reported, and the run stays in its partial checkpoint.
//
// After the first successful step, or on resuming from a checkpoint, Run records the
// model's metadata: the loss, and the data's preprocessing and class names. A model
// that was trained before keeps its input scales, and those of an unchanged target.
// A run that fails before then leaves the metadata unchanged.
//
// An error ends the sequence: the context's, or one that wraps
// [optim.ErrNotFinite] if training diverges.
func (t Trainer) Run(ctx context.Context, model *Model, data *datasets.Set) iter.Seq2[Epoch, error] {
	return func(yield func(Epoch, error) bool) {
		if err := t.runEpochs(ctx, model, data, yield); err != nil {
			yield(Epoch{}, err)
		}
	}
}

// runEpochs yields each epoch. It returns nil once yield has returned false.
func (t Trainer) runEpochs(ctx context.Context, model *Model, data *datasets.Set, yield func(Epoch, error) bool) error {
	if err := cmp.Or(t.validateRunSettings(), t.validateStepSettings(model)); err != nil {
		return err
	}
	if err := model.access.beginTraining(); err != nil {
		return err
	}
	defer model.access.endTraining()
	unlock, err := t.lockCheckpoints(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	r, err := t.startRun(model, data)
	if err != nil {
		return err
	}
	defer r.restoreBestWeights()
	for !r.isFinished() {
		epoch, err := r.runEpoch(ctx)
		if err != nil {
			return err
		}
		var shouldContinue bool
		model.access.runCallback(func() { shouldContinue = yield(epoch, nil) })
		if !shouldContinue {
			if ctx.Err() == nil {
				_ = r.commitCheckpoint() // yield must not be called again.
			}
			return nil
		}
	}
	return r.commitCheckpoint()
}

// Fit calls [Trainer.Run] until it ends. It returns the last epoch's results, which are
// zero if a resumed run had already finished.
func (t Trainer) Fit(ctx context.Context, model *Model, data *datasets.Set) (last Epoch, err error) {
	for last, err = range t.Run(ctx, model, data) {
		continue
	}
	return last, err
}

// getBatchSize returns the number of examples in every batch but the last.
func (t Trainer) getBatchSize(data *datasets.Set) int {
	if t.Method.Describe().FullBatch {
		return data.Len()
	}
	return min(t.Batch, data.Len())
}
