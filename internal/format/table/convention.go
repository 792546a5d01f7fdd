package table

import (
	"cmp"
	"slices"
)

// A Convention resolves ambiguous cells, such as 1.234 and 01/02/2024. An empty field is unknown.
type Convention struct {
	Decimal string // "point" or "comma"
	Dates   string // "dmy" or "mdy"
}

// Convention returns the column's decimal mark and date order, as far as they are known.
func (c *Column) Convention() (convention Convention) {
	options := c.table.options
	if c.counts.sumRange(decimalPointCell, ambiguousCommaCell) > 0 {
		convention.Decimal = c.chooseConvention(options.Decimal, c.getDefaultDecimal(), [2]cellType{decimalPointCell, decimalCommaCell}, [2]string{"point", "comma"})
	}
	if c.counts.sumRange(dayFirstCell, ambiguousDateCell) > 0 {
		convention.Dates = c.chooseConvention(options.Dates, options.Fallback.Dates, [2]cellType{dayFirstCell, monthFirstCell}, [2]string{"dmy", "mdy"})
	}
	return convention
}

// chooseConvention chooses one of two names, each implied by a cell type. In order of precedence
// it uses option, the column's cells, the other columns' cells, and fallback.
func (c *Column) chooseConvention(option, fallback string, types [2]cellType, names [2]string) string {
	inferFrom := func(columns ...*Column) string {
		var hasFirst, hasSecond bool
		for _, c := range columns {
			hasFirst, hasSecond = hasFirst || c.counts[types[0]] > 0, hasSecond || c.counts[types[1]] > 0
		}
		switch {
		case hasFirst == hasSecond:
			return ""
		case hasFirst:
			return names[0]
		}
		return names[1]
	}
	if choice := cmp.Or(option, inferFrom(c)); choice != "" {
		return choice
	}
	return cmp.Or(inferFrom(c.table.Columns...), fallback)
}

// getDefaultDecimal returns the decimal mark to use if no cell implies one, or "" if that is ambiguous.
func (c *Column) getDefaultDecimal() string {
	var separator byte
	if c.table.scanner != nil {
		separator = c.table.scanner.separator
	}
	switch fallback := c.table.options.Fallback.Decimal; {
	case separator == ';' && c.counts[ambiguousCommaCell] > 0 && fallback == "point":
		return "" // The training data and the usual meaning of 1,234 with semicolons disagree.
	case separator == ';' || c.counts[ambiguousCommaCell] > 0: // With semicolons, points commonly group thousands.
		return fallback
	case separator != ',' && fallback == "comma":
		return "" // The training data and the usual meaning of 1.234 disagree.
	}
	return "point"
}

// requireConvention returns an error if the column mixes conventions or has an unresolved cell.
func (c *Column) requireConvention() (Convention, error) {
	for _, pair := range [...][2]cellType{{decimalPointCell, decimalCommaCell}, {dayFirstCell, monthFirstCell}, {dateCell, timeCell}} {
		if a, b := c.firstCells[pair[0]], c.firstCells[pair[1]]; c.counts[pair[0]] > 0 && c.counts[pair[1]] > 0 {
			return Convention{}, c.errorfAtLine(b.line, "%q has a different format than %q on line %d", b.text, a.text, a.line)
		}
	}
	convention := c.Convention()
	if cell, found := c.findFirstCell(ambiguousPointCell, ambiguousCommaCell); found && convention.Decimal == "" {
		return Convention{}, c.errorfAtLine(cell.line, "%q could have a thousands separator or a decimal mark; %s", cell.text, decimalHint)
	}
	if cell, found := c.findFirstCell(ambiguousDateCell); found && convention.Dates == "" {
		return Convention{}, c.errorfAtLine(cell.line, "%q could have its day or its month first; %s", cell.text, datesHint)
	}
	return convention, nil
}

const (
	decimalHint = "set --decimal to point or comma"
	datesHint   = "set --dates to dmy or mdy"
)

// HasAmbiguousCells reports whether any of the column's values depends on its convention.
func (c *Column) HasAmbiguousCells() bool {
	return c.counts.sumRange(ambiguousPointCell, ambiguousCommaCell)+c.counts[ambiguousDateCell] > 0
}

// HasIndependentRows reports whether each row is certain to have the values that it would have alone.
func (t *Table) HasIndependentRows() bool {
	mayUseComma := t.options.Fallback.Decimal == "comma" ||
		slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.counts[decimalCommaCell] > 0 })
	return !slices.ContainsFunc(t.Columns, func(c *Column) bool {
		return c.counts[ambiguousDateCell]+c.counts[ambiguousCommaCell] > 0 || c.counts[ambiguousPointCell] > 0 && mayUseComma
	})
}

// PinConvention records that the column's ambiguous cells have been used. A later
// [Table.ReadRows] fails if its rows would have given those cells other values.
func (c *Column) PinConvention() {
	convention := c.Convention()
	if c.counts.sumRange(ambiguousPointCell, ambiguousCommaCell) > 0 {
		c.pinned.Decimal = cmp.Or(convention.Decimal, "point")
	}
	if c.counts[ambiguousDateCell] > 0 {
		c.pinned.Dates = cmp.Or(convention.Dates, "dmy")
	}
}

func (t *Table) checkPinnedConventions() error {
	for _, c := range t.Columns {
		if c.pinned == (Convention{}) {
			continue
		}
		convention := c.Convention()
		if c.pinned.Decimal != "" && c.pinned.Decimal != cmp.Or(convention.Decimal, "point") {
			used, _ := c.findFirstCell(ambiguousPointCell, ambiguousCommaCell)
			return c.describeConflict(used, c.pinned.Decimal, decimalHint, decimalPointCell, decimalCommaCell, ambiguousCommaCell)
		}
		if c.pinned.Dates != "" && c.pinned.Dates != cmp.Or(convention.Dates, "dmy") {
			return c.describeConflict(c.firstCells[ambiguousDateCell], c.pinned.Dates, datesHint, dayFirstCell, monthFirstCell)
		}
	}
	return nil
}

// describeConflict names the cell of the current batch that contradicts the convention of
// an earlier cell, used. It is the first cell in its column of one of evidenceTypes.
func (c *Column) describeConflict(used sourceCell, convention, hint string, evidenceTypes ...cellType) error {
	firstLine := c.table.Line(0)
	conflict := sourceCell{line: firstLine}
	for _, candidate := range append([]*Column{c}, c.table.Columns...) {
		index := slices.IndexFunc(evidenceTypes, func(typ cellType) bool { return candidate.firstCells[typ].line >= firstLine })
		if index >= 0 {
			conflict = candidate.firstCells[evidenceTypes[index]]
			break
		}
	}
	return c.errorfAtLine(used.line, "%q was read as %s, but %q on line %d contradicts that; %s", used.text, convention, conflict.text, conflict.line, hint)
}

// IsAmbiguous reports whether the value of text depends on the decimal mark or the date order.
func IsAmbiguous(text string) bool {
	typ, _ := parseCell([]byte(text))
	return typ == ambiguousPointCell || typ == ambiguousCommaCell || typ == ambiguousDateCell
}
