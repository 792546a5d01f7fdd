package preprocess

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/format/table"
)

// TransformTargets returns the value or the class index of every row of d, with NaN for a
// missing target. rows lists the rows that have a target, or is nil if all do.
func (p *Preprocessor) TransformTargets(d *RawData) (targets *Array, rows []int, err error) {
	if err := p.Target.checkDroppedTargets(d); err != nil {
		return nil, nil, err
	}
	targets = &Array{Array: array.Array{Len: d.Len()}}
	if p.Target.Kind == Numeric {
		targets.Shape = []int{1}
		targets.Float64s, err = d.targets.readNumbers(p.Target.getNAValues(d.targets))
	} else {
		targets.Float64s, err = p.Target.encodeClasses(d.targets)
	}
	shape := d.getTargetShape()
	if shape != nil {
		targets.Shape = shape
	}
	switch {
	case err != nil || !slices.ContainsFunc(targets.Float64s, math.IsNaN):
		return targets, nil, err
	case shape != nil:
		return nil, nil, d.targets.Errorf(slices.IndexFunc(targets.Float64s, math.IsNaN), "an array of targets cannot have a missing value")
	}
	for row, x := range targets.Float64s {
		if !math.IsNaN(x) {
			rows = append(rows, row)
		}
	}
	if rows == nil {
		return nil, nil, fmt.Errorf("target %q is missing in every row", p.Target.Name)
	}
	return targets, rows, nil
}

func (c *Column) encodeClasses(source targetSeries) ([]float64, error) {
	labels, codes, err := c.readCategoryLabels(source)
	if err != nil {
		return nil, err
	}
	classes, targets := c.matchLabels(labels), make([]float64, len(codes))
	for row, code := range codes {
		switch {
		case code < 0:
			targets[row] = math.NaN()
		case classes[code] < 0 && c.isIgnoredLabel(labels[code].Normalized):
			targets[row] = float64(*c.IgnoreIndex)
		case classes[code] < 0:
			return nil, source.Errorf(row, "%.40q is not among the training classes: %s", labels[code].Text, FormatList(c.Categories))
		default:
			targets[row] = float64(classes[code])
		}
	}
	return targets, nil
}

// checkDroppedTargets returns an error if default markers make over a tenth of the
// non-empty targets missing, since such a marker may be the name of a class.
func (c *Column) checkDroppedTargets(d *RawData) error {
	source := d.targets
	if !c.Verbatim || c.getNAValues(source) != nil || !source.HasNAMarkers() {
		return nil
	}
	counts, nonEmptyCount := source.CountNAMarkers()
	droppedCount, mostFrequent := 0, ""
	for _, marker := range slices.Sorted(maps.Keys(counts)) {
		if c.Kind == Numeric || c.isMissingLabel(source, table.ParseLabel(marker)) {
			droppedCount += counts[marker]
			if counts[marker] > counts[mostFrequent] {
				mostFrequent = marker
			}
		}
	}
	if 10*droppedCount <= nonEmptyCount {
		return nil
	}
	hint := fmt.Sprintf("set --na-values %q to drop those rows", mostFrequent)
	if !source.IsNumeric() {
		hint += `, or --na-values "" to keep it as a class`
	}
	return fmt.Errorf("%d of the %d targets in column %q are missing-value markers such as %q; %s",
		droppedCount, nonEmptyCount, d.targetName, mostFrequent, hint)
}
