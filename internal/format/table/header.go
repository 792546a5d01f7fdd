package table

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

// A headerCandidate is a cell of the first record, with statistics of the sampled cells below it.
type headerCandidate struct {
	text       string
	typ        cellType
	value      float64
	below      typeCounts
	yearCount  int  // the number of cells below that could be years
	isRepeated bool // whether a cell below has the same text
}

func isYear(typ cellType, x float64) bool { return typ == plainNumberCell && x >= 1800 && x <= 2200 }

func (d *dialect) listHeaderCandidates(naValues []string) []headerCandidate {
	candidates := make([]headerCandidate, len(d.records[d.titleRecordCount]))
	for column, text := range d.records[d.titleRecordCount] {
		h := &candidates[column]
		h.text = text
		if !slices.Contains(naValues, text) {
			h.typ, h.value = parseCell([]byte(text))
		}
		for _, record := range d.records[d.titleRecordCount+1:] {
			if column < len(record) && !slices.Contains(naValues, record[column]) {
				typ, x := parseCell([]byte(record[column]))
				h.below[typ]++
				h.isRepeated = h.isRepeated || record[column] == text
				if isYear(typ, x) {
					h.yearCount++
				}
			}
		}
	}
	return candidates
}

// differsInType reports whether h is a string above numbers or dates, or a date above numbers.
func (h headerCandidate) differsInType() bool {
	numberCount, dateCount, stringCount := h.below.countNumbers(), h.below.countDates(), h.below[stringCell]
	return h.typ == stringCell && numberCount+dateCount > stringCount || h.typ >= dateCell && numberCount > dateCount+stringCount
}

// detectHeader reports whether the first record names the columns, or returns an error if that is ambiguous.
func (d *dialect) detectHeader(options Options) (bool, error) {
	if options.Header != nil {
		return *options.Header, nil
	}
	record, candidates, expected := d.records[d.titleRecordCount], d.listHeaderCandidates(options.NAValues), options.ExpectedNames
	if d.matchedNameCount > 0 || slices.ContainsFunc(candidates, headerCandidate.differsInType) {
		return true, nil
	}
	hasExpectedNames := !slices.ContainsFunc(expected, func(name string) bool { return !slices.Contains(record, name) })
	hasSeveralExpectedNames := hasExpectedNames && len(expected) >= 2
	if slices.ContainsFunc(candidates, func(h headerCandidate) bool { return h.typ == stringCell && h.isRepeated }) && !hasSeveralExpectedNames {
		return false, nil
	}
	numbers := slices.DeleteFunc(candidates, func(h headerCandidate) bool { return h.typ == stringCell || h.text == "" })
	if len(numbers) == 0 || areYears(numbers) || hasExpectedNames && len(expected) == 1 && !d.isColumnNumber(expected[0]) {
		return true, nil
	}
	if !areRange(numbers) || d.titleRecordCount == len(d.records)-1 || len(numbers) == 1 && len(record) > 1 && record[0] != "" {
		return hasSeveralExpectedNames, nil
	}
	// pandas names columns 0, 1, 2, and writes a decimal point in every cell of a float column.
	hasNoIntegers := func(h headerCandidate) bool {
		return h.below[plainNumberCell] == 0 && h.below.sumRange(decimalPointCell, stringCell) > 0
	}
	if len(numbers) > 4 || len(record) > 1 && (record[0] == "" || slices.ContainsFunc(numbers, hasNoIntegers)) {
		return true, nil
	}
	return false, errors.New("the first row counts from 0, so it could be pandas's default column names or data; set --header or --no-header")
}

func (d *dialect) isColumnNumber(name string) bool {
	number, err := strconv.Atoi(name)
	return err == nil && number >= 1 && number <= d.width
}

// areRange reports whether the candidates are 0, 1, 2 and so on.
func areRange(candidates []headerCandidate) bool {
	for i, h := range candidates {
		if h.text != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// areYears reports whether the candidates are evenly spaced years, above cells that mostly are not years.
func areYears(candidates []headerCandidate) bool {
	if len(candidates) < 2 {
		return false
	}
	step := candidates[1].value - candidates[0].value
	for i, h := range candidates {
		if !isYear(h.typ, h.value) || h.value != candidates[0].value+float64(i)*step || 2*h.yearCount >= h.below.sumRange(plainNumberCell, stringCell) {
			return false
		}
	}
	return step != 0
}

func (d *dialect) listColumnNames(hasHeader bool) ([]string, error) {
	if !hasHeader {
		return makeDefaultNames(d.width), nil
	}
	names := d.records[d.titleRecordCount]
	if len(names) == d.width-1 && d.hasRowNumbers() { // R's write.table omits the name of the row numbers.
		names = slices.Insert(slices.Clone(names), 0, "")
	}
	for _, name := range names {
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("column name %q is not valid UTF-8; save the file in that encoding", name)
		}
	}
	return names, nil
}

// hasRowNumbers reports whether every row starts with its 1-based number, and none ends in an empty cell.
func (d *dialect) hasRowNumbers() bool {
	for i, record := range d.records[d.titleRecordCount+1:] {
		if len(record) != d.width || record[d.width-1] == "" || record[0] != strconv.Itoa(i+1) {
			return false
		}
	}
	return true
}
