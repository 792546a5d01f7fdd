package preprocess

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/shapes"
)

// This file finds the training table's columns in another table.

func isNumeral(text string) bool {
	x, err := strconv.ParseFloat(text, 64)
	return err == nil && numeric.IsFinite(x)
}

// matchesByName reports whether the columns of t are matched by name, rather than by position.
func (p *Preprocessor) matchesByName(t *table.Table) bool {
	if !t.HasHeader || !p.Header {
		return false
	}
	return !t.HasRangeHeader() || !slices.ContainsFunc(p.Columns, func(c Column) bool { return !isNumeral(c.Name) })
}

func (p *Preprocessor) matchTargetColumn(t *table.Table) (*table.Column, error) {
	switch {
	case !p.IsTabular() && (p.Columns == nil || !p.matchesByName(t)):
		return findDefaultTarget(t)
	case p.matchesByName(t):
		return t.FindColumn(p.Target.Name)
	case len(t.Columns) != p.Width:
		return nil, fmt.Errorf("expected the %d columns of the training table in a table without a header, got %d", p.Width, len(t.Columns))
	}
	return t.Columns[p.Target.Index], nil
}

// matchInputColumns returns the column of t for each input, by name or, if either table has no
// header, by position. targetIndex is separateTargets unless t is known to have a target column.
func (p *Preprocessor) matchInputColumns(t *table.Table, targetIndex int) ([]*table.Column, error) {
	if p.matchesByName(t) && p.Columns != nil {
		return p.matchColumnNames(t)
	}
	width, inputSize := countNamedColumns(t), shapes.Size(p.Shape)
	if p.IsTabular() {
		if width == p.Width || width == p.Width-1 {
			return p.selectByPosition(t, width == p.Width, 0), nil
		}
	} else { // Each row is a flattened array.
		if targetIndex == separateTargets && width == inputSize+1 {
			targetIndex = 0
			if target, err := findDefaultTarget(t); err == nil {
				targetIndex = target.Index
			}
		}
		columns := slices.DeleteFunc(slices.Clone(t.Columns[:width]), func(c *table.Column) bool { return c.Index == targetIndex })
		if len(columns) == inputSize {
			return columns, nil
		}
	}
	return nil, p.newColumnCountError(t)
}

func (p *Preprocessor) newColumnCountError(t *table.Table) error {
	return fmt.Errorf("the model takes %s, but %s", p.describeInputs(), t.DescribeColumns())
}

func (p *Preprocessor) matchColumnNames(t *table.Table) ([]*table.Column, error) {
	index, columns := t.IndexByName(), make([]*table.Column, len(p.Columns))
	for i, c := range p.Columns {
		columns[i] = index[table.NameKey(c.Name)]
		if columns[i] == nil {
			_, err := t.FindColumn(c.Name)
			return nil, cmp.Or(err, fmt.Errorf("there is no column %q", c.Name))
		}
	}
	return columns, nil
}

// countNamedColumns does not count trailing unnamed columns.
func countNamedColumns(t *table.Table) int {
	count := len(t.Columns)
	for count > 0 && t.Columns[count-1].Name == "" {
		count--
	}
	return count
}

// selectByPosition returns the columns of t at the inputs' training indices, plus offset.
func (p *Preprocessor) selectByPosition(t *table.Table, hasTarget bool, offset int) []*table.Column {
	columns := make([]*table.Column, len(p.Columns))
	for i, c := range p.Columns {
		index := c.Index
		if !hasTarget && index > p.Target.Index {
			index--
		}
		columns[i] = t.Columns[index+offset]
	}
	return columns
}

// checkColumnShift rejects a table that is matched by position and has a second valid interpretation,
// in which a leading column of row numbers accounts for its width instead of the target.
func (p *Preprocessor) checkColumnShift(t *table.Table, columns []*table.Column) error {
	if p.matchesByName(t) || !p.IsTabular() || p.Target.Index == 0 {
		return nil
	}
	first := t.Columns[0]
	hasTarget, isFirstAnInput := countNamedColumns(t) == p.Width, slices.Contains(columns, first)
	var shifted []*table.Column
	switch {
	case hasTarget && isFirstAnInput && first.NumberCount() > 0 && isMostlyUnique(first):
		shifted = p.selectByPosition(t, false, 1)
	case !hasTarget && !isFirstAnInput && !isRowCounter(first):
		shifted = p.selectByPosition(t, true, -1)
	default:
		return nil
	}
	if _, err := p.encodeColumns(t, shifted); err == nil {
		return errors.New("the columns are ambiguous: this table or the training table may start with row numbers that the other lacks; " +
			"give both tables a header, or set --positional if the columns are in the training order")
	}
	return nil
}
