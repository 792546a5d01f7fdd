package table

import (
	"bytes"
	"slices"
	"strings"
)

// defaultNAValues are the markers that pandas recognizes, with "?" and without
// "None", which is a common category.
var defaultNAValues = []string{
	"NA", "N/A", "n/a", "#N/A", "#NA", "#N/A N/A", "<NA>", "NaN", "nan", "-NaN", "-nan", "NULL", "null",
	"1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN", "?",
}

// IsDefaultNAValue reports whether text marks a missing value by default. Case matters.
func IsDefaultNAValue(text string) bool { return slices.Contains(defaultNAValues, text) }

// IsVersion1NAValue reports whether text marks a missing value for a version 1 model.
func IsVersion1NAValue(text string) bool {
	return slices.Contains([]string{"na", "n/a", "nan", "null", "#n/a", "?"}, strings.ToLower(text))
}

// isNAMarker reports whether a cell can only mean a missing value among numbers or dates.
func isNAMarker(cell []byte) bool {
	if len(cell) > len("#N/A N/A") || !bytes.ContainsAny(cell, "Nn?") {
		return false
	}
	equalsCell := func(marker string) bool { return len(marker) == len(cell) && strings.EqualFold(marker, string(cell)) }
	return equalsCell("None") || slices.ContainsFunc(defaultNAValues, equalsCell)
}

// NAValues returns the markers that the table was read with.
func (c *Column) NAValues() []string { return c.table.options.NAValues }

// CountNAMarkers returns the frequency of each marker, and the number of non-empty cells.
func (c *Column) CountNAMarkers() (counts map[string]int, nonEmptyCount int) {
	counts = map[string]int{}
	for row := range c.Len() {
		cell := c.getStoredCell(row)
		if cell.tag.getType() == naMarkerCell {
			counts[c.restoreText(cell)]++
		}
		if cell.tag.getType() != emptyCell {
			nonEmptyCount++
		}
	}
	return counts, nonEmptyCount
}
