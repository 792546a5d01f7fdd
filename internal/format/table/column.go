package table

import "fmt"

// A Column is a view of one column of a table's current batch, with statistics of all batches so far.
type Column struct {
	Name  string
	Index int // in Table.Columns

	table      *Table
	counts     typeCounts
	firstCells [cellTypeCount]sourceCell
	// strings are the unique string cells, and stringCodes their indices.
	strings     []string
	stringCodes map[string]int
	// spellings are the unique interned cells, and spellingCodes their indices.
	spellings            []spelling
	spellingCodes        map[string]int
	keepsSpellings       bool
	firstDroppedSpelling sourceCell // the first cell that exceeded the limit on spellings
	// nonstandardNACount counts the markers that are not in the default list, such as Na.
	nonstandardNACount int
	pinned             Convention // see [Column.PinConvention]
}

// A sourceCell identifies a cell in an error message.
type sourceCell struct {
	line int
	text string
}

// A storedCell's value is a code if the cell is a string or is interned.
type storedCell struct {
	tag   tag
	value float64
}

// typeCounts is a histogram of cell types.
type typeCounts [cellTypeCount]int

// sumRange returns the number of cells whose type is from first to last, inclusive.
func (t *typeCounts) sumRange(first, last cellType) (sum int) {
	for _, count := range t[first : last+1] {
		sum += count
	}
	return sum
}

func (t *typeCounts) countNumbers() int { return t.sumRange(plainNumberCell, ambiguousCommaCell) }

func (t *typeCounts) countDates() int { return t.sumRange(dateCell, ambiguousDateCell) }

// addCell updates the statistics, and returns the tag and the value to store.
func (c *Column) addCell(line int, cell []byte) (tag, float64) {
	cellTag, x := parseTagged(cell)
	typ := cellTag.getType()
	c.counts[typ]++
	if c.counts[typ] == 1 {
		c.firstCells[typ] = sourceCell{line, string(cell)}
	}
	switch {
	case typ == stringCell:
		return tag(stringCell), c.internString(cell)
	case cellTag < interned:
		return cellTag, x
	case typ == naMarkerCell && !IsDefaultNAValue(string(cell)):
		c.nonstandardNACount++
	}
	return c.internSpelling(line, cell, typ, x)
}

// overflowCode is the code of every string beyond MaxUniqueStrings.
const overflowCode = -1

func (c *Column) internString(text []byte) float64 {
	code, found := c.stringCodes[string(text)]
	switch {
	case found:
	case len(c.strings) >= MaxUniqueStrings:
		code = overflowCode
	default:
		if c.stringCodes == nil {
			c.stringCodes = map[string]int{}
		}
		code, c.strings = len(c.strings), append(c.strings, string(text))
		c.stringCodes[c.strings[code]] = code
	}
	return float64(code)
}

func (c *Column) getStoredCell(row int) storedCell { return c.table.getStoredCell(row, c.Index) }

func (t *Table) getStoredCell(row, column int) storedCell {
	rows, i := &t.chunks[row>>t.chunkShift], row&(1<<t.chunkShift-1)*len(t.Columns)+column
	return storedCell{rows.tags[i], rows.values[i]}
}

// getCell returns a cell's type and its value before any convention is applied.
func (t *Table) getCell(row, column int) (cellType, float64) {
	cell := t.getStoredCell(row, column)
	if cell.tag >= interned {
		cell.value = t.Columns[column].spellings[int(cell.value)].value
	}
	return cell.tag.getType(), cell.value
}

// Len returns the number of rows in the current batch.
func (c *Column) Len() int { return c.table.rowCount }

// NumberCount returns the number of cells that are numbers.
func (c *Column) NumberCount() int { return c.counts.countNumbers() }

// DateCount returns the number of cells that are dates or times.
func (c *Column) DateCount() int { return c.counts.countDates() }

// StringCount returns the number of cells that are neither numbers, dates nor missing. A marker
// outside the default list, such as Na, is a string unless the other cells are numbers or dates.
func (c *Column) StringCount() int {
	if c.IsNumeric() {
		return 0
	}
	return c.counts[stringCell] + c.nonstandardNACount
}

// UniqueStrings returns up to MaxUniqueStrings strings, in order of appearance.
func (c *Column) UniqueStrings() []string { return c.strings }

// StringAt returns a cell's text if it is among the unique strings, and otherwise "".
func (c *Column) StringAt(row int) string {
	if cell := c.getStoredCell(row); cell.tag.getType() == stringCell && cell.value != overflowCode {
		return c.strings[int(cell.value)]
	}
	return ""
}

// FirstInteger returns the first cell that is a number without a decimal mark, or "".
func (c *Column) FirstInteger() string { return c.firstCells[plainNumberCell].text }

// HasNAMarkers reports whether any cell is a marker such as NA.
func (c *Column) HasNAMarkers() bool { return c.counts[naMarkerCell] > 0 }

// IsNumeric reports whether the column has numbers or dates, and no strings.
func (c *Column) IsNumeric() bool {
	return c.counts[stringCell] == 0 && c.NumberCount()+c.DateCount() > 0
}

// HasMoreValuesThan reports whether the column has more than n unique numbers or dates.
func (c *Column) HasMoreValuesThan(n int) bool {
	seen := map[float64]bool{}
	for row := 0; row < c.Len() && len(seen) <= n; row++ {
		if typ, x := c.table.getCell(row, c.Index); typ.hasValue() {
			seen[x] = true
		}
	}
	return len(seen) > n
}

// Errorf returns an error that names the line and the column of a cell.
func (c *Column) Errorf(row int, format string, args ...any) error {
	return c.errorfAtLine(c.table.Line(row), format, args...)
}

func (c *Column) errorfAtLine(line int, format string, args ...any) error {
	return fmt.Errorf("line %d, column %q: %w", line, c.Name, fmt.Errorf(format, args...))
}
