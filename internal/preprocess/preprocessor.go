// Package preprocess fits the preprocessing of tables, arrays and images on the training
// rows, and applies it to any later data. It does not depend on Gorgonia.
package preprocess

import (
	"fmt"
	"slices"

	"github.com/descent/descent/internal/format/table"
	"github.com/descent/descent/internal/shapes"
)

// A Preprocessor converts raw data to a model's inputs and targets. A model file
// stores it as JSON. It is immutable once it is fitted.
type Preprocessor struct {
	Shape []int `json:"shape"` // of one input
	// Pixels reports whether arrays and tables from files hold pixel values,
	// which are divided by 255, as uint8 tensors then are.
	Pixels bool `json:"pixels,omitempty"`
	// FractionalPixels reports whether some of those values were not integers in training.
	FractionalPixels bool `json:"fractional_pixels,omitempty"`
	// ScaleIntegers reports whether inputs of every integer type are such pixel values.
	ScaleIntegers bool `json:"scale_integers,omitempty"`
	// ChannelsLast reports whether the training arrays had the axes (height, width, channels).
	// Flattened rows in a file are read in that order.
	ChannelsLast bool `json:"channels_last,omitempty"`
	// Image is nil if the training inputs are not on a known pixel scale, and in version 1 models.
	Image *ImageEncoding `json:"image,omitempty"`
	// Sequence is set if the inputs are tokens or sequences.
	Sequence *SequenceEncoding `json:"sequence,omitempty"`
	// Range is the minimum and the maximum of the training arrays, before any scaling.
	Range   *[2]float64 `json:"range,omitempty"`
	Columns []Column    `json:"columns,omitempty"`
	Target  Column      `json:"target,omitzero"`
	// RobustScaling records the option that the preprocessor was fitted with.
	RobustScaling bool `json:"robust_scaling,omitempty"`
	// Header and Width describe the training table, for matching columns by position.
	Header bool `json:"header"`
	Width  int  `json:"width"`
}

// HasTarget reports whether p describes a target column. It is false if p is nil, or
// was fitted on tensors, whose targets need no preprocessing.
func (p *Preprocessor) HasTarget() bool { return p != nil && p.Target.Kind != "" }

// WithoutTarget returns the preprocessing of the inputs alone, for a model whose head
// has been replaced. It keeps the index of the target column. p may be nil.
func (p *Preprocessor) WithoutTarget() *Preprocessor {
	if !p.HasTarget() {
		return p
	}
	inputs := *p
	inputs.Target = Column{Index: p.Target.Index}
	return &inputs
}

// Scales returns the scale of each feature, or nil if the inputs are not table columns.
func (p *Preprocessor) Scales() (scales []Scale) {
	for _, c := range p.Columns {
		scales = append(scales, c.Scales...)
	}
	return scales
}

// IsTabular reports whether the inputs are table columns, rather than arrays or images.
func (p *Preprocessor) IsTabular() bool {
	return slices.ContainsFunc(p.Columns, func(c Column) bool { return len(c.Scales) > 0 })
}

// readsCellsAsPixels reports whether a table's cells are pixel values.
func (p *Preprocessor) readsCellsAsPixels() bool {
	return p.Pixels || len(p.Columns) > 0 && p.Columns[0].Kind == Pixel
}

// Validate returns an error if the fields are inconsistent, as those from a corrupt file can be.
func (p *Preprocessor) Validate() error {
	if err := shapes.Check(p.Shape); err != nil {
		return err
	}
	if !p.getImageEncoding().isValid() {
		return fmt.Errorf("invalid image encoding %+v", *p.Image)
	}
	if p.Sequence != nil && (p.Columns != nil || !p.Sequence.isValid(p.Shape)) {
		return fmt.Errorf("the sequence encoding does not match the input shape %s", shapes.Format(p.Shape))
	}
	if !p.HasTarget() && p.Columns == nil {
		return nil
	}
	featureCount := 0
	for _, c := range p.Columns {
		if !p.isValidInput(&c) {
			return fmt.Errorf("the preparation of column %q is corrupt", c.Name)
		}
		featureCount += c.countFeatures()
	}
	if p.HasTarget() && !p.isValidTarget() {
		return fmt.Errorf("the preparation of target column %q is corrupt", p.Target.Name)
	}
	if p.Columns != nil && featureCount != shapes.Size(p.Shape) {
		return fmt.Errorf("the columns encode %d features, but the input shape is %s", featureCount, shapes.Format(p.Shape))
	}
	return nil
}

func (p *Preprocessor) isValidInput(c *Column) bool {
	scaleCount := c.countFeatures()
	if c.Kind == Pixel {
		scaleCount = 0
	}
	return slices.Contains([]Kind{Numeric, Categorical, Date, Pixel}, c.Kind) && c.isValid(scaleCount, p.Width) &&
		(c.Kind == Pixel) == p.readsCellsAsPixels() && c.Index != p.Target.Index
}

func (p *Preprocessor) isValidTarget() bool {
	c := &p.Target
	return c.Kind == Numeric && c.isValid(c.countFeatures(), p.Width) || c.Kind == Categorical && c.isValid(0, p.Width)
}

func (p *Preprocessor) listColumnNames() []string {
	names := make([]string, len(p.Columns))
	for i, c := range p.Columns {
		names[i] = c.Name
	}
	return names
}

// HasSameFeatures reports whether p and other encode the same columns in the same way, up to their scales.
func (p *Preprocessor) HasSameFeatures(other *Preprocessor) bool {
	if !p.IsTabular() && !other.IsTabular() {
		return true
	}
	return slices.EqualFunc(p.Columns, other.Columns, func(a, b Column) bool {
		return table.NameKey(a.Name) == table.NameKey(b.Name) && a.Kind == b.Kind &&
			a.countFeatures() == b.countFeatures() && slices.Equal(a.Categories, b.Categories)
	})
}

func (p *Preprocessor) describeInputs() string {
	if p.IsTabular() {
		return "the columns " + FormatList(p.listColumnNames())
	}
	return "inputs of shape " + shapes.Format(p.Shape)
}
