package preprocess

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/descent/descent/internal/fanout"
	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/numeric"
)

// Fit completes a preprocessor from [FitTarget] on the given training rows of d, whose
// encoded targets are targets. It returns the inputs of all rows, and notes on its decisions.
func (p *Preprocessor) Fit(d *RawData, targets *Array, rows []int, options Options) (inputs *Array, notes []string, err error) {
	if d.sequence != nil {
		inputs, err = p.fitSequences(*d.arrays, targets, rows)
		if err != nil {
			return nil, nil, err
		}
		return inputs, []string{p.describeSequences()}, nil
	}
	if p.Target.Kind == Numeric {
		p.Target.Scales = []Scale{fitSharedTargetScale(targets, rows, targets.ExampleSize())}
	}
	switch {
	case d.IsTabular():
		return p.fitTable(d, targets, rows, options)
	case d.arrays.images != nil:
		inputs, err = p.fitImageEncoding(d.arrays, rows)
		return inputs, nil, err
	}
	return p.fitPixelScale(*d.arrays, rows), nil, nil
}

func (p *Preprocessor) fitTable(d *RawData, targets *Array, rows []int, options Options) (inputs *Array, notes []string, err error) {
	candidates, ignored, err := d.selectColumns(options)
	if err != nil {
		return nil, nil, err
	}
	var sources []*table.Column
	featureCount := 0
	for _, c := range candidates {
		source := d.table.Columns[c.Index]
		isVarying, err := c.fitEncoding(source, rows)
		if _, isTypeError := errors.AsType[*table.CellTypeError](err); isTypeError {
			err = fmt.Errorf("%w; correct it, or name the column in --ignore or --categorical", err)
		}
		switch {
		case err != nil:
			return nil, nil, err
		case isVarying:
			p.Columns, sources = append(p.Columns, c), append(sources, source)
			featureCount += c.countFeatures()
		default:
			ignored = append(ignored, c.Name+" (constant)")
		}
	}
	if p.Columns == nil {
		return nil, nil, fmt.Errorf("the table has no usable input column; ignored columns: %.300s", cmp.Or(strings.Join(ignored, ", "), "none"))
	}
	p.Shape = []int{featureCount}
	inputs, err = p.encodeColumns(d.table, sources)
	if err != nil {
		return nil, nil, err
	}
	if err := p.fitScales(inputs, rows); err != nil {
		return nil, nil, err
	}
	if options.RobustScaling {
		p.fitRobustScales(inputs, targets, rows)
	}
	return inputs, p.describeColumns(sources, ignored), nil
}

// fitEncoding finds a column's categories, missing values and times of day, and reports whether it varies.
func (c *Column) fitEncoding(source *table.Column, rows []int) (isVarying bool, err error) {
	convention := source.Convention()
	c.Decimal, c.Dates = convention.Decimal, convention.Dates
	if c.Kind == Categorical {
		return c.fitCategories(source, rows)
	}
	values, err := c.readValues(source)
	if err != nil {
		return false, err
	}
	var unique uniqueValues
	// Without missing values or dates, the scan can stop once the column is known to vary.
	needsAllRows := source.NumberCount() < source.Len() || c.NAValues != nil
	for i := 0; i < len(rows) && (needsAllRows || !unique.isFull()); i++ {
		x := values.At(rows[i])
		unique.addValue(x)
		c.HasMissingValues = c.HasMissingValues || math.IsNaN(x)
		c.HasTimeOfDay = c.HasTimeOfDay || c.Kind == Date && x > math.Floor(x)
	}
	return len(unique) > 0 && (c.HasMissingValues || !unique.isConstant()), nil
}

// fitScales fits the standard scale of every feature on the given rows of inputs.
func (p *Preprocessor) fitScales(inputs *Array, rows []int) error {
	offsets, standardScales := p.listFeatureOffsets(), fitStandardScales(inputs, rows)
	return fanout.ForEach(len(p.Columns), func(i int) error {
		c := &p.Columns[i]
		c.Scales = slices.Repeat([]Scale{{StdDev: 1}}, c.countFeatures())
		if c.Kind == Categorical {
			return nil
		}
		c.Scales[0] = standardScales[offsets[i]]
		if !numeric.IsFinite(c.Scales[0].StdDev) {
			return fmt.Errorf("the numbers in column %q are too large to standardize", c.Name)
		}
		for feature := 1; c.Kind == Date && feature <= 2*((c.countFeatures()-1)/2); feature++ {
			c.Scales[feature].Constant = isConstantPhase(extractFeature(inputs, rows, offsets[i]+feature))
		}
		return nil
	})
}

// listFeatureOffsets returns the index of each column's first feature.
func (p *Preprocessor) listFeatureOffsets() []int {
	offsets := make([]int, len(p.Columns))
	for i := 1; i < len(offsets); i++ {
		offsets[i] = offsets[i-1] + p.Columns[i-1].countFeatures()
	}
	return offsets
}

// extractFeature copies one feature of the given rows.
func extractFeature(a *Array, rows []int, feature int) []float64 {
	values, width := make([]float64, len(rows)), a.ExampleSize()
	for i, row := range rows {
		values[i] = a.Float64s[row*width+feature]
	}
	return values
}
