package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

const (
	// maxSampleRecords is the number of records from which a dialect is detected.
	maxSampleRecords = 200
	maxTitleRecords  = 50
	// noSeparator reads each line as one cell.
	noSeparator = '\n'
)

// A dialect is a candidate separator, with the sample records that it produces.
type dialect struct {
	separator        byte
	records          [][]string
	width            int // the most frequent record length
	widthFrequency   int // the number of records of that length
	titleRecordCount int // the index of the header, or else of the first row
	matchedNameCount int // the number of expected names in that record
}

var markupPattern = regexp.MustCompile(`(?i)^\s*<(!doctype|html|head|body|\?xml)`)

func checkIsText(sample []byte) error {
	switch {
	case markupPattern.Match(sample):
		return errors.New("expected a table, got a web page (HTML or XML), such as the error page of a failed download")
	case bytes.HasPrefix(sample, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("the file is an Excel workbook; save it as CSV")
	case bytes.Count(sample, []byte{0}) > len(sample)/20:
		return fmt.Errorf("unsupported binary format: the file starts with %.12q", sample)
	}
	return nil
}

// detectDialect chooses the separator that finds the most expected names, and then the
// most records of equal length. A comma is tried last, since it may be a decimal mark.
func detectDialect(sample []byte, isWholeFile bool, options Options) (dialect, error) {
	separators := []byte{'\t', ';', '|', ',', noSeparator}
	if options.Separator != 0 {
		separators = []byte{options.Separator}
	}
	var best dialect
	var commaErr error
	for _, separator := range separators {
		d, err := parseSample(sample, isWholeFile, separator, options.ExpectedNames)
		if separator == ',' {
			commaErr = err
		}
		if len(d.records) == 0 || d.width == 1 && separator != noSeparator && len(separators) > 1 {
			continue
		}
		if best.records == nil || d.matchedNameCount > best.matchedNameCount ||
			d.matchedNameCount == best.matchedNameCount && d.width > 1 && d.widthFrequency > best.widthFrequency {
			best = d
		}
	}
	if best.records == nil {
		return best, cmp.Or(commaErr, errors.New("the file is empty"))
	}
	hasValues := func(record []string) bool { return !hasOnlyStrings(record) }
	if best.separator == noSeparator && best.matchedNameCount == 0 && !slices.ContainsFunc(best.records, hasValues) {
		// R and NumPy separate by spaces. Accept that only if it gives rows of equal length that contain numbers.
		d, err := parseSample(sample, isWholeFile, ' ', options.ExpectedNames)
		if err == nil && d.width > 1 && d.widthFrequency >= len(d.records)-1 && hasValues(d.records[len(d.records)-1]) {
			return d, nil
		}
	}
	return best, nil
}

func parseSample(sample []byte, isWholeFile bool, separator byte, expectedNames []string) (d dialect, err error) {
	s := scanner{r: bytes.NewReader(sample), separator: separator}
	d.separator = separator
	widthFrequencies := map[int]int{}
	for len(d.records) < maxSampleRecords {
		err = s.scanRecord()
		mayBeTruncated := !isWholeFile && s.isAtEOF && len(s.unread) == 0
		if err != nil || mayBeTruncated && d.records != nil {
			break
		}
		record := make([]string, len(s.fields))
		for i, field := range s.fields {
			record[i] = string(field)
		}
		d.records = append(d.records, record)
		widthFrequencies[len(record)]++
		if frequency := widthFrequencies[len(record)]; frequency > d.widthFrequency || frequency == d.widthFrequency && len(record) > d.width {
			d.width, d.widthFrequency = len(record), frequency
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	d.skipTitles(expectedNames)
	return d, err
}

// skipTitles finds the record with the most expected names or, if there is none, the
// first one that is about as wide and as full as the table.
func (d *dialect) skipTitles(expectedNames []string) {
	expectedKeys := map[string]bool{}
	for _, name := range expectedNames {
		if typ, _ := parseCell([]byte(name)); typ == stringCell || typ == naMarkerCell && !IsDefaultNAValue(name) { // A number could be data.
			expectedKeys[NameKey(name)] = true
		}
	}
	candidates, maxNonEmptyCount := d.records[:min(len(d.records), maxTitleRecords)], 0
	for i, record := range candidates {
		maxNonEmptyCount = max(maxNonEmptyCount, countNonEmpty(record))
		matchCount := 0
		for _, cell := range record {
			if len(expectedKeys) > 0 && expectedKeys[NameKey(cell)] {
				matchCount++
			}
		}
		// A title may contain an expected name too, but has far fewer cells than the header.
		if matchCount > d.matchedNameCount ||
			matchCount > 0 && matchCount == d.matchedNameCount && 2*countNonEmpty(d.records[d.titleRecordCount]) <= countNonEmpty(record) {
			d.titleRecordCount, d.matchedNameCount = i, matchCount
		}
	}
	if d.matchedNameCount == 0 {
		d.titleRecordCount = max(0, slices.IndexFunc(candidates, func(record []string) bool {
			return len(record) >= d.width-1 && (2*countNonEmpty(record) > maxNonEmptyCount || !d.mayBeTitle(record))
		}))
	}
}

// mayBeTitle reports whether a sparse record starts with a string and another record can be
// the header. This keeps a row of data with many missing values from being skipped.
func (d *dialect) mayBeTitle(record []string) bool {
	i := slices.IndexFunc(record, func(cell string) bool { return cell != "" })
	typ, _ := parseCell([]byte(record[i]))
	return typ == stringCell && slices.ContainsFunc(d.records, func(other []string) bool {
		return countNonEmpty(other) > countNonEmpty(record) && hasOnlyStrings(other)
	})
}

func countNonEmpty(record []string) (count int) {
	for _, cell := range record {
		if cell != "" {
			count++
		}
	}
	return count
}

func hasOnlyStrings(record []string) bool {
	return !slices.ContainsFunc(record, func(cell string) bool {
		typ, _ := parseCell([]byte(cell))
		return typ != stringCell && typ != emptyCell
	})
}
