package benchmarks

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// validationFraction is the fraction of the training data that tuning holds out.
const validationFraction = 0.15

// listLearningRates returns the grid of learning rates for entry, in ascending order.
func (s Study) listLearningRates(entry Entry) []float64 {
	low, high, ok := entry.New().Describe().TuningRange()
	if !ok {
		return nil
	}
	rates := make([]float64, s.Trials)
	for i := range rates {
		fraction := 0.5
		if s.Trials > 1 {
			fraction = float64(i) / float64(s.Trials-1)
		}
		// Rounding to three digits makes a rate easy to type, and equal on every processor.
		rates[i], _ = strconv.ParseFloat(fmt.Sprintf("%.3g", low*math.Pow(high/low, fraction)), 64)
	}
	return rates
}

func (s Study) listTuningJobs() (jobs []job) {
	for methodIndex, entry := range s.Methods {
		for i, rate := range s.listLearningRates(entry) {
			jobs = append(jobs, job{key: trialKey{tuningStage, methodIndex, i}, learningRate: rate, index: len(jobs)})
		}
	}
	return jobs
}

// selectLearningRate returns the rate for a method's final runs. The rate of a stored
// run takes precedence, because all seeds must share one rate and a version 1 study
// may have selected a tuning trial that now counts as diverged.
func (r *runner) selectLearningRate(methodIndex int, results *Results) (float64, error) {
	for i := range r.Seeds {
		trial, err := r.store.loadTrial(trialKey{finalStage, methodIndex, i})
		if err != nil {
			return 0, err
		}
		if trial != nil {
			return trial.LearningRate, nil
		}
	}
	return results.findBestRate(results.Methods[methodIndex].TuningTrials), nil
}

// findBestRate returns the learning rate of the best of tuningTrials, the lowest
// rate if all diverged, or 0 if there are no trials.
func (r *Results) findBestRate(tuningTrials []*Trial) float64 {
	if len(tuningTrials) == 0 {
		return 0
	}
	candidates := excludeDiverged(tuningTrials)
	if len(candidates) == 0 {
		return tuningTrials[0].LearningRate
	}
	return slices.MinFunc(candidates, func(a, b *Trial) int {
		x, y := a.getLastPoint(), b.getLastPoint()
		return cmp.Or(cmp.Compare(r.getScore(y), r.getScore(x)), cmp.Compare(x.Loss, y.Loss))
	}).LearningRate
}

// isBoundaryRate reports whether rate is the lowest or the highest in tuningTrials.
func isBoundaryRate(rate float64, tuningTrials []*Trial) bool {
	return len(tuningTrials) > 0 && (rate == tuningTrials[0].LearningRate || rate == tuningTrials[len(tuningTrials)-1].LearningRate)
}
