package preprocess

import "github.com/descent/descent/internal/format/table"

// A labelSeries is a sequence of values that can be read as categories. Its methods are those of [table.Column].
type labelSeries interface {
	Labels() (labels []table.Label, codes []int32, err error)
	IsNumeric() bool
	NAValues() []string
}

// A targetSeries is the targets of some data: a table's column, or a [LabelArray].
type targetSeries interface {
	labelSeries
	Len() int
	Convention() table.Convention
	HasNAMarkers() bool
	CountNAMarkers() (counts map[string]int, nonEmptyCount int)
	Errorf(row int, format string, args ...any) error

	// isMostlyNumbers reports whether the series is meant to be numbers, even if some values are invalid.
	isMostlyNumbers() bool
	// readNumbers returns NaN for a missing value, and an error for any other that is not a number.
	readNumbers(naValues []string) ([]float64, error)
}

type columnSeries struct{ *table.Column }

func (c columnSeries) isMostlyNumbers() bool {
	return c.NumberCount() > c.DateCount() && isMostlyValues(c.Column) || hasUnits(c.Column)
}

func (c columnSeries) readNumbers(naValues []string) ([]float64, error) {
	values, err := c.Numbers()
	if err != nil {
		return nil, err
	}
	values.SetNAValues(naValues)
	numbers := make([]float64, c.Len())
	for row := range numbers {
		numbers[row] = values.At(row)
	}
	return numbers, nil
}
