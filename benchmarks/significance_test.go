package benchmarks_test

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/descent/descent/benchmarks"
)

// newLossResults returns a regression study with one final loss per seed for each method.
func newLossResults(lossesByMethod ...[]float64) *benchmarks.Results {
	results := new(benchmarks.Results)
	for _, losses := range lossesByMethod {
		method := &benchmarks.MethodResults{Name: "method"}
		for i, loss := range losses {
			method.Runs = append(method.Runs, &benchmarks.Trial{Seed: uint64(i + 1), Curve: []benchmarks.Point{{Steps: 1, Epochs: 1, Loss: loss}}})
		}
		results.Methods = append(results.Methods, method)
	}
	return results
}

func TestSignificanceInEveryFormat(t *testing.T) {
	// The p-values are those of scipy.stats.ttest_rel.
	for _, test := range []struct {
		name                       string
		best, other                []float64
		expectedNote, expectedCell string
	}{
		{"p = 0.45", []float64{1, 2, 3}, []float64{2, 1.5, 3.8}, "within noise of the best", "true"},
		{"p = 0.0033", []float64{1, 2, 3}, []float64{2, 3.1, 3.9}, "", "false"},
		{"p = 0.35 from a huge variance", []float64{1, 2, 3}, []float64{5, 90, 10}, "too variable to compare", ""},
		{"one seed", []float64{1}, []float64{50}, "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			results := newLossResults(test.best, test.other)
			var table, summary, report bytes.Buffer
			for _, err := range []error{results.WriteTable(&table), results.WriteCSV(&summary), results.WriteHTML(&report)} {
				if err != nil {
					t.Fatal(err)
				}
			}
			rows := must(csv.NewReader(&summary).ReadAll())
			if cell := rows[2][slices.Index(rows[0], "within_noise")]; cell != test.expectedCell {
				t.Errorf("got within_noise %q, expected %q", cell, test.expectedCell)
			}
			for _, text := range []string{table.String(), report.String()} {
				for _, note := range []string{"within noise of the best", "too variable to compare"} {
					if strings.Contains(text, note) != (note == test.expectedNote) {
						t.Errorf("the presence of %q is wrong, expected the note %q", note, test.expectedNote)
					}
				}
				if len(test.best) == 1 && (strings.Contains(text, "±") || strings.Contains(text, "ithin noise")) {
					t.Error("got a standard deviation or a significance note from one seed")
				}
			}
		})
	}
}
