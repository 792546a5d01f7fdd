package preprocess

import (
	"math"
	"slices"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/fanout"
	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/shapes"
)

// An encoder sets one column's features, which start as zeros, for a row.
type encoder func(features []float64, row int)

// encodeColumns returns the unscaled features of the current batch of t. sources has one column per input.
func (p *Preprocessor) encodeColumns(t *table.Table, sources []*table.Column) (*Array, error) {
	if p.readsCellsAsPixels() {
		pixels, err := readPixels(t, sources)
		if err != nil {
			return nil, err
		}
		return pixels, p.conformArray(pixels)
	}
	rowCount, width := t.RowCount(), shapes.Size(p.Shape)
	if err := memory.Check("the encoded table", 8*float64(rowCount)*float64(width)); err != nil {
		return nil, err
	}
	columns := p.Columns
	if columns == nil { // Each row is a flattened array.
		columns = slices.Repeat([]Column{{Kind: Numeric}}, len(sources))
	}
	encoders, featureCounts := make([]encoder, len(columns)), make([]int, len(columns))
	for i := range columns {
		encode, err := columns[i].newEncoder(sources[i])
		if err != nil {
			return nil, err
		}
		encoders[i], featureCounts[i] = encode, columns[i].countFeatures()
	}
	a := &Array{Array: array.Array{Len: rowCount, Shape: p.Shape, Float64s: make([]float64, rowCount*width)}}
	_ = fanout.ForEach(rowCount, func(row int) error {
		features := a.Float64s[row*width:]
		for i, encode := range encoders {
			encode(features[:featureCounts[i]], row)
			features = features[featureCounts[i]:]
		}
		return nil
	})
	if p.Columns == nil {
		a.Shape = []int{width}
		return a, p.conformArray(a)
	}
	return a, nil
}

func (c *Column) newEncoder(source *table.Column) (encoder, error) {
	if c.Kind == Categorical {
		return c.newOneHotEncoder(source)
	}
	values, err := c.readValues(source)
	return func(features []float64, row int) {
		x := values.At(row)
		features[0] = x
		if math.IsNaN(x) {
			if c.HasMissingValues {
				features[len(features)-1] = 1
			}
			return
		}
		for i := 0; 2*i+2 < len(features); i++ {
			features[2*i+1], features[2*i+2] = math.Sincos(2 * math.Pi * x / datePeriods[i])
		}
	}, err
}

func (c *Column) newOneHotEncoder(source *table.Column) (encoder, error) {
	labels, codes, err := c.readCategoryLabels(source)
	if err != nil {
		return nil, err
	}
	indices := c.matchLabels(labels)
	return func(features []float64, row int) {
		if code := codes[row]; code < 0 && c.HasMissingValues {
			features[len(features)-1] = 1
		} else if code >= 0 && indices[code] >= 0 { // An unseen category is all zeros.
			features[indices[code]] = 1
		}
	}, c.checkLabelType(labels)
}

func (c *Column) readValues(source *table.Column) (table.Values, error) {
	if c.Kind == Date {
		return source.Dates()
	}
	values, err := source.Numbers()
	values.SetNAValues(c.getNAValues(source))
	return values, err
}
