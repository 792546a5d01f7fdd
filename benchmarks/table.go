package benchmarks

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// WriteTable writes the ranking as aligned text.
func (r *Results) WriteTable(w io.Writer) error {
	var aligned bytes.Buffer
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, cells := range r.formatTable(r.Ranking()) {
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // A bytes.Buffer returns no errors.
	for line := range strings.Lines(aligned.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// formatTable returns the cells of the text and HTML tables, with a header row.
func (r *Results) formatTable(ranking []RankingRow, target float64) [][]string {
	targetLabel := r.formatTarget(target)
	cells := make([][]string, 1+len(ranking))
	addColumn := func(header string, formatCell func(RankingRow) string) {
		cells[0] = append(cells[0], header)
		for i, row := range ranking {
			cells[1+i] = append(cells[1+i], formatCell(row))
		}
	}
	addColumn("method", func(row RankingRow) string { return row.Name })
	if slices.ContainsFunc(ranking, func(row RankingRow) bool { return row.TuningTrials != nil }) {
		addColumn("learning rate", formatLearningRate)
	}
	if r.IsClassification {
		addColumn("test accuracy %", func(row RankingRow) string { return formatStatistics(row.Accuracy, 100, "%.2f") })
	}
	addColumn("test loss", formatTestLoss)
	addColumn("steps to "+targetLabel, func(row RankingRow) string { return formatMean(row.StepsToTarget, "%.0f") })
	addColumn("seconds to "+targetLabel, func(row RankingRow) string { return formatMean(row.SecondsToTarget, "%.3f") })
	addColumn("seconds", func(row RankingRow) string { return formatMean(row.Seconds, "%.2f") })
	addColumn("notes", func(row RankingRow) string { return formatNotes(row, targetLabel) })
	return cells
}

func (r *Results) formatTarget(target float64) string {
	if r.IsClassification {
		return fmt.Sprintf("%.4g%%", 100*target)
	}
	return fmt.Sprintf("loss %.4g", target)
}

// formatStatistics multiplies s by scale, and formats each part that is not NaN with the fmt verb.
func formatStatistics(s Statistics, scale float64, verb string) string {
	switch {
	case math.IsNaN(s.Mean):
		return "-"
	case math.IsNaN(s.StdDev):
		return fmt.Sprintf(verb, scale*s.Mean)
	}
	return fmt.Sprintf(verb+" ± "+verb, scale*s.Mean, scale*s.StdDev)
}

func formatMean(s Statistics, verb string) string {
	return formatStatistics(Statistics{s.Mean, math.NaN()}, 1, verb)
}

func formatLearningRate(row RankingRow) string {
	if len(row.Runs) == 0 || row.Runs[0].LearningRate == 0 {
		return "-"
	}
	return fmt.Sprint(row.Runs[0].LearningRate)
}

func formatTestLoss(row RankingRow) string {
	if magnitude := math.Abs(row.Loss.Mean); magnitude < 0.01 || magnitude > 1000 {
		return formatStatistics(row.Loss, 1, "%.3g")
	}
	return formatStatistics(row.Loss, 1, "%.3f")
}

func formatNotes(row RankingRow, targetLabel string) string {
	var notes []string
	if row.DivergedCount > 0 {
		notes = append(notes, fmt.Sprintf("diverged in %d of %d", row.DivergedCount, len(row.Runs)))
	}
	if row.WithinNoise {
		notes = append(notes, "within noise of the best")
	}
	if row.significance == significanceInconclusive {
		notes = append(notes, "too variable to compare")
	}
	if row.IsRateAtBoundary {
		notes = append(notes, "rate at edge of range")
	}
	if row.ReachedTargetCount > 0 && row.ReachedTargetCount < len(row.Runs) {
		notes = append(notes, fmt.Sprintf("%d of %d reached %s", row.ReachedTargetCount, len(row.Runs), targetLabel))
	}
	return strings.Join(notes, "; ")
}
