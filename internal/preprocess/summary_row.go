package preprocess

import (
	"regexp"
	"slices"

	"github.com/descent/descent/internal/format/table"
)

var summaryLabelPattern = regexp.MustCompile(`(?i)^((grand|sub) ?)?(totals?|sum|average|mean):?$`)

// checkSummaryRow rejects a last row with a label such as Total that no other row has.
// A category of fitted, which may be nil, is not such a label.
func checkSummaryRow(t *table.Table, fitted *Preprocessor) error {
	lastRow := t.RowCount() - 1
	for lastRow > 0 && t.IsEmptyRow(lastRow) {
		lastRow--
	}
	for _, c := range t.Columns {
		text := c.StringAt(lastRow)
		isSummary := summaryLabelPattern.MatchString(text) && !fitted.hasCategory(text)
		for row := 0; row < lastRow && isSummary; row++ {
			isSummary = c.StringAt(row) != text
		}
		if isSummary {
			return c.Errorf(lastRow, "%q marks a row of totals, which is not an example; remove it", text)
		}
	}
	return nil
}

// hasCategory reports whether text is a category of any column or a class. p may be nil.
func (p *Preprocessor) hasCategory(text string) bool {
	hasText := func(c Column) bool { return c.matchesAny([]table.Label{{Text: text, Normalized: text}}) }
	return p != nil && (hasText(p.Target) || slices.ContainsFunc(p.Columns, hasText))
}
