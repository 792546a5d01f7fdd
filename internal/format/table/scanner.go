package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxRecordBytes bounds one record, and so the input that an unterminated quote can consume.
const maxRecordBytes = 16 << 20

// A scanner splits text into records. Unlike encoding/csv it accepts spaces before
// a quote and any line ending, and it allocates nothing for a record.
type scanner struct {
	r         io.Reader
	separator byte
	buffer    []byte
	unread    []byte
	isAtEOF   bool

	fields            [][]byte // trimmed, and valid until the next record
	line              int      // on which the record starts
	consumedLineCount int      // lines before the next record

	skipped emptyRun // accumulates until the caller resets it
}

// An emptyRun counts consecutive records whose cells are all empty.
type emptyRun struct {
	firstLine int
	// delimitedCount counts the records that have a separator or quotes, unlike a blank line.
	delimitedCount int
	// recordCount includes blank lines, and trimmedCount those before a delimited record.
	recordCount, trimmedCount int
}

func (r *emptyRun) addRecord(line int, isDelimited bool) {
	r.recordCount++
	if r.recordCount == 1 {
		r.firstLine = line
	}
	if isDelimited {
		r.delimitedCount, r.trimmedCount = r.delimitedCount+1, r.recordCount
	}
}

// countRows returns how many of the records are rows of data. A blank line is how a
// spreadsheet writes an empty cell of a one-column table. Spreadsheets also pad the
// end of a file with delimited rows, which a single such row does not indicate.
func (r *emptyRun) countRows(columnCount int, isAtEOF bool) int {
	switch {
	case columnCount == 1 && isAtEOF:
		return r.trimmedCount
	case columnCount == 1:
		return r.recordCount
	case isAtEOF && r.delimitedCount > 1:
		return 0
	}
	return r.delimitedCount
}

// popLine removes one record, and returns its line.
func (r *emptyRun) popLine() int {
	line := r.firstLine
	*r = emptyRun{line + 1, max(0, r.delimitedCount-1), r.recordCount - 1, max(0, r.trimmedCount-1)}
	return line
}

// scanRecord reads the next record that has a non-empty cell, or returns io.EOF.
func (s *scanner) scanRecord() error {
	for {
		if len(s.unread) == 0 && s.isAtEOF {
			return io.EOF
		}
		s.line = s.consumedLineCount + 1
		length, lineCount, err := s.splitRecord()
		if err != nil {
			return err
		}
		if length == 0 {
			if err := s.refillBuffer(); err != nil {
				return err
			}
			continue
		}
		text := s.unread[:length]
		s.unread, s.consumedLineCount = s.unread[length:], s.consumedLineCount+lineCount
		for _, field := range s.fields {
			if len(field) > 0 {
				return nil
			}
		}
		s.skipped.addRecord(s.line, len(s.fields) > 1 || bytes.IndexByte(text, '"') >= 0)
	}
}

func (s *scanner) refillBuffer() error {
	if len(s.unread) > maxRecordBytes {
		return fmt.Errorf("line %d exceeds the limit of %d MiB, or has an unterminated quote", s.line, maxRecordBytes>>20)
	}
	if size := max(2*len(s.unread), 1<<18); size > len(s.buffer) {
		s.buffer = make([]byte, size)
	}
	retainedCount := copy(s.buffer, s.unread)
	n, err := readFull(s.r, s.buffer[retainedCount:])
	s.unread, s.isAtEOF = s.buffer[:retainedCount+n], errors.Is(err, io.EOF)
	if s.isAtEOF {
		return nil
	}
	return err
}

// readFull is like io.ReadFull, but returns io.EOF after a short read, so that
// io.ErrUnexpectedEOF always indicates a truncated compressed stream.
func readFull(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var count int
		count, err = r.Read(p[n:])
		n += count
	}
	return n, err
}

// splitRecord sets the fields from the unread text, and returns the record's length
// in bytes and in lines. Both are zero if the buffer holds only part of the record.
func (s *scanner) splitRecord() (length, lineCount int, err error) {
	text, separator := s.unread, s.separator
	s.fields, lineCount = s.fields[:0], 1
	for i := 0; ; i++ {
		for i < len(text) && text[i] == ' ' {
			i++
		}
		var quoted []byte
		if i < len(text) && text[i] == '"' {
			end := findClosingQuote(text, i+1)
			if end < 0 && s.isAtEOF {
				return 0, 0, fmt.Errorf("line %d has an unterminated quote", s.line)
			} else if end < 0 {
				return 0, 0, nil
			}
			quoted, i = text[i+1:end], end+1
			lineCount += bytes.Count(quoted, []byte("\n"))
		}
		start := i
		for i < len(text) && text[i] != separator && text[i] != '\n' && text[i] != '\r' {
			i++
		}
		field := text[start:i]
		if quoted != nil {
			field = unquoteField(quoted, field)
		}
		if n := len(field); n > 0 && (field[0] <= ' ' || field[n-1] <= ' ' || field[0]|field[n-1] >= 0x80) {
			field = bytes.TrimSpace(field)
		}
		s.fields = append(s.fields, field)
		switch {
		case i+2 >= len(text) && !s.isAtEOF: // A carriage return may be followed by a line feed.
			return 0, 0, nil
		case i == len(text):
			return i, lineCount, nil
		case text[i] == '\r' && bytes.HasPrefix(text[i+1:], []byte("\r\n")): // CRLF translated twice, as by Python's csv module on Windows
			return i + 3, lineCount, nil
		case text[i] == '\r' && i+1 < len(text) && text[i+1] == '\n':
			return i + 2, lineCount, nil
		case text[i] == '\r' || text[i] == '\n':
			return i + 1, lineCount, nil
		}
	}
}

func findClosingQuote(text []byte, from int) int {
	for {
		i := bytes.IndexByte(text[from:], '"')
		if i < 0 {
			return -1
		}
		from += i + 1
		if from == len(text) || text[from] != '"' {
			return from - 1
		}
		from++
	}
}

// unquoteField keeps any text after the closing quote, as spreadsheets do.
func unquoteField(quoted, rest []byte) []byte {
	if len(rest) == 0 && bytes.IndexByte(quoted, '"') < 0 {
		return quoted
	}
	return append(bytes.ReplaceAll(quoted, []byte(`""`), []byte(`"`)), rest...)
}
