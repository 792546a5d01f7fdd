// Package dataset stores a set of examples and copies them into batches. Package
// datasets exports the part of it that users need; nn uses the rest.
package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/preprocess"
	"github.com/descent/descent/internal/shapes"
)

// A Set is an immutable list of examples. Subsets share its arrays.
type Set struct {
	inputs, targets preprocess.Array
	classes         []string
	// rows lists a subset's examples in the arrays. It is nil for all of them.
	rows         []int
	preprocessor *preprocess.Preprocessor
	// provider, if set, supplies the examples, and the arrays have no elements.
	provider *provider
	// checkTarget, if set, validates each target element that a batch takes from provider.
	checkTarget func(float64) error

	namedFields
	hasInvalidLabels bool
	sampleWeights    []float64 // by example, not by row; nil if every weight is 1
}

// New returns a set of unscaled inputs and targets. If hasClassLabels is set, the targets are class indices.
func New(inputs, targets array.Array, hasClassLabels bool) (*Set, error) {
	if inputs.Len != targets.Len {
		return nil, fmt.Errorf("got %d inputs but %d targets", inputs.Len, targets.Len)
	}
	if len(inputs.Shape) == 0 {
		inputs.Shape = []int{1}
	}
	if err := inputs.CheckFinite(); err != nil {
		return nil, fmt.Errorf("inputs: %w", err)
	}
	s, err := newTargetSet(targets, hasClassLabels)
	if err != nil {
		return nil, fmt.Errorf("targets: %w", err)
	}
	s.inputs.Array = inputs
	s.preprocessor = preprocess.FitTensor(&s.inputs)
	return s, nil
}

// newTargetSet is New without inputs.
func newTargetSet(targets array.Array, hasClassLabels bool) (*Set, error) {
	if hasClassLabels && targets.ExampleSize() == 1 {
		targets.Shape = nil
	} else if len(targets.Shape) == 0 {
		targets.Shape = []int{1}
	}
	if err := targets.CheckFinite(); err != nil {
		return nil, err
	}
	s := &Set{targets: preprocess.Array{Array: targets}}
	if hasClassLabels {
		return s, s.findClasses()
	}
	return s, nil
}

// findClasses names the classes from 0 to the largest label. A negative label is no class,
// and only a loss that ignores it accepts it.
func (s *Set) findClasses() error {
	labels, classCount := &s.targets, 1
	for i := range labels.Len * labels.ExampleSize() {
		label := labels.At(i)
		if math.Abs(label) >= preprocess.MaxClasses || label != math.Trunc(label) {
			return fmt.Errorf("expected integer labels from 0 to %d, got label %v in example %d", preprocess.MaxClasses-1, label, i/labels.ExampleSize())
		}
		classCount, s.hasInvalidLabels = max(classCount, int(label)+1), s.hasInvalidLabels || label < 0
	}
	s.classes = preprocess.MakeClassNames(classCount)
	return nil
}

// MayHaveInvalidLabels reports false if every label is the index of a class, without reading the labels.
func (s *Set) MayHaveInvalidLabels() bool { return s.hasInvalidLabels || s.provider != nil }

// FromTargets returns the rows of data that have a target. The set can be
// split, but has no inputs until [Set.WithInputs] adds them.
func FromTargets(p *preprocess.Preprocessor, data *preprocess.RawData) (*Set, error) {
	targets, rows, err := p.TransformTargets(data)
	if err != nil {
		return nil, err
	}
	return &Set{targets: *targets, classes: p.Target.Categories, rows: rows, hasInvalidLabels: p.Target.IgnoreIndex != nil}, nil
}

// FitPreprocessor completes p on the examples of s, a subset of [FromTargets] for the same data.
// It returns the inputs of all rows of data, and notes on its decisions.
func (s *Set) FitPreprocessor(p *preprocess.Preprocessor, data *preprocess.RawData, options preprocess.Options) (*preprocess.Array, []string, error) {
	return p.Fit(data, &s.targets, s.listRows(), options)
}

func (s *Set) listRows() []int {
	if s.rows == nil {
		return shapes.Iota(s.Len())
	}
	return s.rows
}

