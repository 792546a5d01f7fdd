package preprocess

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/shapes"
)

// TransformRecords returns the inputs for rows that map column names to cells.
// A record's features do not depend on the other records.
func (p *Preprocessor) TransformRecords(records []map[string]string) (*Array, error) {
	if p.Columns == nil {
		return nil, fmt.Errorf("the model takes %s, not named columns", p.describeInputs())
	}
	t, err := p.newRecordTable(records, 1)
	if err != nil {
		return nil, err
	}
	if t.HasIndependentRows() {
		return p.encodeColumns(t, t.Columns)
	}
	// One record must not determine the decimal mark or the date order of another.
	width := shapes.Size(p.Shape)
	features := make([]float64, len(records)*width)
	for i := range records {
		t, err := p.newRecordTable(records[i:i+1], i+1)
		if err != nil {
			return nil, err
		}
		row, err := p.encodeColumns(t, t.Columns)
		if err != nil {
			return nil, err
		}
		Gather(features[i*width:], row, []int{0}, nil, 0, 1)
	}
	return &Array{Array: array.Array{Len: len(records), Shape: p.Shape, Float64s: features}}, nil
}

// newRecordTable returns a table of the input columns. Errors number the records from firstNumber.
func (p *Preprocessor) newRecordTable(records []map[string]string, firstNumber int) (*table.Table, error) {
	t, err := table.New(p.listColumnNames(), table.Options{Fallback: p.getCommonConvention(), NAValues: p.Target.NAValues})
	if err != nil {
		return nil, err
	}
	p.keepCategorySpellings(t.Columns)
	cells := make([][]byte, len(p.Columns))
	for i, record := range records {
		for j, c := range p.Columns {
			text, found := lookupCell(record, c.Name)
			if !found {
				return nil, fmt.Errorf("record %d has no column %q", firstNumber+i, c.Name)
			}
			cells[j] = append(cells[j][:0], strings.TrimSpace(text)...)
		}
		if err := t.AddRow(firstNumber+i, cells); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func lookupCell(record map[string]string, name string) (text string, found bool) {
	if text, found := record[name]; found {
		return text, true
	}
	for _, key := range slices.Sorted(maps.Keys(record)) {
		if table.NameKey(key) == table.NameKey(name) {
			return record[key], true
		}
	}
	return "", false
}
