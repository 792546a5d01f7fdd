package benchmarks

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/metrics"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// measureUntrainedLoss returns the loss on data of the model at seed 0, in the
// units of a trial's curve. It is +Inf if the loss is not finite.
func (r *runner) measureUntrainedLoss(ctx context.Context, data *datasets.Set) (float64, error) {
	problem := r.Problem
	model, err := problem.NewModel(0)
	if err != nil {
		return 0, err
	}
	// A step at rate 0 leaves the weights unchanged, but gives the model the
	// data's target scale, which sets the units of the loss.
	epoch, err := nn.Trainer{
		Method: optim.NewSGD(1), Schedule: optim.ScheduleFunc(func(optim.Progress) float64 { return 0 }),
		Loss: problem.Loss, Batch: problem.Batch, Epochs: 1, Test: data, Threads: r.Workers,
	}.Fit(ctx, model, problem.Train.Head(problem.Batch))
	if errors.Is(err, optim.ErrNotFinite) {
		return math.Inf(1), nil
	}
	if err != nil {
		return 0, err
	}
	return epoch.Test.Loss, nil
}

// markExplodedLoss sets trial.Diverged if the final loss is finite but exploded.
// It runs when trials are collected, so it covers those stored by any version.
func markExplodedLoss(trial *Trial, untrainedLoss float64) {
	loss := trial.getLastPoint().Loss
	if trial.DivergenceReason == "" && untrainedLoss != 0 && loss > metrics.MaxLossRatio*math.Abs(untrainedLoss) {
		trial.DivergenceReason = fmt.Sprintf("the final loss %.3g is over %d times the untrained model's %.3g", loss, metrics.MaxLossRatio, untrainedLoss)
	}
}

func excludeDiverged(trials []*Trial) []*Trial {
	return slices.DeleteFunc(slices.Clone(trials), func(trial *Trial) bool { return trial.DivergenceReason != "" })
}
