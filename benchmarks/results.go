package benchmarks

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"

	"github.com/descent/descent/internal/identity"
)

// Results are the finished trials of a study.
type Results struct {
	// Problem is the name of the problem.
	Problem string
	// IsClassification is set if methods are ranked by accuracy instead of loss.
	IsClassification bool
	Methods          []*MethodResults
	// MissingTrialCount is the number of trials that other shards have not stored yet.
	MissingTrialCount int

	// Target is the accuracy, or for regression the loss, to which steps and seconds
	// are counted. Zero selects a value slightly worse than the median method's result.
	Target float64
	// Command, if set, is shown in the report as the command that reproduces it.
	Command string

	identity []identity.Field
}

// MethodResults are the trials of one method.
type MethodResults struct {
	Name string
	// TuningTrials are sorted by learning rate.
	TuningTrials []*Trial
	// Runs are the final runs, sorted by seed.
	Runs []*Trial
	// IsRateAtBoundary is set if the selected learning rate is the lowest or the
	// highest that was tried, so a better one may lie outside the tuning range.
	IsRateAtBoundary bool
}

// The files that [Results.Save] writes.
const (
	SummaryFile = "summary.csv"
	ReportFile  = "report.html"
)

// Save writes [SummaryFile] and [ReportFile] into directory.
func (r *Results) Save(directory string) error {
	for name, writeContents := range map[string]func(io.Writer) error{SummaryFile: r.WriteCSV, ReportFile: r.WriteHTML} {
		var contents bytes.Buffer
		if err := writeContents(&contents); err != nil {
			return err
		}
		if err := writeFile(filepath.Join(directory, name), contents.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// IsSingleSeed reports whether no method has more than one run, so that the
// ranking has no standard deviations and no significance test.
func (r *Results) IsSingleSeed() bool {
	return !slices.ContainsFunc(r.Methods, func(method *MethodResults) bool { return len(method.Runs) > 1 })
}

// getScore returns the ranking metric at point, signed so that higher is better.
func (r *Results) getScore(point Point) float64 {
	if r.IsClassification {
		return point.Accuracy
	}
	return -point.Loss
}
