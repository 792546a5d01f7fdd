package preprocess

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/descent/descent/internal/format/table"
)

const (
	// MaxClasses is the maximum number of classes.
	MaxClasses = 1 << 20
	// maxInferredClasses is the maximum number of unique integers that are inferred to be classes.
	maxInferredClasses = 1000
)

// FitTarget infers the task from d, and lists the classes of all its rows. Class indices
// are also collected from otherSplits. [Preprocessor.Fit] completes the result.
func FitTarget(d *RawData, options Options, otherSplits ...*RawData) (*Preprocessor, error) {
	convention := d.targets.Convention()
	p := &Preprocessor{Header: true, Width: 1, Columns: d.pixelColumns, Sequence: d.sequence, Target: Column{
		Name: d.targetName, NAValues: options.NAValues, Verbatim: true, CaseSensitive: options.CaseSensitive,
		Decimal: convention.Decimal, Dates: convention.Dates, IgnoreIndex: options.IgnoreIndex,
	}}
	if d.table != nil {
		p.Header, p.Width, p.Target.Index = d.table.HasHeader, len(d.table.Columns), d.targetIndex
		if d.targetIndex == separateTargets { // They count as a last column.
			p.Target.Index, p.Width = p.Width, p.Width+1
		}
	}
	task := options.Task
	if d.hasClassIndices || options.IgnoreIndex != nil {
		task = cmp.Or(task, Classification)
	}
	var err error
	p.Target.Kind, err = p.inferTargetKind(d, cmp.Or(task, d.defaultTask))
	switch {
	case err != nil, p.Target.Kind == Numeric:
	case d.hasClassIndices:
		p.Target.Categories, err = p.Target.listClassIndices(append([]*RawData{d}, otherSplits...))
	default:
		err = p.Target.fitClasses(d, task)
	}
	return p, err
}

func (p *Preprocessor) inferTargetKind(d *RawData, task string) (Kind, error) {
	if task == Classification || task == "" && !d.targets.isMostlyNumbers() {
		return Categorical, nil
	}
	numbers, err := d.targets.readNumbers(p.Target.getNAValues(d.targets))
	if err != nil {
		return "", fmt.Errorf("%w; correct it, or set --task classification", err)
	}
	if task == Regression {
		return Numeric, nil
	}
	unique := collectUniqueValues(numbers)
	switch {
	case p.areClassValues(unique, d):
		return Categorical, nil
	case uniqueValues(unique).isConstant():
		return "", fmt.Errorf("target %q is constant up to rounding", d.targetName)
	}
	return Numeric, nil
}

// collectUniqueValues returns the sorted unique values other than NaN, or more than maxInferredClasses of them.
func collectUniqueValues(numbers []float64) []float64 {
	seen := map[float64]bool{}
	for i := 0; i < len(numbers) && len(seen) <= maxInferredClasses; i++ {
		if !math.IsNaN(numbers[i]) {
			seen[numbers[i]] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// areClassValues reports whether a target's sorted unique values are few integers, or two numbers of any kind.
func (p *Preprocessor) areClassValues(unique []float64, d *RawData) bool {
	count := len(unique)
	if slices.ContainsFunc(unique, func(x float64) bool { return x != math.Trunc(x) }) {
		return count == 1 || count == 2 && !uniqueValues(unique).isConstant()
	}
	if count <= 2 {
		return true
	}
	name := table.NameKey(d.targetName)
	isClassIndex := (d.hasIntegerLabels || p.Header && (name == "label" || name == "class")) &&
		(unique[0] == 0 || unique[0] == 1) && unique[count-1]-unique[0] == float64(count-1)
	limit := maxLowCardinality
	if !d.IsTabular() || isClassIndex { // These often have many classes.
		limit = min(maxInferredClasses, max(limit, d.Len()/20))
	}
	return count <= min(limit, d.Len()/2)
}

func (c *Column) fitClasses(d *RawData, task string) error {
	labels, _, err := c.readCategoryLabels(d.targets)
	if err != nil {
		return err
	}
	classes, _ := c.mergeLabels(labels)
	c.Categories = sortLabels(classes)
	c.removeIgnoredClass()
	if err := c.checkDroppedTargets(d); err != nil {
		return err
	}
	switch count := len(c.Categories); {
	case count < 2:
		err = fmt.Errorf("expected at least 2 classes in target %q, got %d", c.Name, count)
		if merged := c.describeMergedSpellings(d.targets); merged != nil {
			err = fmt.Errorf("%w after merging %s; set --case-sensitive if their case matters", err, FormatList(merged))
		}
	case task == "" && d.IsTabular() && count > maxLowCardinality && count > d.Len()/2:
		err = fmt.Errorf("target %q has %d unique strings in %d rows, such as %.40q; set --task classification if they are classes",
			c.Name, count, d.Len(), labels[0].Text)
	}
	return err
}

// listClassIndices returns the names of the classes from 0 to the largest label in any split.
func (c *Column) listClassIndices(splits []*RawData) ([]string, error) {
	classCount := 2
	for _, d := range splits {
		labels, _, err := d.targets.Labels()
		if err != nil {
			return nil, err
		}
		for _, label := range labels {
			if c.isIgnoredLabel(label.Normalized) {
				continue
			}
			index, err := strconv.Atoi(label.Normalized)
			if err != nil || index < 0 || index >= MaxClasses {
				return nil, fmt.Errorf("expected integer labels from 0 to %d, got label %s", MaxClasses-1, label.Text)
			}
			classCount = max(classCount, index+1)
		}
	}
	return MakeClassNames(classCount), nil
}

// MakeClassNames returns "0", "1" and so on.
func MakeClassNames(classCount int) []string {
	names := make([]string, classCount)
	for class := range names {
		names[class] = strconv.Itoa(class)
	}
	return names
}
