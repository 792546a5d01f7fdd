package nn

import (
	"cmp"
	"context"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/optim"
)

// A Learner trains a model online, on batches as they arrive. It is not safe for
// concurrent use. To serve during training, use a [Model.Clone].
type Learner struct {
	model   *Model
	method  optim.Method
	loss    Loss // It may be nil.
	stepper *stepper

	// These drive a plateau schedule.
	minLoss        float64
	stepsSinceBest int
}

// Online returns a learner with the trainer's Method, Schedule, Loss, L2, Seed
// and Threads. The schedule treats each batch as one of Epochs epochs.
func (t Trainer) Online(model *Model) (*Learner, error) {
	if err := t.validateStepSettings(model); err != nil {
		return nil, err
	}
	if err := model.access.beginRead(); err != nil {
		return nil, err
	}
	defer model.access.endRead()
	stepper, err := t.newStepper(model)
	if err != nil {
		return nil, err
	}
	l := &Learner{model: model, method: t.Method, loss: t.Loss, stepper: stepper}
	// Only the result of a step shows that it overflowed, and there is no checkpoint to return to.
	stepper.verifyStep = l.recomputeBufferUpdates
	return l, nil
}

// Step takes one step on a batch, and returns the loss on it before that step.
// The first successful step records the model's metadata, as in [Trainer.Run].
// After an error, the model and the learner are unchanged.
func (l *Learner) Step(ctx context.Context, batch *datasets.Set) (loss float64, err error) {
	m, s := l.model, l.stepper
	if err := m.access.beginTraining(); err != nil {
		return 0, err
	}
	defer m.access.endTraining()
	if err := cmp.Or(ctx.Err(), s.setDataset(batch, l.loss)); err != nil {
		return 0, err
	}
	s.autotuner.ResetWindow()
	loss, err = s.takeStep(ctx, shapes.Iota(batch.Len()))
	if err != nil {
		return 0, err
	}
	isFirstStep := s.optimizer.Steps() == 1
	if isFirstStep {
		m.recordTrainingMetadata(s.metadata, nil)
	}
	loss = m.unscaleLoss(s.problem.loss, loss)
	l.stepsSinceBest++
	if isFirstStep || loss < l.minLoss {
		l.minLoss, l.stepsSinceBest = loss, 0
	}
	s.updatePlateauScale(l.stepsSinceBest)
	return loss, nil
}

// recomputeBufferUpdates runs after the weights have changed, and before the buffers do.
// A stream has no data set to recalibrate on, so a method that needs recalibration
// instead takes the update of the running statistics from the new weights.
func (l *Learner) recomputeBufferUpdates() error {
	m, p := l.model, l.stepper.problem
	if !m.hasBufferUpdates || !needsRecalibration(l.method, false) {
		return nil
	}
	if _, err := p.computeLoss(m.weights, p.batch); err != nil {
		return err
	}
	return p.updateSource.checkPendingUpdates()
}
