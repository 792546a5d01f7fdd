package benchmarks

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/descent/descent/internal/spreadsheet"
)

const summaryColumns = `rank method settings batch runs diverged within_noise at_edge target reached
	test_accuracy test_accuracy_sd test_loss test_loss_sd train_loss train_loss_sd
	steps_to_target steps_to_target_sd seconds_to_target seconds_to_target_sd seconds seconds_sd`

// WriteCSV writes the ranking at full precision. A cell is empty if its statistic
// or its significance test is undefined.
func (r *Results) WriteCSV(w io.Writer) error {
	ranking, target := r.Ranking()
	records := [][]string{strings.Fields(summaryColumns)}
	for i, row := range ranking {
		firstRun := new(Trial)
		if len(row.Runs) > 0 {
			firstRun = row.Runs[0]
		}
		withinNoise := strconv.FormatBool(row.WithinNoise)
		if r.IsSingleSeed() || row.significance == significanceTooFewSeeds || row.significance == significanceInconclusive {
			withinNoise = ""
		}
		record := []string{
			fmt.Sprint(i + 1), spreadsheet.EscapeCell(row.Name), spreadsheet.EscapeCell(firstRun.Settings), fmt.Sprint(firstRun.BatchSize),
			fmt.Sprint(len(row.Runs)), fmt.Sprint(row.DivergedCount), withinNoise, fmt.Sprint(row.IsRateAtBoundary),
			formatCSVNumber(target), fmt.Sprint(row.ReachedTargetCount),
		}
		if !r.IsClassification {
			row.Accuracy = computeStatistics(nil)
		}
		for _, statistics := range []Statistics{row.Accuracy, row.Loss, row.TrainLoss, row.StepsToTarget, row.SecondsToTarget, row.Seconds} {
			record = append(record, formatCSVNumber(statistics.Mean), formatCSVNumber(statistics.StdDev))
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

func formatCSVNumber(x float64) string {
	if math.IsNaN(x) {
		return ""
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
