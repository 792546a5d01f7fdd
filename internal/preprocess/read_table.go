package preprocess

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/descent/descent/internal/format/table"
)

// defaultTargetNames are the names that identify a target column without an option.
var defaultTargetNames = []string{"label", "target", "class"}

// ReadTable reads a whole table that has a target column. fitted is the
// preprocessor that will be applied to it, or nil if it is training data.
func ReadTable(r io.Reader, tableOptions table.Options, options Options, fitted *Preprocessor) (*RawData, error) {
	switch {
	case fitted != nil:
		tableOptions = fitted.completeTableOptions(tableOptions, fitted.Target.Name)
	case options.Target != "":
		tableOptions.ExpectedNames = []string{options.Target}
	default:
		tableOptions.ExpectedNames = defaultTargetNames
	}
	t, err := table.Open(r, tableOptions)
	if err != nil {
		return nil, err
	}
	keepLabelSpellings(t, options, fitted)
	if err := t.ReadRows(math.MaxInt); err != nil {
		return nil, err
	}
	return FromTable(t, options, fitted)
}

// completeTableOptions adds the training table's column names, conventions and missing-value markers.
func (p *Preprocessor) completeTableOptions(options table.Options, extraNames ...string) table.Options {
	options.ExpectedNames = append(p.listColumnNames(), extraNames...)
	if !p.Header { // The default names 1, 2, 3 do not identify a header.
		options.ExpectedNames = slices.DeleteFunc(options.ExpectedNames, isNumeral)
	}
	options.Fallback = p.getCommonConvention()
	if options.NAValues == nil {
		options.NAValues = p.Target.NAValues
	}
	return options
}

// getCommonConvention returns the convention on which the training table's columns agree.
func (p *Preprocessor) getCommonConvention() table.Convention {
	var decimals, dates []string
	for _, c := range p.Columns {
		if c.Kind != Categorical { // A code such as 1.10 implies no decimal mark.
			decimals, dates = append(decimals, c.Decimal), append(dates, c.Dates)
		}
	}
	getUniqueValue := func(values []string) string {
		values = slices.Compact(slices.DeleteFunc(values, func(value string) bool { return value == "" }))
		if len(values) != 1 {
			return ""
		}
		return values[0]
	}
	return table.Convention{Decimal: getUniqueValue(decimals), Dates: getUniqueValue(dates)}
}

// keepLabelSpellings marks the columns that are known, before any row is read, to be
// candidates for categories. Later steps report any error in locating them.
func keepLabelSpellings(t *table.Table, options Options, fitted *Preprocessor) {
	for _, name := range slices.Concat(options.Categorical, defaultTargetNames, []string{options.Target}) {
		if c, err := t.FindColumn(name); err == nil {
			c.KeepSpellings()
		}
	}
	if fitted == nil {
		return
	}
	if c, err := fitted.matchTargetColumn(t); err == nil {
		c.KeepSpellings()
	}
	if columns, err := fitted.matchInputColumns(t, separateTargets); err == nil {
		fitted.keepCategorySpellings(columns)
	}
}

// FromTable is like [ReadTable], for a table whose rows have been read.
func FromTable(t *table.Table, options Options, fitted *Preprocessor) (*RawData, error) {
	if t.RowCount() == 0 {
		return nil, errors.New("the table has no rows of data")
	}
	if err := checkSummaryRow(t, fitted); err != nil {
		return nil, err
	}
	var target *table.Column
	var err error
	switch {
	case options.Target != "":
		target, err = t.FindColumn(options.Target)
	case fitted != nil:
		target, err = fitted.matchTargetColumn(t)
	default:
		target, err = findDefaultTarget(t)
	}
	if err != nil {
		return nil, err
	}
	d := &RawData{table: t, targets: columnSeries{target}, targetName: target.Name, targetIndex: target.Index}
	if fitted == nil && len(options.Ignore)+len(options.Categorical)+len(options.Numeric) == 0 {
		err = d.detectPixelColumns()
	}
	return d, err
}

func findDefaultTarget(t *table.Table) (*table.Column, error) {
	for _, name := range defaultTargetNames {
		if c, err := t.FindColumn(name); err == nil {
			return c, nil
		}
	}
	// In MNIST's usual CSV layout the label precedes the pixels.
	if first := t.Columns[0]; !t.HasHeader && getSquareSide(len(t.Columns)-1) > 0 && (first.HasMoreValuesThan(1) || len(first.UniqueStrings()) > 1) {
		return first, nil
	}
	return nil, fmt.Errorf("set --target to the column to predict; %s", t.DescribeColumns())
}
