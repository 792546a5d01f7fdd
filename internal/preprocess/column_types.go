package preprocess

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/internal/format/table"
)

// This file infers the type of a column. docs/data.md states each rule.

var (
	identifierNamePattern = regexp.MustCompile(
		`^(?i:|#|no\.?|index|idx|level_0|row(names?|num(ber)?)?|unnamed: ?0(\.\d+)*|\.\.\.\d+|(row|uu)?id|.*[ _.-]id|id[ _.-].*)$|[a-z]I[dD]$`)
	// R's read.csv gives these names to unnamed columns of row numbers.
	rRowNamesPattern = regexp.MustCompile(`^X(\.\d+)?$`)
	// A quantity is a number with a unit, a currency, or a negative sign in accounting format.
	quantityPattern = regexp.MustCompile(`^[-(]?(\p{Sc} ?-?[\d.,' ]+\)?|[\d.,' ]*\d[)-]|[\d.,' ]*\d ?[^\d\s-]{1,8}|[A-Z]{3} -?[\d.,]+)$`)
	// Unlike letters, as in 4G, these units are never part of a category name.
	symbolUnitPattern = regexp.MustCompile(`^[%\p{Sc}]$`)
	// A float64 cannot represent every integer of 16 digits.
	longIntegerPattern = regexp.MustCompile(`^-?\d{16,}$`)
	// A placeholder may mean a missing number, but is not a known marker.
	placeholderPattern = regexp.MustCompile(`(?i)^([^\pL\pN]+|#.*[!?]|n\.?[ad]\.?|none|nil|missing|unknown)$`)
)

// maxLowCardinality is the number of unique values up to which a column is plausibly categorical.
const maxLowCardinality = 20

// inferKind returns a column's kind, or else the reason to ignore it. A numeric or
// date column that contains strings keeps its kind, so fitting reports the first string.
func inferKind(t *table.Table, c *table.Column, hasCustomNAValues bool) (kind Kind, ignoreReason string) {
	nonMissingCount := c.NumberCount() + c.DateCount() + c.StringCount()
	switch {
	case nonMissingCount == 0 && hasCustomNAValues && c.HasNAMarkers():
		return Categorical, ""
	case nonMissingCount == 0:
		return "", reasonEmpty
	case t.HasHeader && identifierNamePattern.MatchString(c.Name) && isMostlyUnique(c), isRRowNames(t, c):
		return "", "identifier"
	case hasUnits(c):
		return Numeric, ""
	case isFreeText(c, nonMissingCount):
		return "", "free text or identifier"
	case !isMostlyValues(c), hasLongIntegerCodes(c):
		return Categorical, ""
	case c.DateCount() >= c.NumberCount():
		return Date, ""
	}
	return Numeric, ""
}

const reasonEmpty = "empty"

// isFreeText reports whether a column's strings are all unique, or are many and mostly unique.
func isFreeText(c *table.Column, nonMissingCount int) bool {
	uniqueCount := len(c.UniqueStrings())
	isMostlyText := uniqueCount > maxLowCardinality && c.StringCount() > nonMissingCount/10 && c.DateCount() < nonMissingCount/2
	return isMostlyText && (uniqueCount >= table.MaxUniqueStrings || uniqueCount+c.NumberCount() > nonMissingCount/2) ||
		uniqueCount == nonMissingCount && nonMissingCount > 3
}

// hasLongIntegerCodes reports whether a column repeats a few integers, such as account
// numbers, of which two are too long and too close for a float64 feature to separate.
func hasLongIntegerCodes(c *table.Column) bool {
	if !longIntegerPattern.MatchString(c.FirstInteger()) || c.HasMoreValuesThan(maxCategories) {
		return false
	}
	labels, _, _ := c.Labels()
	if len(labels) > min(maxCategories, c.Len()/2) {
		return false
	}
	var values []float64
	for _, label := range labels {
		if x, err := strconv.ParseFloat(label.Text, 64); err == nil && longIntegerPattern.MatchString(label.Text) {
			values = append(values, x)
		}
	}
	slices.Sort(values)
	for i := 1; i < len(values); i++ {
		if (uniqueValues{values[i-1], values[i]}).isConstant() {
			return true
		}
	}
	return false
}

// hasUnits reports whether a column's strings are numbers with units.
func hasUnits(c *table.Column) bool {
	uniqueCount, quantityCount, countsByUnit := len(c.UniqueStrings()), 0, map[string]int{}
	for _, text := range c.UniqueStrings() {
		if len(text) < 32 && quantityPattern.MatchString(text) {
			quantityCount++
			countsByUnit[strings.Trim(text, "0123456789.,' -()")]++
		}
	}
	delete(countsByUnit, "th") // Ordinals are categories.
	for unit, count := range countsByUnit {
		if 4*count >= 3*uniqueCount && (count > 5 || count > 2 && symbolUnitPattern.MatchString(unit)) {
			return true
		}
	}
	return uniqueCount > maxLowCardinality && quantityCount > uniqueCount*9/10
}

// isMostlyValues reports whether a column's numbers or dates outnumber its strings, by
// cells or by unique values, or its strings are all placeholders.
func isMostlyValues(c *table.Column) bool {
	valueCount, texts := max(c.NumberCount(), c.DateCount()), c.UniqueStrings()
	return valueCount > 0 && (valueCount >= c.StringCount() || c.HasMoreValuesThan(len(texts)) ||
		!slices.ContainsFunc(texts, func(text string) bool { return !placeholderPattern.MatchString(text) }))
}

// isRRowNames reports whether c is a leading column named X that counts the rows.
// If the table has a column Y, or no other input, X is a variable.
func isRRowNames(t *table.Table, c *table.Column) bool {
	return rRowNamesPattern.MatchString(c.Name) && len(t.Columns) > c.Index+2 && isRowCounter(c) &&
		!slices.ContainsFunc(t.Columns, func(other *table.Column) bool {
			return other.Name == "Y" || other.Index < c.Index && other.Name != "" && !rRowNamesPattern.MatchString(other.Name)
		})
}

// isRowCounter reports whether a column of several rows counts up from 0 or 1.
func isRowCounter(c *table.Column) bool {
	values, err := c.Numbers()
	if err != nil || c.Len() < 2 || values.At(0) != 0 && values.At(0) != 1 {
		return false
	}
	for row := range c.Len() {
		if values.At(row) != values.At(0)+float64(row) {
			return false
		}
	}
	return true
}

// isMostlyUnique reports whether a column has more unique integers or strings than half its rows.
func isMostlyUnique(c *table.Column) bool {
	values, err := c.Numbers()
	if err != nil {
		return len(c.UniqueStrings()) > min(c.Len(), table.MaxUniqueStrings)/2
	}
	sampleSize, seen := min(c.Len(), 10_000), map[float64]bool{}
	for row := range sampleSize {
		if x := values.At(row); x == math.Trunc(x) {
			seen[x] = true
		}
	}
	return len(seen) > sampleSize/2
}
