package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// decimalPattern splits a plain decimal into its integer part and its fraction.
var decimalPattern = regexp.MustCompile(`^(-?\d+)[.,](\d+)$`)

// CategoryKey returns the key by which categories are compared. It ignores spacing,
// a final period, the encoding of accents, the decimal mark and the zero fraction of an
// integer, but not case.
func CategoryKey(text string) string {
	text = normalizeSpacing(text)
	match := decimalPattern.FindStringSubmatch(text)
	if match == nil {
		return text
	}
	if IsAmbiguous(text) {
		return text // 1,000 need not be 1.
	}
	if strings.Trim(match[2], "0") == "" {
		return match[1]
	}
	return match[1] + "." + match[2]
}

// ValueKey is the key of version 1 models. It compares numbers by their float64 values,
// and ignores case except in single or doubled letters.
func ValueKey(text string) string {
	text = normalizeSpacing(text)
	if x, err := strconv.ParseFloat(text, 64); err == nil && strings.Trim(text, "0123456789+-.e") == "" {
		return FormatNumber(x)
	}
	return foldCase(text)
}

// NameKey is ValueKey for column names, and always ignores case.
func NameKey(name string) string { return strings.ToLower(ValueKey(name)) }

func normalizeSpacing(text string) string {
	text = strings.Join(strings.Fields(norm.NFKC.String(text)), " ")
	if len(text) > 2 {
		text = strings.TrimSuffix(text, ".")
	}
	return text
}

func foldCase(text string) string {
	if isCaseSensitive(text) {
		return text
	}
	return strings.ToLower(text)
}

// isCaseSensitive reports whether text is one letter or doubled letters, such as Aa, A/a or AaBb.
func isCaseSensitive(text string) bool {
	letters := []rune(strings.ReplaceAll(text, "/", ""))
	for i := 1; i < len(letters); i += 2 {
		if unicode.ToLower(letters[i-1]) != unicode.ToLower(letters[i]) {
			return false
		}
	}
	return len(letters) == 1 || len(letters)%2 == 0
}

// FormatNumber returns the canonical text of a number.
func FormatNumber(x float64) string {
	if math.Abs(x) < 1e15 {
		return strconv.FormatFloat(x+0, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
