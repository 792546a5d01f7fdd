package benchmarks

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/descent/descent/internal/identity"
	"github.com/descent/descent/nn"
)

// verifyVersion1Study checks the custom components of a study that has no stored
// probes, by replaying one stored trial for the problem and one for each custom method.
func (r *runner) verifyVersion1Study(ctx context.Context, model *nn.Model) error {
	storedSpec := identity.GetValue(r.store.identity, modelField)
	problemUnverified := isCustomModel(model, storedSpec) || isCustomLoss(r.Problem.Loss) || isCustomSchedule(r.Problem.Schedule)
	for methodIndex, entry := range r.Methods {
		if !problemUnverified && !isCustomMethod(entry.New()) {
			continue
		}
		key, stored, err := r.findTrialToReplay(methodIndex)
		if stored != nil {
			problemUnverified = false
			err = r.replayTrial(ctx, key, stored, getPrecision(model.Dtype()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findTrialToReplay returns the method's stored trial with the longest curve
// and, among those, the lowest loss, since stable runs amplify rounding least.
// It returns a nil trial if none has a measurement.
func (r *runner) findTrialToReplay(methodIndex int) (bestKey trialKey, best *Trial, err error) {
	for i := range r.Seeds + r.Trials {
		key := trialKey{finalStage, methodIndex, i}
		if i >= r.Seeds {
			key = trialKey{tuningStage, methodIndex, i - r.Seeds}
		}
		trial, err := r.store.loadTrial(key)
		if err != nil {
			return key, nil, err
		}
		if trial == nil || len(trial.Curve) == 0 {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(len(best.Curve), len(trial.Curve)), cmp.Compare(trial.getLastPoint().Loss, best.getLastPoint().Loss)) < 0 {
			bestKey, best = key, trial
		}
	}
	return bestKey, best, nil
}

// replayTrial returns an error unless training again reproduces the stored losses.
func (r *runner) replayTrial(ctx context.Context, key trialKey, stored *Trial, precision float64) error {
	replay := job{key: key, learningRate: stored.LearningRate}
	replayed, err := r.runTrial(ctx, replay)
	if err != nil || findCurveMismatch(stored.Curve, replayed.Curve, replayed.Curve, precision) < 0 {
		return err
	}
	// Training amplifies rounding differences; a perturbed run measures by how much.
	replay.weightPerturbation = precision
	perturbed, err := r.runTrial(ctx, replay)
	if err != nil {
		return err
	}
	if i := findCurveMismatch(stored.Curve, replayed.Curve, perturbed.Curve, precision); i >= 0 {
		return newMismatchError(r.Dir, fmt.Sprintf("a replay of %s gives a different loss at step %d", r.store.getTrialPath(key), stored.Curve[i].Steps))
	}
	return nil
}

// findCurveMismatch returns the index of the first stored point that differs from
// replayed by more than rounding explains, or -1.
func findCurveMismatch(stored, replayed, perturbed []Point, precision float64) int {
	getDistance := func(a, b Point) float64 { return math.Abs(a.TrainLoss-b.TrainLoss) + math.Abs(a.Loss-b.Loss) }
	maxPerturbation := 0.0
	for i, point := range stored {
		if i >= len(replayed) {
			return i
		}
		if i < len(perturbed) {
			maxPerturbation = max(maxPerturbation, getDistance(replayed[i], perturbed[i]))
		}
		if getDistance(point, replayed[i]) > toleranceFactor*maxPerturbation+math.Sqrt(precision)*getDistance(point, Point{}) {
			return i
		}
	}
	return -1
}
