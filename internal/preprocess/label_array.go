package preprocess

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"gonum.org/v1/gonum/floats"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/shapes"
)

// A LabelArray holds the targets of inputs that are stored apart from them.
type LabelArray struct {
	// values are numbers, with NaN for a missing one, or else indices into texts.
	values          []float64
	texts           []table.Label
	hasIntegerDtype bool
	// shape is that of one example's targets, or nil if it has one.
	shape []int
	// areClassNames marks texts that are never numbers or missing values.
	areClassNames bool
	// AreClassIndices marks the integers 0, 1, 2 and so on as classes, however few examples each has.
	AreClassIndices bool
}

// NewLabelArray converts an array with one number or one-hot row per example.
// If texts is not nil, the numbers are indices into it.
func NewLabelArray(y array.Array, texts []string) (*LabelArray, error) {
	values, err := y.AsFloat64s()
	if err != nil {
		return nil, err
	}
	if y.ExampleSize() > 1 {
		return decodeOneHot(values, y.ExampleSize())
	}
	if i := slices.IndexFunc(values, func(x float64) bool { return math.IsInf(x, 0) }); i >= 0 {
		return nil, fmt.Errorf("the target of example %d is %v", i, values[i])
	}
	labels := &LabelArray{values: values, hasIntegerDtype: y.Kind != array.Float}
	for _, text := range texts {
		labels.texts = append(labels.texts, table.ParseLabel(text))
	}
	return labels, nil
}

func decodeOneHot(matrix []float64, classCount int) (*LabelArray, error) {
	labels := &LabelArray{AreClassIndices: true}
	for row := range slices.Chunk(matrix, classCount) {
		class := slices.Index(row, 1)
		if class < 0 || floats.Norm(row, 1) != 1 {
			return nil, fmt.Errorf("each target has %d values; expected one value, a one-hot row, or an array with the height and width of the input images", classCount)
		}
		labels.values = append(labels.values, float64(class))
	}
	return labels, nil
}

func newClassNameArray(names []string) *LabelArray {
	labels, codes := &LabelArray{values: make([]float64, len(names)), areClassNames: true}, map[string]int{}
	for i, name := range names {
		if _, found := codes[name]; !found {
			codes[name], labels.texts = len(labels.texts), append(labels.texts, table.Label{Text: name, Normalized: name})
		}
		labels.values[i] = float64(codes[name])
	}
	return labels
}

// arraySeries implements targetSeries.
type arraySeries struct{ *LabelArray }

func (a arraySeries) Len() int                     { return len(a.values) }
func (a arraySeries) NAValues() []string           { return nil }
func (a arraySeries) Convention() table.Convention { return table.Convention{} }
func (a arraySeries) isMostlyNumbers() bool        { return a.IsNumeric() }

func (a arraySeries) Errorf(row int, format string, args ...any) error {
	return fmt.Errorf("target of example %d: %w", row/shapes.Size(a.shape), fmt.Errorf(format, args...))
}

func (a arraySeries) IsNumeric() bool {
	isNumber := func(label table.Label) bool { return isNumeral(label.Text) }
	isString := func(label table.Label) bool { return !isNumber(label) && !label.IsNAMarker && label.Text != "" }
	return a.texts == nil || !a.areClassNames && slices.ContainsFunc(a.texts, isNumber) && !slices.ContainsFunc(a.texts, isString)
}

func (a arraySeries) HasNAMarkers() bool {
	return slices.ContainsFunc(a.texts, func(label table.Label) bool { return label.IsNAMarker })
}

func (a arraySeries) CountNAMarkers() (counts map[string]int, nonEmptyCount int) {
	counts = map[string]int{}
	for _, x := range a.values {
		label := a.getLabel(x)
		if label.IsNAMarker {
			counts[label.Text]++
		}
		if label.Text != "" {
			nonEmptyCount++
		}
	}
	return counts, nonEmptyCount
}

// getLabel returns the label of one of the values. Its text is empty if it is missing.
func (a arraySeries) getLabel(x float64) table.Label {
	switch {
	case a.texts != nil:
		return a.texts[int(x)]
	case math.IsNaN(x):
		return table.Label{}
	}
	text := table.FormatNumber(x)
	return table.Label{Text: text, Normalized: text}
}

func (a arraySeries) Labels() (labels []table.Label, codes []int32, err error) {
	codes = make([]int32, len(a.values))
	byValue, byText := map[float64]int32{}, map[string]int32{"": -1}
	for row, x := range a.values {
		code, found := byValue[x]
		if !found {
			label := a.getLabel(x)
			code, found = byText[label.Text]
			switch {
			case found:
			case len(labels) == table.MaxUniqueStrings:
				return nil, nil, a.Errorf(row, "the targets exceed the limit of %d unique values", table.MaxUniqueStrings)
			case !utf8.ValidString(label.Text):
				return nil, nil, a.Errorf(row, "%.40q is not valid UTF-8", label.Text)
			default:
				code, labels = int32(len(labels)), append(labels, label)
			}
			byValue[x], byText[label.Text] = code, code
		}
		codes[row] = code
	}
	return labels, codes, nil
}

func (a arraySeries) readNumbers(naValues []string) ([]float64, error) {
	var naNumbers []float64
	for _, marker := range naValues {
		if x, err := strconv.ParseFloat(marker, 64); err == nil {
			naNumbers = append(naNumbers, x)
		}
	}
	numbers := slices.Clone(a.values)
	for row, x := range numbers {
		if a.texts != nil {
			switch label := a.getLabel(x); {
			case label.Text == "" || label.IsNAMarker || slices.Contains(naValues, label.Text):
				x = math.NaN()
			case a.areClassNames || !isNumeral(label.Text):
				return nil, a.Errorf(row, "%.40q is not a number", label.Text)
			default:
				x, _ = strconv.ParseFloat(label.Text, 64)
			}
		}
		if slices.Contains(naNumbers, x) {
			x = math.NaN()
		}
		numbers[row] = x
	}
	return numbers, nil
}
