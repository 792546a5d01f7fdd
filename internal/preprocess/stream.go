package preprocess

import (
	"cmp"
	"fmt"
	"io"

	"github.com/descent/descent/internal/format/table"
)

// BatchElementCount is the approximate number of cells or features in one batch of a stream.
const BatchElementCount = 1 << 17

// StreamOptions control [Preprocessor.StreamTable].
type StreamOptions struct {
	table.Options
	// Positional disables the check for a leading column of row numbers.
	Positional bool
	Warn       func(string) // may be nil
}

// StreamTable reads a table of any length in constant memory, and passes the inputs of
// each batch of rows to emit, until that returns false.
func (p *Preprocessor) StreamTable(r io.Reader, options StreamOptions, emit func(*Array) bool) error {
	options.KeepEmptyRows = true
	t, err := table.Open(r, p.completeTableOptions(options.Options))
	if err != nil {
		return err
	}
	sources, err := p.matchInputColumns(t, separateTargets)
	if err != nil {
		return err
	}
	p.keepCategorySpellings(sources)
	// A batch has enough rows to imply the conventions, and too few to overflow a column's strings.
	batchSize := min(max(BatchElementCount/len(t.Columns), 256), table.MaxUniqueStrings/2)
	categories, ranges := p.newCategoryMonitor(), rangeMonitor{preprocessor: p}
	var summaryRowErr error // applies if the latest row is the last one
	for isFirstBatch := true; ; isFirstBatch = false {
		t.ResetStrings()
		if err := t.ReadRows(batchSize); err != nil {
			return err
		}
		if t.RowCount() == 0 {
			break
		}
		if isFirstBatch && !options.Positional {
			err = p.checkColumnShift(t, sources)
		}
		if t.RowCount() > 1 || !isFirstBatch && !t.IsEmptyRow(0) { // A table's only row is not a summary.
			summaryRowErr = checkSummaryRow(t, p)
		}
		if t.RowCount() < batchSize {
			err = cmp.Or(summaryRowErr, err)
		}
		if err != nil {
			return err
		}
		inputs, err := p.encodeColumns(t, sources)
		if err != nil || !emit(inputs) {
			return err
		}
		categories.observeBatch(sources)
		ranges.observeBatch(inputs)
		p.pinConventions(sources)
	}
	categories.reportUnseen(options.Warn)
	ranges.reportMismatch(options.Warn)
	if count := t.PaddingRowCount(); count > 0 && options.Warn != nil {
		options.Warn(fmt.Sprintf("the %d empty rows at the end of the table get no prediction", count))
	}
	return summaryRowErr
}

// pinConventions makes later batches fail if they contradict a convention that this batch used.
func (p *Preprocessor) pinConventions(sources []*table.Column) {
	for i, source := range sources {
		if source.HasAmbiguousCells() && (p.Columns == nil || p.Columns[i].dependsOnConvention(source)) {
			source.PinConvention()
		}
	}
}
