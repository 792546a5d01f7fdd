package benchmarks

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// A significance is the outcome of testing a method against the best one.
type significance int

const (
	significanceNotTested significance = iota // the best method itself, or one that diverged
	significanceTooFewSeeds
	significanceDifferent
	significanceWithinNoise
	// significanceInconclusive means that the difference is not significant only
	// because one method has a much larger variance than the other.
	significanceInconclusive
)

// testSignificance applies a two-sided t-test at the 5% level. It pairs runs by
// seed, since those had the same initial weights and data order.
func (r *Results) testSignificance(bestRuns, otherRuns []*Trial) significance {
	var bestScores, otherScores, differences []float64
	for _, run := range bestRuns {
		if i := slices.IndexFunc(otherRuns, func(other *Trial) bool { return other.Seed == run.Seed }); i >= 0 {
			bestScore, otherScore := r.getScore(run.getLastPoint()), r.getScore(otherRuns[i].getLastPoint())
			bestScores, otherScores = append(bestScores, bestScore), append(otherScores, otherScore)
			differences = append(differences, bestScore-otherScore)
		}
	}
	if len(differences) < 2 {
		return significanceTooFewSeeds
	}
	difference, pairCount := computeStatistics(differences), float64(len(differences))
	// halfWidth is that of the confidence interval, per unit of standard deviation.
	halfWidth := distuv.StudentsT{Sigma: 1, Nu: pairCount - 1}.Quantile(0.975) / math.Sqrt(pairCount)
	// minStdDev is the standard deviation that the differences would have if the
	// methods were independent and both had the smaller variance.
	minStdDev := math.Sqrt2 * min(computeStatistics(bestScores).StdDev, computeStatistics(otherScores).StdDev)
	switch absoluteMean := math.Abs(difference.Mean); {
	case absoluteMean > halfWidth*difference.StdDev:
		return significanceDifferent
	case absoluteMean <= halfWidth*minStdDev:
		return significanceWithinNoise
	}
	return significanceInconclusive
}
