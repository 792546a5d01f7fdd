package table

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// maxStoredSpellings bounds the spellings that a table stores for columns that are not
// known to hold labels, so that numeric columns take no extra time or memory.
const maxStoredSpellings = 1 << 15

// A spelling is the text of a cell that its tag and value do not determine, such as 007 or 1E5.
type spelling struct {
	text  string
	value float64
}

// KeepSpellings declares, before any rows are read, that [Column.Labels] will be called.
func (c *Column) KeepSpellings() { c.keepsSpellings = true }

// internSpelling returns the tag and the value to store for a cell of value x.
// The stored value is the index of the cell's spelling, unless the column has too many.
func (c *Column) internSpelling(line int, cell []byte, typ cellType, x float64) (tag, float64) {
	if c.firstDroppedSpelling.line > 0 && typ != naMarkerCell {
		return tag(typ), x
	}
	code, found := c.spellingCodes[string(cell)]
	if !found {
		if typ != naMarkerCell && len(c.spellings) >= c.getSpellingLimit() {
			c.firstDroppedSpelling = sourceCell{line, string(cell)}
			return tag(typ), x
		}
		if c.spellingCodes == nil {
			c.spellingCodes = map[string]int{}
		}
		code, c.spellings = len(c.spellings), append(c.spellings, spelling{string(cell), x})
		c.spellingCodes[c.spellings[code].text] = code
	}
	return tag(typ) | interned, float64(code)
}

func (c *Column) getSpellingLimit() int {
	if c.keepsSpellings || c.counts[stringCell] > 0 {
		return MaxUniqueStrings
	}
	return c.table.spellingLimit
}

// A Label is a unique non-empty cell of a column.
type Label struct {
	Text string // as typed
	// Normalized is a number or a date in its canonical spelling, or else Text.
	Normalized string
	// IsNAMarker is set for NA, null, None and the like in any case. Such a cell is
	// missing among numbers or dates; among categories the caller decides.
	IsNAMarker bool
}

// ParseLabel returns the label of a text that has no column to imply a convention.
func ParseLabel(text string) Label {
	normalized, _ := Normalize(text, Convention{})
	return Label{text, normalized, isNAMarker([]byte(text))}
}

// Labels factorizes the column, as pandas.factorize does. It returns the unique cells in
// order of appearance, and the index among them of each row's cell, or −1 if it is empty.
func (c *Column) Labels() (labels []Label, codes []int32, err error) {
	if dropped := c.firstDroppedSpelling; dropped.line > 0 && len(c.spellings) < MaxUniqueStrings {
		return nil, nil, c.errorfAtLine(dropped.line, "the column starts with many unique numbers or dates; set --categorical to read it as categories")
	}
	convention, _ := c.requireConvention() // As labels, 1.5 and 1,5 may share a column.
	values := c.newValues(convention)
	byCell := map[storedCell]int32{}
	byString := slices.Repeat([]int32{-1}, len(c.strings)) // faster than the map
	codes = make([]int32, c.Len())
	for row := range codes {
		cell := c.getStoredCell(row)
		typ := cell.tag.getType()
		if typ == emptyCell {
			codes[row] = -1
			continue
		}
		if typ == stringCell && cell.value != overflowCode && byString[int(cell.value)] >= 0 {
			codes[row] = byString[int(cell.value)]
			continue
		}
		code, found := byCell[cell]
		if !found {
			if len(labels) >= MaxUniqueStrings || typ == stringCell && cell.value == overflowCode {
				return nil, nil, c.Errorf(row, "the column exceeds the limit of %d unique values", MaxUniqueStrings)
			}
			text := c.restoreText(cell)
			if !utf8.ValidString(text) {
				return nil, nil, c.Errorf(row, "%.40q is not valid UTF-8; save the file in that encoding", text)
			}
			code, labels = int32(len(labels)), append(labels, Label{text, formatValue(typ, values.At(row), text), typ == naMarkerCell})
			byCell[cell] = code
			if typ == stringCell {
				byString[int(cell.value)] = code
			}
		}
		codes[row] = code
	}
	return labels, codes, nil
}

// restoreText returns a stored cell as it was typed.
func (c *Column) restoreText(cell storedCell) string {
	typ, x := cell.tag.getType(), cell.value
	switch {
	case typ == stringCell:
		return c.strings[int(x)]
	case cell.tag >= interned:
		return c.spellings[int(x)].text
	case typ == plainNumberCell:
		return FormatNumber(x)
	case typ == ambiguousPointCell || typ == ambiguousCommaCell:
		x /= 1000
	}
	text := strconv.FormatFloat(x, 'f', cell.tag.getDecimalCount(), 64)
	if typ == decimalCommaCell || typ == ambiguousCommaCell {
		return strings.Replace(text, ".", ",", 1)
	}
	return text
}

// Normalize returns the canonical spelling of a number or a date, as in [Label], and
// whether text is one.
func Normalize(text string, convention Convention) (normalized string, isValue bool) {
	typ, x := parseCell([]byte(text))
	values := new(Column).newValues(convention)
	return formatValue(typ, values.resolveValue(typ, x), text), typ.hasValue()
}

// formatValue returns the canonical spelling of x, or text if the type has no value.
func formatValue(typ cellType, x float64, text string) string {
	switch {
	case !typ.hasValue():
		return text
	case typ == timeCell:
		return strings.TrimSuffix(fromDays(x).Format(time.TimeOnly), ":00")
	case typ >= dateCell:
		return strings.TrimSuffix(fromDays(x).Format(time.DateTime), " 00:00:00")
	}
	return FormatNumber(x)
}
