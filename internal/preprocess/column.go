package preprocess

import "slices"

// A Kind is the type of a column, which determines its encoding.
type Kind string

// The kinds.
const (
	Numeric     Kind = "number"
	Categorical Kind = "category"
	Date        Kind = "date"
	Pixel       Kind = "pixel"
)

// A Column is the fitted encoding of one column of a table.
//
// A number is one feature, which is NaN if it is missing. A category is one-hot. A date is
// its days since 1970, and then the sine and the cosine of its phase in the year, the week
// and, if it has times, the day. A column that had missing values in training ends with an
// indicator feature.
type Column struct {
	Name             string   `json:"name"`
	Index            int      `json:"position"` // in the training table
	Kind             Kind     `json:"kind"`
	Categories       []string `json:"categories,omitempty"`
	HasMissingValues bool     `json:"missing,omitempty"`
	HasTimeOfDay     bool     `json:"time,omitempty"`
	Scales           []Scale  `json:"scales,omitempty"` // one per feature
	// Decimal and Dates are the training column's convention, for later files that imply none.
	Decimal string `json:"decimal,omitempty"`
	Dates   string `json:"dates,omitempty"`
	// NAValues, if not nil, replaces the default missing-value markers.
	NAValues []string `json:"na_values,omitzero"`
	// Verbatim is set if Categories are as they were typed. Otherwise, as in version 1
	// files, numbers and dates match by value and missing-value markers ignore case.
	Verbatim bool `json:"verbatim,omitempty"`
	// CaseSensitive is set if categories never match in another case.
	CaseSensitive bool `json:"case_sensitive,omitempty"`
	// IgnoreIndex, if set, is a label of the target that is encoded as itself unless it is a category.
	IgnoreIndex *int `json:"ignore_index,omitempty"`
}

// datePeriods are the periods, in days, of a date's cyclical features.
var datePeriods = [...]float64{365.2425, 7, 1}

func (c *Column) countFeatures() int {
	count := 1
	switch {
	case c.Kind == Categorical:
		count = len(c.Categories)
	case c.Kind == Date && c.HasTimeOfDay:
		count += 2 * len(datePeriods)
	case c.Kind == Date:
		count += 2 * (len(datePeriods) - 1)
	}
	if c.HasMissingValues {
		count++
	}
	return count
}

func (c *Column) isValid(scaleCount, tableWidth int) bool {
	return len(c.Scales) == scaleCount && c.Index >= 0 && c.Index < tableWidth &&
		!slices.ContainsFunc(c.Scales, func(s Scale) bool { return !s.isValid() })
}
