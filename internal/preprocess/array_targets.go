package preprocess

import (
	"fmt"
	"slices"

	"github.com/descent/descent/internal/array"
)

// newArrayTargets returns raw data without inputs, in which each example has an array of targets.
// y indexes texts if that is not nil. Numbers are class indices if they are all 0 or 1, or if
// they have an integer dtype and hasOneTargetPerPosition is set. Other numbers are regression targets.
func newArrayTargets(y array.Array, texts []string, hasOneTargetPerPosition bool) (*RawData, error) {
	if err := y.CheckFinite(); err != nil {
		return nil, fmt.Errorf("targets: %w", err)
	}
	flattened := y
	flattened.Len, flattened.Shape = y.Len*y.ExampleSize(), nil
	labels, err := NewLabelArray(flattened, texts)
	if err != nil {
		return nil, err
	}
	labels.shape = y.Shape
	d := newSeparateTargets(labels)
	d.hasClassIndices = texts == nil && (labels.isBinary(1) || hasOneTargetPerPosition && labels.hasIntegerDtype)
	if texts == nil && !d.hasClassIndices {
		d.defaultTask = Regression
	}
	return d, nil
}

// isBinary reports whether every value is 0 or positiveValue.
func (a *LabelArray) isBinary(positiveValue float64) bool {
	return !slices.ContainsFunc(a.values, func(x float64) bool { return x != 0 && x != positiveValue })
}

// fitSharedTargetScale fits one scale on all elements of the given rows, which have rowSize elements each.
func fitSharedTargetScale(targets *Array, rows []int, rowSize int) Scale {
	elements := make([]int, 0, len(rows)*rowSize)
	for _, row := range rows {
		for i := range rowSize {
			elements = append(elements, row*rowSize+i)
		}
	}
	return fitTargetScale(&Array{Array: array.Array{Shape: []int{1}, Float64s: targets.Float64s}}, elements)
}

// HasPixelTargets reports whether the examples of x and y are images of the same height and width.
func HasPixelTargets(x, y array.Array) bool {
	inputSize := getImageSize(x.Shape)
	return len(y.Shape) > 1 && inputSize != nil && slices.Equal(inputSize, getImageSize(y.Shape))
}

// FromPixelTargets is like [FromArrays], for targets that satisfy [HasPixelTargets]. Their
// shape becomes (height, width) for one channel, and otherwise (channels, height, width).
func FromPixelTargets(x, y array.Array, texts []string, infersLayout bool) (*RawData, error) {
	if x.Len != y.Len {
		return nil, fmt.Errorf("got %d inputs but %d targets", x.Len, y.Len)
	}
	targets := Array{Array: y}
	targets.inferImageLayout()
	hasOneChannel := targets.Shape[0] == 1
	if hasOneChannel {
		targets.Shape = targets.Shape[1:]
	}
	d, err := newArrayTargets(targets.Array, texts, hasOneChannel)
	if err != nil {
		return nil, err
	}
	// A mask that was saved as an image has two classes, not 256.
	if labels := d.targets.(arraySeries); texts == nil && labels.isBinary(255) && slices.Contains(labels.values, 255) {
		d.hasClassIndices, d.defaultTask = false, Classification
	}
	return d, d.setArrays(x, infersLayout)
}
