package table

import (
	"math"
	"slices"
)

// Values is a view of a column as numbers, or as dates in days since 1970.
type Values struct {
	table  *Table
	column int
	// fractionalType is the ambiguous type whose mark is a decimal mark, not a thousands separator.
	fractionalType cellType
	// swappedType is ambiguousDateCell if the month is first, and otherwise matches no cell.
	swappedType cellType
	naNumbers   []float64
}

// A CellTypeError reports a cell of the wrong type for its column.
type CellTypeError struct{ error }

// Numbers returns the values of a column that must hold only numbers.
func (c *Column) Numbers() (Values, error) {
	return c.readValues("a number", dateCell, timeCell, dayFirstCell, monthFirstCell, ambiguousDateCell, stringCell)
}

// Dates returns the values of a column that must hold only dates.
func (c *Column) Dates() (Values, error) {
	return c.readValues("a date", plainNumberCell, decimalPointCell, decimalCommaCell, ambiguousPointCell, ambiguousCommaCell, stringCell)
}

func (c *Column) readValues(expected string, invalidTypes ...cellType) (Values, error) {
	if cell, found := c.findFirstCell(invalidTypes...); found {
		return Values{}, &CellTypeError{c.errorfAtLine(cell.line, "%.40q is not %s", cell.text, expected)}
	}
	convention, err := c.requireConvention()
	return c.newValues(convention), err
}

// findFirstCell returns the first cell that has one of the types.
func (c *Column) findFirstCell(types ...cellType) (cell sourceCell, found bool) {
	for _, typ := range types {
		if c.counts[typ] > 0 && (!found || c.firstCells[typ].line < cell.line) {
			cell, found = c.firstCells[typ], true
		}
	}
	return cell, found
}

func (c *Column) newValues(convention Convention) Values {
	v := Values{table: c.table, column: c.Index, fractionalType: ambiguousPointCell, swappedType: cellTypeCount}
	if convention.Dates == "mdy" {
		v.swappedType = ambiguousDateCell
	}
	if convention.Decimal == "comma" {
		v.fractionalType = ambiguousCommaCell
	}
	return v
}

// SetNAValues makes a number missing if it equals one of the markers, however it is formatted.
func (v *Values) SetNAValues(markers []string) {
	for _, marker := range markers {
		if typ, x := parseCell([]byte(marker)); typ >= plainNumberCell && typ <= ambiguousCommaCell {
			v.naNumbers = append(v.naNumbers, v.resolveValue(typ, x))
		}
	}
}

// At returns the value in a row, or NaN if it is missing.
func (v *Values) At(row int) float64 {
	typ, x := v.table.getCell(row, v.column)
	x = v.resolveValue(typ, x)
	if typ <= naMarkerCell || slices.Contains(v.naNumbers, x) {
		return math.NaN()
	}
	return x
}

func (v *Values) resolveValue(typ cellType, x float64) float64 {
	switch typ {
	case v.fractionalType:
		return x / 1000
	case v.swappedType:
		return swapDayAndMonth(x)
	}
	return x
}
