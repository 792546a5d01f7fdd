package preprocess

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/shapes"
)

// A SequenceEncoding describes inputs of any length: tokens of shape (length), which
// are never scaled, or features of shape (length, features).
type SequenceEncoding struct {
	IsTokens bool `json:"tokens,omitempty"`
	// Padding, if set, marks the positions whose features all equal it. They are not scaled.
	Padding *float64 `json:"padding,omitempty"`
	// Scales standardize each feature. They are nil for tokens.
	Scales []Scale `json:"scales,omitempty"`
	// HasArrayTargets is set if each example has an array of targets, rather than one.
	HasArrayTargets bool `json:"array_targets,omitempty"`
}

// conformArray checks that a holds sequences of e's type, and adds the axis of a single feature.
func (e *SequenceEncoding) conformArray(a *array.Array) error {
	switch rank := len(a.Shape); {
	case e.IsTokens && rank != 1:
		return fmt.Errorf("expected tokens of shape (examples, length), got examples of shape %s", shapes.Format(a.Shape))
	case rank != 1 && rank != 2:
		return fmt.Errorf("expected sequences of shape (examples, length, features), got examples of shape %s", shapes.Format(a.Shape))
	case !e.IsTokens && rank == 1:
		a.Shape = []int{a.Shape[0], 1}
	}
	for i := 0; e.IsTokens && i < a.Len*a.Shape[0]; i++ {
		if token := a.At(i); token < 0 || token != math.Trunc(token) {
			return fmt.Errorf("expected tokens that are integers from 0, got %v in example %d", token, i/a.Shape[0])
		}
	}
	return a.CheckFinite()
}

// isPadding reports whether the position that starts at offset is padding. It compares
// in float32, as a float32 model does.
func (e *SequenceEncoding) isPadding(a *array.Array, offset, featureCount int) bool {
	for i := 0; e.Padding != nil && i < featureCount; i++ {
		if float32(a.At(offset+i)) != float32(*e.Padding) {
			return false
		}
	}
	return e.Padding != nil
}

// ScalePositions writes the scaled elements of a, from offset on, to dst, which holds whole
// positions and may be those elements. e must have Scales.
func ScalePositions[T kernel.Float](dst []T, e *SequenceEncoding, a *array.Array, offset int) {
	featureCount := len(e.Scales)
	for start := 0; start < len(dst); start += featureCount {
		features, isPadding := dst[start:][:featureCount], e.isPadding(a, offset+start, featureCount)
		resemblesPadding := e.Padding != nil && !isPadding
		for i, scale := range e.Scales {
			if isPadding {
				features[i] = T(*e.Padding)
				continue
			}
			features[i] = T(scale.Apply(a.At(offset + start + i)))
			resemblesPadding = resemblesPadding && float32(features[i]) == float32(*e.Padding)
		}
		if resemblesPadding { // Scaling must not turn a valid position into padding.
			features[0] = T(*e.Padding + max(1, math.Abs(*e.Padding))*0x1p-20)
		}
	}
}

// fitSequences fits the scales of features and targets on the valid positions of the given rows.
func (p *Preprocessor) fitSequences(a Array, targets *Array, rows []int) (*Array, error) {
	e, length, featureCount := *p.Sequence, a.Shape[0], shapes.Size(a.Shape[1:])
	var positions []int
	for _, row := range rows {
		for position := row * length; position < (row+1)*length; position++ {
			if !e.isPadding(&a.Array, position*featureCount, featureCount) {
				positions = append(positions, position)
			}
		}
	}
	if positions == nil {
		return nil, fmt.Errorf("every position of the training sequences equals the padding value %v", *e.Padding)
	}
	if p.Target.Kind == Numeric {
		targetRows, width := rows, targets.ExampleSize()
		if e.HasArrayTargets && targets.Shape[0] == length {
			targetRows, width = positions, width/length
		}
		p.Target.Scales = []Scale{fitSharedTargetScale(targets, targetRows, width)}
	}
	if !e.IsTokens {
		values, err := a.AsFloat64s()
		if err != nil {
			return nil, err
		}
		e.Scales = fitStandardScales(&Array{Array: array.Array{Shape: []int{featureCount}, Float64s: values}}, positions)
		if i := slices.IndexFunc(e.Scales, func(s Scale) bool { return !numeric.IsFinite(s.StdDev) }); i >= 0 {
			return nil, fmt.Errorf("the values of feature %d are too large to standardize", i)
		}
	}
	p.Shape, p.Sequence = a.Shape, &e
	return &a, nil
}

// describeSequences returns a note on how the inputs are read.
func (p *Preprocessor) describeSequences() string {
	note := fmt.Sprintf("The inputs are sequences of %d tokens", p.Shape[0])
	if !p.Sequence.IsTokens {
		note = fmt.Sprintf("The inputs are sequences of shape %s, whose features are standardized", shapes.Format(p.Shape))
	}
	if p.Sequence.Padding == nil {
		return note + ". No value is treated as padding."
	}
	return fmt.Sprintf("%s. The padding value is %v.", note, *p.Sequence.Padding)
}

func (e *SequenceEncoding) isValid(shape []int) bool {
	if e.IsTokens {
		return len(shape) == 1 && e.Scales == nil
	}
	return len(shape) == 2 && len(e.Scales) == shape[1] && !slices.ContainsFunc(e.Scales, func(s Scale) bool { return !s.isValid() })
}

// GetSequenceScaling returns the encoding of sequences whose features are scaled, or nil. p may be nil.
func (p *Preprocessor) GetSequenceScaling() *SequenceEncoding {
	if p == nil || p.Sequence == nil || p.Sequence.IsTokens {
		return nil
	}
	return p.Sequence
}

// GetSequenceEncoding returns the unfitted encoding of sequence data, or nil.
func (d *RawData) GetSequenceEncoding() *SequenceEncoding { return d.sequence }

// FromSequences returns raw data of sequences x with targets y, which index texts if that is
// not nil. If infersTargets is set, e.HasArrayTargets is inferred from y.
func FromSequences(x, y array.Array, texts []string, e SequenceEncoding, infersTargets bool) (*RawData, error) {
	if err := e.conformArray(&x); err != nil {
		return nil, err
	}
	if x.Len != y.Len {
		return nil, fmt.Errorf("got %d inputs but %d targets", x.Len, y.Len)
	}
	isPerPosition := slices.Equal(y.Shape, x.Shape[:1])
	labels, err := NewLabelArray(y, texts)
	if infersTargets { // Rows that fail to decode are not one-hot.
		e.HasArrayTargets = y.ExampleSize() > 1 && (err != nil || isPerPosition || len(y.Shape) > 1 || texts != nil)
	}
	var d *RawData
	switch {
	case e.HasArrayTargets:
		d, err = newArrayTargets(y, texts, isPerPosition)
	case err == nil:
		d = newSeparateTargets(labels)
	}
	if err != nil {
		return nil, err
	}
	d.arrays, d.sequence = &Array{Array: x}, &e
	return d, nil
}

// conformSequences is conformArray for a preprocessor of sequences.
func (p *Preprocessor) conformSequences(a *Array) error {
	originalShape := a.Shape
	if len(a.Shape) == 1 && a.Shape[0] == shapes.Size(p.Shape) {
		a.Shape = p.Shape
	}
	err := p.Sequence.conformArray(&a.Array)
	if !p.AcceptsShape(a.Shape) {
		return cmp.Or(err, fmt.Errorf("the model takes %s, of any length, but got arrays of shape %s", p.describeInputs(), shapes.Format(originalShape)))
	}
	return err
}
