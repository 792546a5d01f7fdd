package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/descent/descent/nn"
)

func (c *console) printJSON(value any) {
	if c.err == nil {
		c.err = json.NewEncoder(c.out).Encode(value)
	}
}

func (c *console) printTable(rows [][]string) {
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t")) // Flush reports any error.
	}
	c.err = cmp.Or(c.err, table.Flush())
}

// newProgressBar returns a progress bar that shows only on a terminal.
func (c *console) newProgressBar(total int64, description string, options ...progressbar.Option) *progressbar.ProgressBar {
	file, ok := c.log.(*os.File)
	return progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetVisibility(ok && term.IsTerminal(int(file.Fd()))), progressbar.OptionSetWriter(c.log),
		progressbar.OptionSetDescription(description), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish())...)
}

// A fitReport prints the progress of a training run.
type fitReport struct {
	*console
	printsJSON, isClassification bool
	// preamble is printed at the first step, so that a rejected run prints only its error.
	preamble         string
	hasPrintedHeader bool
	bar              *progressbar.ProgressBar
	shownPercent     int
}

func (r *fitReport) reportStep(p nn.Progress) {
	if r.preamble != "" {
		r.printNote("%s", r.preamble)
		r.preamble = ""
	}
	if r.bar == nil {
		r.bar, r.shownPercent = r.newProgressBar(int64(p.Total), fmt.Sprint("epoch ", p.Epoch)), 0
	}
	if percent := 100 * p.Done / p.Total; percent > r.shownPercent {
		r.shownPercent = percent
		_ = r.bar.Set(p.Done) // A failure to draw the bar must not stop training.
	}
}

func (r *fitReport) clearBar() {
	if r.bar != nil {
		_ = r.bar.Finish()
		r.bar = nil
	}
}

type epochRecord struct {
	Epoch        int      `json:"epoch"`
	Steps        int      `json:"steps"`
	TrainLoss    float64  `json:"train_loss"`
	TestLoss     *float64 `json:"test_loss"`
	TestAccuracy *float64 `json:"test_accuracy"`
	TrainSeconds float64  `json:"train_seconds"`

	TestRMSE           *float64 `json:"test_rmse,omitempty"`
	ValidationLoss     *float64 `json:"validation_loss,omitempty"`
	ValidationAccuracy *float64 `json:"validation_accuracy,omitempty"`
}

func (r *fitReport) reportEpoch(e nn.Epoch) {
	record := epochRecord{Epoch: e.Number, Steps: e.Steps, TrainLoss: e.TrainLoss, TrainSeconds: e.TrainTime.Seconds()}
	record.TestLoss, record.TestAccuracy = r.selectMetrics(e.Test)
	record.ValidationLoss, record.ValidationAccuracy = r.selectMetrics(e.Validation)
	if e.Test != nil && !r.isClassification {
		record.TestRMSE = nilIfNotFinite(e.Test.RMSE)
	}
	if r.printsJSON {
		r.printJSON(record)
		return
	}
	headers, cells := []string{"epoch", "  train loss"}, []string{fmt.Sprint(e.Number), fmt.Sprintf("%.7g", e.TrainLoss)}
	addColumn := func(header string, value *float64, format func(float64) string) {
		if value != nil {
			headers, cells = append(headers, header), append(cells, format(*value))
		}
	}
	addColumn("validation loss", record.ValidationLoss, formatNumber)
	addColumn(" test loss", record.TestLoss, formatNumber)
	addColumn("test accuracy", record.TestAccuracy, formatPercent)
	addColumn("test RMSE", record.TestRMSE, formatNumber)
	addColumn("seconds", &record.TrainSeconds, func(x float64) string { return fmt.Sprintf("%.2f", x) })
	if !r.hasPrintedHeader {
		r.printResult("%s\n", strings.Join(headers, "  "))
		r.hasPrintedHeader = true
	}
	for i, cell := range cells {
		cells[i] = fmt.Sprintf("%*s", len(headers[i]), cell)
	}
	r.printResult("%s\n", strings.Join(cells, "  "))
}

func (r *fitReport) selectMetrics(m *nn.Metrics) (loss, accuracy *float64) {
	switch {
	case m == nil:
		return nil, nil
	case r.isClassification:
		return &m.Loss, nilIfNotFinite(m.Accuracy)
	}
	return &m.Loss, nil
}

// reportBestEpoch names the best epoch, with its test metric if epochs includes it.
func (r *fitReport) reportBestEpoch(best int, epochs []nn.Epoch) {
	suffix := ""
	for _, e := range epochs {
		if e.Number == best && e.Test != nil && r.isClassification {
			suffix = ", whose test accuracy is " + formatPercent(e.Test.Accuracy)
		} else if e.Number == best && e.Test != nil {
			suffix = ", whose test RMSE is " + formatNumber(e.Test.RMSE)
		}
	}
	r.printNote("Kept the weights of epoch %d%s.", best, suffix)
}

func (r *fitReport) reportSavedPath(path string) {
	if r.printsJSON {
		r.printNote("Saved %s", path)
	} else {
		r.printResult("Saved %s\n", path)
	}
}

func formatNumber(x float64) string { return fmt.Sprintf("%.5g", x) }

// quoteControlCharacters escapes text that a terminal would interpret.
func quoteControlCharacters(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }
