package preprocess

import (
	"fmt"
	"slices"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/shapes"
)

// TransformInputs returns the inputs of every row of d. warn may be nil.
func (p *Preprocessor) TransformInputs(d *RawData, warn func(string)) (inputs *Array, err error) {
	switch {
	case d.IsTabular() && d.targetIndex == separateTargets && p.IsTabular() && len(d.table.Columns) != p.Width-1:
		err = p.newColumnCountError(d.table)
	case d.IsTabular():
		inputs, err = p.transformTable(d.table, d.targetIndex, warn)
	case d.arrays.images == nil:
		inputs = new(*d.arrays)
		err = p.conformArray(inputs)
	case len(p.Shape) == 3 && !slices.Equal(p.Shape[1:], d.arrays.Shape[1:]):
		err = fmt.Errorf("the model takes %s, but got images of shape %s", p.describeInputs(), shapes.Format(d.arrays.Shape))
	default:
		inputs, err = p.TransformImages(d.arrays.images)
	}
	if err != nil {
		return nil, err
	}
	return inputs, nil
}

// TransformArray returns the inputs for an array from a file that has no targets. warn may be nil.
func (p *Preprocessor) TransformArray(x array.Array, warn func(string)) (*Array, error) {
	if !p.IsTabular() || len(x.Shape) > 1 {
		inputs := &Array{Array: x}
		return inputs, p.conformArray(inputs)
	}
	t, err := ConvertToTable(x)
	if err != nil {
		return nil, err
	}
	return p.transformTable(t, separateTargets, warn)
}

func (p *Preprocessor) transformTable(t *table.Table, targetIndex int, warn func(string)) (*Array, error) {
	sources, err := p.matchInputColumns(t, targetIndex)
	if err != nil {
		return nil, err
	}
	inputs, err := p.encodeColumns(t, sources)
	if err == nil && warn != nil {
		monitor := p.newCategoryMonitor()
		monitor.observeBatch(sources)
		monitor.reportUnseen(warn)
	}
	return inputs, err
}
