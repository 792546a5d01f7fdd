package nn

import (
	"fmt"
	"math"
	"time"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/checkpoint"
	"github.com/descent/descent/internal/identity"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/optim"
)

// A trainingRun is the state of one call of [Trainer.Run].
type trainingRun struct {
	settings Trainer // Its Batch is the effective batch size.
	model    *Model
	stepper  *stepper
	position checkpoint.Position

	test, validation *evaluator    // nil without the set
	recalibrator     *recalibrator // nil if the running averages suffice
	exampleOrder     []int         // of the current epoch
	bestStorage      optim.Vector  // model.storage after the best epoch, for KeepBest

	// These are used only with a Checkpoint.
	store        *checkpoint.Store
	identity     []identity.Field
	history      checkpoint.History
	lastSaveTime time.Time
	initialLoss  float64 // See measureInitialLoss.
}

// startRun returns a run that is ready for its next step.
func (t Trainer) startRun(model *Model, data *datasets.Set) (*trainingRun, error) {
	if t.Resume && model.hasSequenceBatchNorm {
		// The tensors must have the checkpoint's shapes before the optimizer binds them.
		original := model.parameterSet
		if err := model.matchBatchNormAxis(t.peekCheckpointHeader()); err != nil {
			return nil, err
		}
		if model.batchNormByPosition != original.batchNormByPosition {
			r, err := t.newRun(model, data)
			if err == nil && r.getStepCount() > 0 {
				return r, nil
			}
			model.replaceParameters(original) // The checkpoint was not resumed.
			if err != nil {
				return nil, err
			}
		}
	}
	return t.newRun(model, data)
}

// newRun changes the model only if it succeeds in resuming from a checkpoint.
func (t Trainer) newRun(model *Model, data *datasets.Set) (*trainingRun, error) {
	s, err := t.newStepper(model)
	if err != nil {
		return nil, err
	}
	if err := s.setDataset(data, t.Loss); err != nil {
		return nil, err
	}
	t.Batch = t.getBatchSize(data)
	s.progress.StepsPerEpoch = numeric.CeilDiv(data.Len(), t.Batch)
	s.progress.TotalSteps = s.progress.StepsPerEpoch * min(t.Epochs, math.MaxInt/s.progress.StepsPerEpoch)
	s.problem.isFullBatch = t.Batch == data.Len()
	r := &trainingRun{settings: t, model: model, stepper: s, exampleOrder: make([]int, data.Len()), lastSaveTime: time.Now()}

	resumed, err := r.openCheckpoint()
	if err != nil {
		return nil, err
	}
	if err := r.compileGraphs(); err != nil {
		return nil, err
	}
	if resumed != nil {
		r.restorePosition(resumed.State)
	}
	if r.store != nil && !r.isFinished() {
		if err := r.store.CheckWritable(t.Force || !t.Resume); err != nil {
			return nil, err
		}
	}
	r.measureInitialLoss(resumed)
	if resumed != nil {
		if err := r.restoreTensors(resumed); err != nil {
			return nil, wrapResumeError(resumed.Path, err)
		}
		model.recordTrainingMetadata(s.metadata, resumed.File.Header)
	}
	return r, nil
}

// compileGraphs compiles the training step and the evaluators, and checks that training fits in memory.
func (r *trainingRun) compileGraphs() error {
	t, p := r.settings, r.stepper.problem
	b, err := p.getMicroBatch(p.getWorker(0), min(t.Batch, p.getMicroBatchRows()))
	if err != nil {
		return err
	}
	if err := t.checkTotalMemory(r.model, p.data, b.getRowCount(), b.objective.Bytes()); err != nil {
		return err
	}
	if r.model.hasBufferUpdates && needsRecalibration(t.Method, p.isFullBatch) {
		r.recalibrator = &recalibrator{model: r.model, data: p.data, threadCount: t.Threads, plans: map[int]*batchPlan{}}
	}
	r.test, err = r.newEvaluator(t.Test)
	if err != nil {
		return fmt.Errorf("test set: %w", err)
	}
	r.validation, err = r.newEvaluator(t.Validation)
	if err != nil {
		return fmt.Errorf("validation set: %w", err)
	}
	return nil
}

// newEvaluator gives data the preprocessing of the training set. It returns nil if data is nil.
func (r *trainingRun) newEvaluator(data *datasets.Set) (*evaluator, error) {
	if data == nil {
		return nil, nil
	}
	train, loss := r.stepper.problem.data, r.stepper.problem.loss
	data, err := r.model.validateDataset(&r.stepper.metadata, data, loss)
	if err != nil {
		return nil, err
	}
	data, err = alignDataset(data, train.Classes(), getPreprocessor(train))
	if err != nil {
		return nil, err
	}
	loss = r.model.resolveLoss(&r.stepper.metadata, data, loss) // data may have a named target that train lacks.
	return r.model.newEvaluator(data, loss, r.settings.Metrics, r.settings.Threads, r.settings.Batch)
}

func (r *trainingRun) getStepCount() int { return r.stepper.optimizer.Steps() }

func (r *trainingRun) isFinished() bool {
	t, position := &r.settings, &r.position
	return position.CompletedEpochs >= t.Epochs || position.HasConverged ||
		t.Patience > 0 && position.CompletedEpochs-position.BestEpoch >= t.Patience
}

func (r *trainingRun) restoreBestWeights() {
	if r.bestStorage.Len() > 0 {
		r.model.storage.Copy(r.bestStorage)
	}
}