// DropTargetOutliers removes, in place, the examples whose targets are outliers from subsets
// of one [FromTargets] that are not yet shared. It returns those targets.
func DropTargetOutliers(p *preprocess.Preprocessor, inputs *preprocess.Array, subsets ...*Set) (dropped []float64) {
	var rows []int
	for _, s := range subsets {
		rows = append(rows, s.listRows()...)
	}
	isOutlier := p.FindTargetOutliers(inputs, &subsets[0].targets, rows)
	if isOutlier == nil {
		return nil
	}
	for _, s := range subsets {
		var inliers []int
		for _, row := range s.listRows() {
			if y := s.targets.At(row); isOutlier(y) {
				dropped = append(dropped, y)
			} else {
				inliers = append(inliers, row)
			}
		}
		if inliers != nil {
			s.rows = inliers
		}
	}
	return dropped
}

// WithInputs returns the set with inputs that p produced, and with the scales of p.
func (s *Set) WithInputs(p *preprocess.Preprocessor, inputs *preprocess.Array) *Set {
	result := *s
	result.inputs, result.preprocessor = *inputs, p
	result.inputs.FeatureScales, result.targets.FeatureScales = p.Scales(), p.Target.Scales
	result.inputs.SequenceScaling = p.GetSequenceScaling()
	if targetSize := s.targets.ExampleSize(); len(p.Target.Scales) == 1 && targetSize > 1 {
		result.targets.FeatureScales = slices.Repeat(p.Target.Scales, targetSize)
	}
	return &result
}

// Rescale returns the set with the scales of p instead of its own. The set must have
// the features of p. Inputs from tensors are converted as [GetTensorScale] describes.
func (s *Set) Rescale(p *preprocess.Preprocessor) (*Set, error) {
	if s.preprocessor == p {
		return s, nil
	}
	hasScalableTarget := s.classes == nil && (s.targets.ExampleSize() == 1 || len(s.targets.Shape) > 1 || p.Sequence != nil)
	if !p.AcceptsShape(s.inputs.Shape) || p.Target.Scales != nil && !hasScalableTarget ||
		s.preprocessor.HasTarget() && !p.HasSameFeatures(s.preprocessor) {
		return nil, errors.New("the data has other columns, categories or targets than the model's training data")
	}
	inputs, err := p.Rescale(s.inputs, s.preprocessor)
	if err != nil {
		return nil, err
	}
	return s.WithInputs(p, inputs), nil
}

// WithoutFeatureScales returns the set with its features and targets in their own units.
func (s *Set) WithoutFeatureScales() *Set {
	result := *s
	result.inputs.FeatureScales, result.inputs.SequenceScaling, result.targets.FeatureScales = nil, nil, nil
	return &result
}

// WithClasses returns the set with other class names, which it retains.
func (s *Set) WithClasses(names []string) *Set {
	result := *s
	result.classes = names
	return &result
}

// Select returns the examples at the given valid indices, in that order.
func (s *Set) Select(examples []int) *Set {
	subset := *s
	subset.rows, subset.sampleWeights = make([]int, len(examples)), s.selectSampleWeights(examples)
	for i, example := range examples {
		subset.rows[i] = s.getRow(example)
	}
	return &subset
}

func (s *Set) getRow(example int) int {
	if s.rows != nil {
		return s.rows[example]
	}
	return example
}

// Len returns the number of examples.
func (s *Set) Len() int {
	if s.rows != nil {
		return len(s.rows)
	}
	return s.targets.Len
}

// InputShape returns the shape of one input. The caller must not modify it.
func (s *Set) InputShape() []int { return s.inputs.Shape }

// TargetShape returns the shape of one target. The caller must not modify it.
func (s *Set) TargetShape() []int { return s.targets.Shape }

// Classes returns the class names, or nil. The caller must not modify them.
func (s *Set) Classes() []string { return s.classes }

// Label returns the class index of an example whose target is one class.
// It returns 0 if the set does not store its examples.
func (s *Set) Label(example int) int {
	if s.provider != nil {
		return 0
	}
	return int(s.targets.At(s.getRow(example)))
}

// Preprocessor returns the preprocessing that produced the set, or nil.
func (s *Set) Preprocessor() *preprocess.Preprocessor { return s.preprocessor }
