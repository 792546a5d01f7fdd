package preprocess

import (
	"fmt"
	"image"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/format/imagefile"
	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/shapes"
)

// RawData is the inputs and targets of one split, before any preprocessing is fitted or applied.
type RawData struct {
	// The inputs are arrays if that is not nil, and otherwise the table's other columns.
	arrays *Array
	table  *table.Table
	// pixelColumns lists the table's columns that were converted to arrays.
	pixelColumns []Column

	targets         targetSeries
	targetName      string
	targetIndex     int // in table, or separateTargets
	hasClassIndices bool
	// hasIntegerLabels marks separate targets of an integer dtype.
	hasIntegerLabels bool
	// defaultTask, if set, is the task unless an option names another.
	defaultTask string
	// sequence is nil unless arrays holds tokens or sequences.
	sequence *SequenceEncoding
}

// separateTargets is the targetIndex of targets that are not a table column.
const separateTargets = -1

// Len returns the number of rows.
func (d *RawData) Len() int { return d.targets.Len() / shapes.Size(d.getTargetShape()) }

// getTargetShape returns nil if each row has one target.
func (d *RawData) getTargetShape() []int {
	if labels, ok := d.targets.(arraySeries); ok {
		return labels.shape
	}
	return nil
}

// IsTabular reports whether the inputs are table columns, rather than arrays or images.
func (d *RawData) IsTabular() bool { return d.arrays == nil }

func newLabeledData(inputCount int, labels *LabelArray) (*RawData, error) {
	if len(labels.values) != inputCount {
		return nil, fmt.Errorf("got %d inputs but %d targets", inputCount, len(labels.values))
	}
	return newSeparateTargets(labels), nil
}

// newSeparateTargets returns raw data without inputs.
func newSeparateTargets(labels *LabelArray) *RawData {
	return &RawData{
		targets: arraySeries{labels}, targetName: "label", targetIndex: separateTargets,
		hasClassIndices: labels.AreClassIndices, hasIntegerLabels: labels.hasIntegerDtype,
	}
}

// FromArrays returns raw data of images or other arrays. If infersLayout is set, images get the
// shape (channels, height, width); otherwise the fitted preprocessor determines their layout.
func FromArrays(x array.Array, labels *LabelArray, infersLayout bool) (*RawData, error) {
	d, err := newLabeledData(x.Len, labels)
	if err != nil {
		return nil, err
	}
	return d, d.setArrays(x, infersLayout)
}

func (d *RawData) setArrays(x array.Array, infersLayout bool) error {
	d.arrays = &Array{Array: x}
	if infersLayout {
		d.arrays.inferImageLayout()
	}
	return x.CheckFinite()
}

// FromFeatureMatrix returns raw data whose inputs are the columns of x.
func FromFeatureMatrix(x array.Array, labels *LabelArray) (*RawData, error) {
	d, err := newLabeledData(x.Len, labels)
	if err != nil {
		return nil, err
	}
	d.table, err = ConvertToTable(x)
	return d, err
}

// ConvertToTable returns a table with one row per example of x.
func ConvertToTable(x array.Array) (*table.Table, error) {
	matrix, err := x.AsFloat64s()
	if err != nil {
		return nil, err
	}
	return table.FromMatrix(matrix, x.ExampleSize())
}

// FromImages returns raw data of decoded images of one size, with a class name for each.
func FromImages(images []*imagefile.Raster, size image.Point, classNames []string) *RawData {
	channelCount := 1
	for _, raster := range images {
		channelCount = max(channelCount, (len(raster.Opaque8)+len(raster.Color))/(size.X*size.Y))
	}
	return &RawData{
		arrays:  &Array{Array: array.Array{Len: len(images), Shape: []int{channelCount, size.Y, size.X}}, images: images},
		targets: arraySeries{newClassNameArray(classNames)}, targetName: "class", targetIndex: separateTargets,
	}
}
