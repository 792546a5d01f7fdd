// Package table reads CSV and other delimited text, as people and spreadsheets save it.
//
// Each cell is parsed once, into a type and a value. An ambiguous cell, such as 1,234
// or 01/02/2024, is resolved by an option or by the other cells, or else is an error.
package table

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/descent/descent/internal/memory"
)

const (
	// MaxUniqueStrings is the number of unique strings that a column can distinguish.
	MaxUniqueStrings = 20_000

	maxColumns = 100_000
)

// Options override the detection of a table's dialect and conventions.
type Options struct {
	Separator byte
	Header    *bool
	Convention
	// Fallback applies where neither Convention nor the cells resolve an ambiguous cell.
	Fallback Convention
	// ExpectedNames lists column names that identify the header.
	ExpectedNames []string
	// NAValues lists texts that are read as empty cells.
	NAValues []string
	// KeepEmptyRows makes ReadRows return the rows whose cells are all empty, except for
	// blank lines in a table of several columns and padding at the end of the file.
	KeepEmptyRows bool
}

// A Table holds one batch of rows. Its columns accumulate statistics over all batches.
type Table struct {
	Columns   []*Column
	HasHeader bool

	options          Options
	scanner          *scanner
	hasPendingRecord bool // whether the scanner holds a record that has not been added
	// spellingLimit bounds the spellings of a column that is not known to hold labels.
	spellingLimit int

	rowCount   int
	chunks     []chunk
	chunkShift int // log₂ of the rows per chunk
}

// A chunk stores consecutive rows in row-major order, so that growing a table copies nothing.
type chunk struct {
	tags   []tag
	values []float64
	lines  []int
}

// New returns a table with no rows.
func New(names []string, options Options) (*Table, error) {
	if err := checkColumnCount(len(names)); err != nil {
		return nil, err
	}
	return newTable(names, options), nil
}

func checkColumnCount(count int) error {
	if count > maxColumns {
		return fmt.Errorf("expected at most %d columns, got %d", maxColumns, count)
	}
	return nil
}

func newTable(names []string, options Options) *Table {
	t := &Table{options: options, HasHeader: true, chunkShift: max(0, 16-bits.Len(uint(len(names))))}
	t.spellingLimit = min(MaxUniqueStrings, maxStoredSpellings/max(1, len(names)))
	for i, name := range names {
		t.Columns = append(t.Columns, &Column{Name: name, Index: i, table: t})
	}
	return t
}

// FromMatrix returns a table, without a header, of a row-major matrix. NaN is a missing value.
func FromMatrix(matrix []float64, columnCount int) (*Table, error) {
	if err := checkColumnCount(columnCount); err != nil {
		return nil, err
	}
	t := newTable(makeDefaultNames(columnCount), Options{})
	t.HasHeader = false
	for row := range slices.Chunk(matrix, columnCount) {
		line := t.rowCount + 1
		tags, values, err := t.allocateRow(line)
		if err != nil {
			return nil, err
		}
		for i, c := range t.Columns {
			typ, x := plainNumberCell, row[i]
			if math.IsNaN(x) {
				typ = emptyCell
			} else if math.IsInf(x, 0) {
				typ, x = stringCell, c.internString(fmt.Append(nil, x))
			}
			c.counts[typ]++
			if c.counts[typ] == 1 {
				c.firstCells[typ] = sourceCell{line, fmt.Sprint(row[i])}
			}
			tags[i], values[i] = tag(typ), x
		}
	}
	return t, nil
}

// makeDefaultNames returns "1", "2" and so on.
func makeDefaultNames(columnCount int) []string {
	names := make([]string, columnCount)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}

// RowCount returns the number of rows in the current batch.
func (t *Table) RowCount() int { return t.rowCount }

// Line returns the line of the file on which a row starts.
func (t *Table) Line(row int) int { return t.chunks[row>>t.chunkShift].lines[row&(1<<t.chunkShift-1)] }

// IsEmptyRow reports whether every cell of a row is empty.
func (t *Table) IsEmptyRow(row int) bool {
	return !slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.getStoredCell(row).tag.getType() != emptyCell })
}

// AddRow appends a row of trimmed cells. It may differ from the table's width only by
// trailing empty cells or trailing unnamed columns.
func (t *Table) AddRow(line int, cells [][]byte) error {
	if len(cells) != len(t.Columns) {
		n := min(len(cells), len(t.Columns))
		if slices.ContainsFunc(cells[n:], func(cell []byte) bool { return len(cell) > 0 }) ||
			slices.ContainsFunc(t.Columns[n:], func(c *Column) bool { return c.Name != "" }) {
			return fmt.Errorf("line %d has %d cells, but the table has %d columns; it starts with %.30q", line, len(cells), len(t.Columns), cells[0])
		}
	}
	return t.addPaddedRow(line, cells)
}

// addPaddedRow pads cells with empty ones to the table's width.
func (t *Table) addPaddedRow(line int, cells [][]byte) error {
	tags, values, err := t.allocateRow(line)
	if err != nil {
		return err
	}
	for i, c := range t.Columns {
		var cell []byte
		if i < len(cells) && (t.options.NAValues == nil || !slices.Contains(t.options.NAValues, string(cells[i]))) {
			cell = cells[i]
		}
		tags[i], values[i] = c.addCell(line, cell)
	}
	return nil
}

// allocateRow appends a row, and returns the storage of its cells.
func (t *Table) allocateRow(line int) ([]tag, []float64, error) {
	width, rowsPerChunk := len(t.Columns), 1<<t.chunkShift
	if t.rowCount>>t.chunkShift == len(t.chunks) {
		// Preprocessing will need as much memory again.
		if n := len(t.chunks); n%64 == 63 {
			if err := memory.Check("the table", float64(n+128)*float64(rowsPerChunk*width)*8); err != nil {
				return nil, nil, fmt.Errorf("at line %d, %w", line, err)
			}
		}
		t.chunks = append(t.chunks, chunk{})
	}
	last, row := &t.chunks[t.rowCount>>t.chunkShift], t.rowCount%rowsPerChunk
	if row == len(last.lines) {
		newRowCount := rowsPerChunk - row
		if len(t.chunks) == 1 { // The first chunk grows geometrically, so that a small table allocates little memory.
			newRowCount = min(newRowCount, row+1)
		}
		last.tags = append(last.tags, make([]tag, newRowCount*width)...)
		last.values = append(last.values, make([]float64, newRowCount*width)...)
		last.lines = append(last.lines, make([]int, newRowCount)...)
	}
	t.rowCount++
	last.lines[row] = line
	return last.tags[row*width:][:width], last.values[row*width:][:width], nil
}

// ResetStrings discards the interned strings, so that a stream's memory stays constant.
// It invalidates the current batch.
func (t *Table) ResetStrings() {
	t.spellingLimit = 0 // The caller has marked the columns of labels.
	for _, c := range t.Columns {
		c.strings, c.spellings = c.strings[:0], c.spellings[:0]
		clear(c.stringCodes)
		clear(c.spellingCodes)
	}
}
