package preprocess

import (
	"cmp"
	"fmt"

	"github.com/descent/descent/internal/format/table"
)

// selectColumns returns the input columns with their kinds, and a description of each ignored column.
func (d *RawData) selectColumns(options Options) (columns []Column, ignored []string, err error) {
	overrides, err := d.resolveOverrides(options)
	if err != nil {
		return nil, nil, err
	}
	byName := d.table.IndexByName()
	for _, c := range d.table.Columns {
		kind, isOverridden := overrides[c]
		reason := "requested"
		if !isOverridden {
			kind, reason = inferKind(d.table, c, options.NAValues != nil)
		}
		switch {
		case c.Index == d.targetIndex, c.Name == "" && reason == reasonEmpty:
		case kind == "":
			ignored = append(ignored, fmt.Sprintf("%s (%s)", cmp.Or(c.Name, fmt.Sprint("column ", c.Index+1)), reason))
		case byName[table.NameKey(c.Name)] == nil:
			return nil, nil, fmt.Errorf("two columns are named %q", c.Name)
		default:
			columns = append(columns, Column{Name: c.Name, Index: c.Index, Kind: kind, NAValues: options.NAValues, CaseSensitive: options.CaseSensitive})
		}
	}
	return columns, ignored, nil
}

// resolveOverrides returns the kind of each column that an option names. An ignored column's kind is empty.
func (d *RawData) resolveOverrides(options Options) (map[*table.Column]Kind, error) {
	overrides := map[*table.Column]Kind{}
	for kind, names := range map[Kind][]string{"": options.Ignore, Categorical: options.Categorical, Numeric: options.Numeric} {
		for _, name := range names {
			c, err := d.table.FindColumn(name)
			if err != nil {
				return nil, err
			}
			if _, isDuplicate := overrides[c]; isDuplicate || c.Index == d.targetIndex {
				return nil, fmt.Errorf("column %q is named more than once by --target, --ignore, --categorical and --numeric", name)
			}
			overrides[c] = kind
		}
	}
	return overrides, nil
}
