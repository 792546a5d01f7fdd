package nn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/optim"
)

var (
	errDiverged            = fmt.Errorf("%w: %w", optim.ErrNotFinite, errWeightsNotFinite)
	errStatisticsNotFinite = fmt.Errorf("%w: the batch statistics contain NaN or Inf", optim.ErrNotFinite)
)

// A stepper takes optimizer steps on batches of a data set, at the scheduled learning
// rate. Both a trainingRun and a [Learner] use one. It never changes the model's metadata.
type stepper struct {
	problem   *problem
	optimizer *optim.Optimizer
	autotuner *parallel.ThreadAutotuner
	// metadata is what the model's becomes once a step has succeeded.
	metadata modelMetadata
	// verifyStep, if set, makes each step an [optim.Optimizer.StepVerified] that calls it.
	verifyStep func() error

	schedule     optim.Schedule // It may be nil.
	progress     optim.Progress
	plateauScale float64 // the product of the plateau schedule's factors so far
}

// newStepper returns a stepper without data, whose schedule treats each step as an epoch.
func (t Trainer) newStepper(model *Model) (*stepper, error) {
	optimizer, err := optim.New(t.Method, model.weights)
	if err != nil {
		return nil, err
	}
	s := &stepper{
		problem:   &problem{model: model, l2: t.L2, seed: t.Seed, augmentation: t.Augmentation},
		optimizer: optimizer, autotuner: parallel.NewThreadAutotuner(t.Threads),
		schedule: t.Schedule, progress: optim.Progress{StepsPerEpoch: 1, TotalSteps: t.Epochs}, plateauScale: 1,
	}
	s.setThreads(t.Threads)
	return s, nil
}

func (s *stepper) setThreads(threadCount int) {
	s.optimizer.SetThreads(threadCount)
	s.problem.setThreads(threadCount)
}

// setDataset sets the data and the loss of later steps. A nil loss has the default of [Trainer.Loss].
func (s *stepper) setDataset(data *datasets.Set, loss Loss) error {
	p, metadata := s.problem, s.problem.model.getMetadata()
	if s.optimizer.Steps() == 0 && data != nil {
		s.metadata = p.model.deriveTrainingMetadata(data, loss)
		metadata = &s.metadata
		// The graphs of a rejected first step may have another target shape or loss.
		p.data, p.workerStates, p.hessianCache = nil, nil, microBatchCache{}
	}
	data, err := p.model.validateDataset(metadata, data, loss)
	if err != nil {
		return err
	}
	if err := p.augmentation.validate(data); err != nil {
		return err
	}
	if p.data != nil {
		shape, previousShape, hasNewLength := data.TargetShape(), p.data.TargetShape(), !slices.Equal(p.data.Shape(), data.Shape())
		// The first axis of per-position targets follows the sequence length.
		isResized := hasNewLength && len(shape) > 0 && len(shape) == len(previousShape) && slices.Equal(shape[1:], previousShape[1:])
		if !slices.Equal(shape, previousShape) && !isResized {
			return fmt.Errorf("the targets have shape %v, but earlier ones had %v", shape, previousShape)
		}
		set, previous := (*dataset.Set)(data), (*dataset.Set)(p.data)
		if !set.TargetSchema().Equal(previous.TargetSchema()) {
			return fmt.Errorf("the targets are %v, but earlier ones were %v", set.TargetSchema(), previous.TargetSchema())
		}
		if hasNewLength || set.HasSampleWeights() != previous.HasSampleWeights() {
			p.hessianCache = microBatchCache{}
		}
	}
	p.data, p.loss = data, p.model.resolveLoss(metadata, data, loss)
	return nil
}

// computeRateFactor returns the factor on the learning rate after stepCount steps.
func (s *stepper) computeRateFactor(stepCount int, plateauScale float64) float64 {
	if s.schedule == nil {
		return 1
	}
	progress := s.progress
	progress.Step = stepCount
	return plateauScale * s.schedule.Factor(progress)
}

// updatePlateauScale is called after each epoch of the schedule.
func (s *stepper) updatePlateauScale(epochsSinceBest int) {
	s.plateauScale *= optim.Schedules{s.schedule}.PlateauFactor(epochsSinceBest)
}

// takeStep returns the loss on examples before the step, in the units of the scaled targets.
func (s *stepper) takeStep(ctx context.Context, examples []int) (float64, error) {
	stepCount := s.optimizer.Steps()
	factor := s.computeRateFactor(stepCount, s.plateauScale)
	if !(factor >= 0) || !numeric.IsFinite(factor) {
		return 0, fmt.Errorf("the schedule %v scales the rate by %v; check its settings", optim.Schedules{s.schedule}, factor)
	}
	s.optimizer.SetRateFactor(factor)
	s.problem.beginStep(ctx, examples, stepCount+1)
	loss, err := s.stepOptimizer()
	if err != nil {
		return 0, wrapStepError(stepCount+1, err)
	}
	s.problem.applyBufferUpdates()
	if threadCount := s.autotuner.RecordCall(); threadCount > 0 {
		s.setThreads(threadCount)
	}
	return loss, nil
}

func (s *stepper) stepOptimizer() (loss float64, err error) {
	if s.verifyStep != nil {
		return s.optimizer.StepVerified(s.problem, s.verifyStep)
	}
	return s.optimizer.Step(s.problem)
}

func wrapStepError(stepNumber int, err error) error {
	if errors.Is(err, optim.ErrNotFinite) {
		return fmt.Errorf("training diverged at step %d: %w; try a smaller learning rate, or standardized inputs", stepNumber, err)
	}
	return fmt.Errorf("step %d: %w", stepNumber, err)
}
