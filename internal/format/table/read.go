package table

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Open detects a table's dialect and reads its header. The text is UTF-8, or UTF-16 with a byte-order mark.
func Open(r io.Reader, options Options) (*Table, error) {
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	sample := make([]byte, 2<<20)
	n, err := readFull(r, sample)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	sample, isWholeFile := sample[:n], err != nil
	if err := checkIsText(sample); err != nil {
		return nil, err
	}
	d, err := detectDialect(sample, isWholeFile, options)
	if err != nil {
		return nil, err
	}
	hasHeader, err := d.detectHeader(options)
	if err != nil {
		return nil, err
	}
	names, err := d.listColumnNames(hasHeader)
	if err != nil {
		return nil, err
	}
	t, err := New(names, options)
	if err != nil {
		return nil, err
	}
	t.HasHeader, t.hasPendingRecord = hasHeader, !hasHeader
	t.scanner = &scanner{r: io.MultiReader(bytes.NewReader(sample), r), separator: d.separator}
	for range d.titleRecordCount + 1 {
		if err := t.scanner.scanRecord(); err != nil {
			return nil, err
		}
	}
	if hasHeader || d.titleRecordCount > 0 {
		t.scanner.skipped = emptyRun{} // These lines are above the table.
	}
	return t, nil
}

// ReadRows replaces the current batch by up to limit further rows. At the end of the file the batch is empty.
func (t *Table) ReadRows(limit int) error {
	s := t.scanner
	t.rowCount = 0
	for t.rowCount < limit {
		if !t.hasPendingRecord {
			err := s.scanRecord()
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			t.hasPendingRecord = err == nil
		}
		var err error
		switch {
		case t.options.KeepEmptyRows && s.skipped.countRows(len(t.Columns), !t.hasPendingRecord) > 0:
			err = t.addPaddedRow(s.skipped.popLine(), nil)
		case t.hasPendingRecord:
			t.hasPendingRecord, s.skipped = false, emptyRun{}
			err = t.AddRow(s.line, s.fields)
		default:
			return t.checkPinnedConventions()
		}
		if err != nil {
			return err
		}
	}
	return t.checkPinnedConventions()
}

// PaddingRowCount returns the number of empty rows that ReadRows ignored at the end of the file.
func (t *Table) PaddingRowCount() int { return t.scanner.skipped.delimitedCount }
