package benchmarks

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Statistics are the mean and the sample standard deviation of a metric over seeds.
// Mean is NaN without values, and StdDev is NaN with fewer than two.
type Statistics struct{ Mean, StdDev float64 }

func computeStatistics(values []float64) Statistics {
	if len(values) < 2 {
		return Statistics{append(values, math.NaN())[0], math.NaN()}
	}
	mean, stdDev := stat.MeanStdDev(values, nil)
	return Statistics{mean, stdDev}
}

// A metric extracts one value from a point of a curve.
type metric func(Point) float64

func getSteps(point Point) float64       { return float64(point.Steps) }
func getEpochs(point Point) float64      { return point.Epochs }
func getSeconds(point Point) float64     { return point.Seconds }
func getTrainLoss(point Point) float64   { return point.TrainLoss }
func getLoss(point Point) float64        { return point.Loss }
func getAccuracy(point Point) float64    { return point.Accuracy }
func getEveFeedback(point Point) float64 { return point.EveFeedback }

// computeFinalStatistics summarizes a metric at the last point of each trial.
func computeFinalStatistics(trials []*Trial, getMetric metric) Statistics {
	var values []float64
	for _, trial := range trials {
		values = append(values, getMetric(trial.getLastPoint()))
	}
	return computeStatistics(values)
}

// A RankingRow summarizes the final runs of one method. Its statistics exclude
// diverged runs.
type RankingRow struct {
	*MethodResults
	DivergedCount                      int
	Accuracy, Loss, TrainLoss, Seconds Statistics
	// ReachedTargetCount is the number of runs that reached the target.
	// StepsToTarget and SecondsToTarget cover only those runs.
	ReachedTargetCount             int
	StepsToTarget, SecondsToTarget Statistics
	// WithinNoise is set if a paired t-test at the 5% level cannot distinguish the
	// method from the best one, and could not even if both had the smaller of their
	// two variances. It is never set with one seed, or for a method that diverged.
	WithinNoise bool

	significance significance
	meanScore    float64
}

// Ranking returns the methods from best to worst, and the target to which steps and
// seconds were counted. Methods with more diverged runs rank lower.
func (r *Results) Ranking() (rows []RankingRow, target float64) {
	for _, method := range r.Methods {
		runs := excludeDiverged(method.Runs)
		rows = append(rows, RankingRow{
			MethodResults: method,
			DivergedCount: len(method.Runs) - len(runs),
			Accuracy:      computeFinalStatistics(runs, getAccuracy),
			Loss:          computeFinalStatistics(runs, getLoss),
			TrainLoss:     computeFinalStatistics(runs, getTrainLoss),
			Seconds:       computeFinalStatistics(runs, getSeconds),
			meanScore:     computeFinalStatistics(runs, r.getScore).Mean,
		})
	}
	slices.SortStableFunc(rows, func(a, b RankingRow) int {
		return cmp.Or(cmp.Compare(a.DivergedCount, b.DivergedCount), cmp.Compare(b.meanScore, a.meanScore))
	})
	target = cmp.Or(r.Target, r.computeDefaultTarget(rows))
	for i := range rows {
		row := &rows[i]
		if i > 0 && row.DivergedCount == 0 {
			row.significance = r.testSignificance(rows[0].Runs, row.Runs)
		}
		row.WithinNoise = row.significance == significanceWithinNoise
		r.measureCostToTarget(row, target)
	}
	return rows, target
}

// computeDefaultTarget returns a target slightly worse than the median method's
// result: 0.5 to 1 percentage points less accuracy, or 10% more loss. It returns 0 if
// every run diverged.
func (r *Results) computeDefaultTarget(rows []RankingRow) float64 {
	var scores []float64
	for _, row := range rows {
		if row.DivergedCount < len(row.Runs) {
			scores = append(scores, row.meanScore)
		}
	}
	if len(scores) == 0 {
		return 0
	}
	slices.Sort(scores)
	median := scores[len(scores)/2]
	if r.IsClassification {
		return math.Floor(200*median-1) / 200
	}
	return -median + 0.1*math.Abs(median)
}

// measureCostToTarget sets the fields of row that describe the first point of each
// run that reaches target.
func (r *Results) measureCostToTarget(row *RankingRow, target float64) {
	targetScore := r.getScore(Point{Accuracy: target, Loss: target})
	var steps, seconds []float64
	for _, run := range excludeDiverged(row.Runs) {
		if i := slices.IndexFunc(run.Curve, func(point Point) bool { return r.getScore(point) >= targetScore }); i >= 0 {
			steps, seconds = append(steps, float64(run.Curve[i].Steps)), append(seconds, run.Curve[i].Seconds)
		}
	}
	row.ReachedTargetCount, row.StepsToTarget, row.SecondsToTarget = len(steps), computeStatistics(steps), computeStatistics(seconds)
}
