package table

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A cellType is the syntax of a cell. The value of an ambiguous cell depends on a [Convention].
type cellType uint8

const (
	emptyCell          cellType = iota
	naMarkerCell                // NA, null or None in any letter case; see [Label]
	plainNumberCell             // 12, or 1e3
	decimalPointCell            // 12.5 or 1,234.5: the decimal mark is a point
	decimalCommaCell            // 12,5 or 1.234,5
	ambiguousPointCell          // 1.234, with the value 1234
	ambiguousCommaCell          // 1,234, with the value 1234
	dateCell                    // with the value in days since 1970
	timeCell                    // 13:45, with the value in days
	dayFirstCell                // 31/01/2024
	monthFirstCell              // 01/31/2024
	ambiguousDateCell           // 01/02/2024, with its value if the day is first
	stringCell
	cellTypeCount
)

// hasValue reports whether the type is a number or a date.
func (t cellType) hasValue() bool { return t > naMarkerCell && t != stringCell }

// A tag holds a cell's type in its low four bits. The high four bits hold the number of
// decimals, from which a short decimal is formatted again without storing its text.
type tag uint8

// interned, instead of the number of decimals, marks a cell whose text must be stored.
const interned tag = 0xf0

func (t tag) getType() cellType { return cellType(t &^ interned) }

func (t tag) getDecimalCount() int { return int(t >> 4) }

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseCell returns a cell's type and, if it is a number or a date, its value.
func parseCell(cell []byte) (cellType, float64) {
	cellTag, x := parseTagged(cell)
	return cellTag.getType(), x
}

func parseTagged(cell []byte) (tag, float64) {
	if len(cell) == 0 {
		return tag(emptyCell), 0
	}
	// Most cells are short decimals, for which one division is correctly rounded.
	digits, sign, markIndex, mantissa := cell, 1.0, -1, int64(0)
	if digits[0] == '-' {
		digits, sign = digits[1:], -1
	}
	for i, c := range digits {
		switch {
		case c-'0' <= 9:
			mantissa = 10*mantissa + int64(c-'0')
		case markIndex < 0 && (c == '.' || c == ','):
			markIndex = i
		default:
			typ, x := parseGeneral(cell)
			return tag(typ) | interned, x
		}
	}
	if len(digits) > 15 || len(digits) == 0 || len(digits) == 1 && markIndex == 0 {
		typ, x := parseGeneral(cell)
		return tag(typ) | interned, x
	}
	var flags tag
	if digits[0] == '0' && len(digits) > 1 && markIndex != 1 || markIndex == 0 || markIndex == len(digits)-1 { // 007, .5 or 5.
		flags = interned
	}
	if markIndex < 0 {
		return tag(plainNumberCell) | flags, sign * float64(mantissa)
	}
	decimalCount := len(digits) - markIndex - 1
	flags |= tag(decimalCount << 4)
	if decimalCount == 3 && markIndex >= 1 && markIndex <= 3 && digits[0] != '0' {
		return tag(selectByMark(digits[markIndex], ambiguousPointCell, ambiguousCommaCell)) | flags, sign * float64(mantissa)
	}
	return tag(selectByMark(digits[markIndex], decimalPointCell, decimalCommaCell)) | flags, sign * float64(mantissa) / powersOfTen[decimalCount]
}

func selectByMark(mark byte, ifPoint, ifComma cellType) cellType {
	if mark == '.' {
		return ifPoint
	}
	return ifComma
}

var (
	commaGroupedPattern = regexp.MustCompile(`^[-+]?\d{1,3}([, ']\d{3})+(\.\d*)?$`)
	pointGroupedPattern = regexp.MustCompile(`^[-+]?\d{1,3}([. ']\d{3})+(,\d*)?$`)
)

func parseGeneral(cell []byte) (cellType, float64) {
	if isNAMarker(cell) {
		return naMarkerCell, 0
	}
	if len(cell) > 64 || !bytes.ContainsFunc(cell, unicode.IsDigit) {
		return stringCell, 0
	}
	if !isASCII(cell) { // full-width digits, typographic minus signs and spaces
		normalized := bytes.ReplaceAll(norm.NFKC.Bytes(cell), []byte("−"), []byte("-"))
		if isASCII(normalized) {
			return parseCell(bytes.TrimSpace(normalized))
		}
		return stringCell, 0
	}
	if cell[0] == '+' && len(cell) > 1 && cell[1]-'0' <= 9 {
		return parseCell(cell[1:])
	}
	text := string(cell)
	if strings.Trim(text, "0123456789+-.,eE '") == "" {
		if typ, x := parseNumber(text); typ != stringCell {
			return typ, x
		}
	}
	return parseDate(text)
}

func parseNumber(text string) (cellType, float64) {
	parseAs := func(typ cellType, text string) (cellType, float64) {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return typ, x
		}
		return stringCell, 0
	}
	if typ, x := parseAs(plainNumberCell, strings.Replace(text, ",", ".", 1)); typ != stringCell {
		if mark := strings.IndexAny(text, ".,"); mark >= 0 {
			typ = selectByMark(text[mark], decimalPointCell, decimalCommaCell)
		}
		return typ, x
	}
	typ, groupRemover := plainNumberCell, strings.NewReplacer(" ", "", "'", "")
	switch {
	case commaGroupedPattern.MatchString(text):
		if strings.ContainsAny(text, ".,") {
			typ = decimalPointCell
		}
		return parseAs(typ, groupRemover.Replace(strings.ReplaceAll(text, ",", "")))
	case pointGroupedPattern.MatchString(text):
		return parseAs(decimalCommaCell, groupRemover.Replace(strings.ReplaceAll(strings.ReplaceAll(text, ".", ""), ",", ".")))
	}
	return stringCell, 0
}

func isASCII(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
