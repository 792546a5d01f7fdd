package preprocess

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/fanout"
	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/memory"
)

var (
	pixelNamePattern = regexp.MustCompile(`(?i)^(pixel|px|p|\d+x)?[_ ]?\d+$`)
	errMissingPixel  = errors.New("expected a pixel value, got a missing value")
)

// detectPixelColumns converts the inputs to images if they are the pixels of a square image.
func (d *RawData) detectPixelColumns() error {
	t := d.table
	side := getSquareSide(len(t.Columns) - 1)
	if side == 0 {
		return nil
	}
	columns := slices.Delete(slices.Clone(t.Columns), d.targetIndex, d.targetIndex+1)
	if t.HasHeader && slices.ContainsFunc(columns, func(c *table.Column) bool { return !pixelNamePattern.MatchString(c.Name) }) {
		return nil
	}
	images, err := readPixels(t, columns)
	if err != nil && t.HasHeader && !errors.Is(err, errMissingPixel) {
		return err
	}
	// Any value but an integer from 0 to 255 makes the columns ordinary features.
	if err == nil && images.Uint8s != nil {
		images.Shape, d.arrays = []int{1, side, side}, images
		for _, c := range columns {
			d.pixelColumns = append(d.pixelColumns, Column{Name: c.Name, Index: c.Index, Kind: Pixel})
		}
	}
	return nil
}

// readPixels returns the columns as unscaled flat arrays, stored as bytes if every value fits.
func readPixels(t *table.Table, columns []*table.Column) (*Array, error) {
	width := len(columns)
	if err := memory.Check("the images", float64(t.RowCount())*float64(width)); err != nil {
		return nil, err
	}
	values := make([]table.Values, width)
	for i, c := range columns {
		var err error
		values[i], err = c.Numbers()
		if err != nil {
			return nil, err
		}
	}
	images := &Array{Array: array.Array{Len: t.RowCount(), Shape: []int{width}, Uint8s: make([]byte, t.RowCount()*width)}}
	var needsFloats atomic.Bool
	err := fanout.ForEach(t.RowCount(), func(row int) error {
		for i := range values {
			x := values[i].At(row)
			if math.IsNaN(x) {
				return columns[i].Errorf(row, "%w", errMissingPixel)
			}
			if !array.FitsUint8(x) {
				needsFloats.Store(true)
			}
			images.Uint8s[row*width+i] = byte(x)
		}
		return nil
	})
	if err != nil || !needsFloats.Load() {
		return images, err
	}
	if err := memory.Check("the images", 8*float64(len(images.Uint8s))); err != nil {
		return nil, err
	}
	images.Uint8s, images.Float64s = nil, make([]float64, len(images.Uint8s))
	for i := range images.Float64s {
		images.Float64s[i] = values[i%width].At(i / width)
	}
	return images, nil
}
