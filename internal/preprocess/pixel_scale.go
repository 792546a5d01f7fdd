package preprocess

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/shapes"
)

// This file infers from training data whether arrays hold pixel values, and applies
// that decision to all later data.

// A pixelScale maps its first element to 0 and its second to 1. The zero value is the identity.
type pixelScale [2]float64

var identityScale, byteScale = pixelScale{}, pixelScale{0, 255}

func (s pixelScale) apply(x float64) float64 {
	if s == identityScale {
		return x
	}
	return (x - s[0]) / (s[1] - s[0])
}

// A valueRange summarizes stored values, before any pixelScale is applied.
type valueRange struct {
	low, high   float64
	hasFraction bool
}

var emptyRange = valueRange{low: math.Inf(1), high: math.Inf(-1)}

// extend includes the given rows of a.
func (r valueRange) extend(a *Array, rows []int) valueRange {
	width := a.ExampleSize()
	for _, row := range rows {
		if a.Uint8s == nil {
			for j := range width {
				x := a.At(row*width + j)
				r = valueRange{min(r.low, x), max(r.high, x), r.hasFraction || x != math.Trunc(x)}
			}
			continue
		}
		if r.low <= 0 && r.high >= 255 {
			break
		}
		pixels := a.Uint8s[row*width:][:width]
		r.low, r.high = min(r.low, float64(slices.Min(pixels))), max(r.high, float64(slices.Max(pixels)))
	}
	return r
}

func (a *Array) computeRange() valueRange { return emptyRange.extend(a, shapes.Iota(a.Len)) }

// isByteRange reports whether values are on the scale of 0 to 255. Fractional
// values, which resampling produces, must span at least a quarter of it.
func (r valueRange) isByteRange() bool {
	return r.low >= 0 && r.high <= 255 && (!r.hasFraction && r.high > 1 || r.high >= 64)
}

// isUnitRange reports whether values are on the scale of 0 to 1, allowing for resampling overshoot.
func (r valueRange) isUnitRange() bool { return r.low >= -0.25 && r.high <= 1.5 }

// getTrainingRange returns the zero range if p does not store one.
func (p *Preprocessor) getTrainingRange() valueRange {
	if p.Range == nil {
		return valueRange{}
	}
	return valueRange{low: p.Range[0], high: p.Range[1]}
}

// fitPixelScale fits p on the given rows of arrays from a file, and returns the inputs of all rows.
func (p *Preprocessor) fitPixelScale(a Array, rows []int) *Array {
	r := emptyRange.extend(&a, rows)
	p.Shape, p.ChannelsLast, p.Range = a.Shape, a.wasChannelsLast, &[2]float64{r.low, r.high}
	p.Pixels = r.isByteRange()
	p.FractionalPixels = p.Pixels && r.hasFraction
	p.ScaleIntegers = p.Pixels || r.isUnitRange() && r.hasFraction
	p.scaleArray(&a)
	a.hasUnscaledRange = !r.isUnitRange()
	if p.Pixels || r.isUnitRange() {
		p.Image = &ImageEncoding{Background: chooseBackground(&a, rows, 1)}
	}
	return &a
}

// NeedsStandardization reports whether the training arrays, after any pixel scale, span a
// range that is too narrow, too wide or too far from zero for a network's initialization.
func (p *Preprocessor) NeedsStandardization() bool {
	const minSpan, maxSpan, maxOffsetRatio = 0.05, 50, 3
	r := p.getTrainingRange()
	if p.Pixels {
		scale := p.getPixelScale(array.Float)
		r.low, r.high = scale.apply(r.low), scale.apply(r.high)
	}
	span := r.high - r.low
	return span > 0 && (span < minSpan || span > maxSpan || max(r.high, -r.low) > maxOffsetRatio*span)
}

// FitTensor records the scale of inputs that are used unscaled. It returns nil if
// they cannot be pixels, so that no later input needs scaling.
func FitTensor(a *Array) *Preprocessor {
	isImage, width := len(a.Shape) == 3, a.ExampleSize()
	isFlattenedImage := len(a.Shape) == 1 && (getSquareSide(width) > 0 || width%3 == 0 && getSquareSide(width/3) > 0)
	if !isImage && !isFlattenedImage && len(a.Shape) != 2 {
		return nil
	}
	rows := shapes.Iota(a.Len)
	r := emptyRange.extend(a, rows)
	p := &Preprocessor{Shape: a.Shape, Range: &[2]float64{r.low, r.high}}
	// Without a channel axis, inputs of only 0 and 1 are more likely one-hot features than pixels.
	p.ScaleIntegers = a.Kind == array.Float && r.isUnitRange() && (isImage || r.hasFraction)
	switch {
	case !isImage && !p.ScaleIntegers:
		return nil
	case isImage && r.isUnitRange():
		p.Image = &ImageEncoding{Background: chooseBackground(a, rows, 1)}
	case isImage && r.isByteRange():
		p.Image = &ImageEncoding{Background: chooseBackground(a, rows, 255), Unscaled: true}
	}
	return p
}

// TensorScale returns how a tensor is converted to the scale of the training inputs:
// an element x becomes (x − offset)/divisor. Floating-point tensors are never converted.
func (p *Preprocessor) TensorScale(a *Array) (offset, divisor float64) {
	scale := cmp.Or(p.getTensorScale(a), pixelScale{0, 1})
	return scale[0], scale[1] - scale[0]
}

func (p *Preprocessor) getTensorScale(a *Array) pixelScale {
	switch {
	case a.Kind == array.Uint8 && p.Pixels:
	case a.Kind == array.Float || !p.ScaleIntegers:
		return identityScale
	case !p.Pixels && len(p.Shape) != 3 && a.Kind != array.Uint8: // Without a channel axis, only the type suggests pixels.
		return identityScale
	case !p.Pixels && a.computeRange().isUnitRange(): // Masks and indicators already have the training scale.
		return identityScale
	}
	return p.getPixelScale(a.Kind)
}

// getPixelScale returns the scale of values that are known to be unscaled pixels.
func (p *Preprocessor) getPixelScale(kind array.Kind) pixelScale {
	if kind == array.Uint8 || p.Image == nil {
		return byteScale
	}
	return cmp.Or(p.Image.Range16, byteScale)
}

// scaleArray gives an array from a file the scale of the training inputs.
// It does not modify the elements of a's slices, which raw data may share.
func (p *Preprocessor) scaleArray(a *Array) {
	isPixels := p.Pixels
	if p.Range == nil { // Imported weights and version 1 models of tensors store no scale.
		isPixels = (p.Pixels || len(p.Shape) == 3) && a.computeRange().isByteRange()
	}
	switch {
	case isPixels:
		a.pixelScale = p.getPixelScale(a.Kind)
		a.Downcast()
	case p.Range != nil:
		a.pixelScale = p.getTensorScale(a)
	}
}

// checkNotNormalized rejects fractions from 0 to 1 for a model that was trained on integer pixel
// values. They are probably images that were already divided by 255, but may be very dark ones.
func (p *Preprocessor) checkNotNormalized(a *Array) error {
	const minTrainingMaximum = 16
	trained := p.getTrainingRange()
	if !p.Pixels || p.FractionalPixels || trained.high < minTrainingMaximum || a.Uint8s != nil {
		return nil
	}
	if r := a.computeRange(); r.hasFraction && r.isUnitRange() {
		return fmt.Errorf("got fractions from %.4g to %.4g, but the model was trained on integers from %g to %g; convert the inputs to that scale",
			r.low, r.high, trained.low, trained.high)
	}
	return nil
}

// Rescale converts inputs that previous, which may be nil, has produced to the pixel scale of p.
func (p *Preprocessor) Rescale(a Array, previous *Preprocessor) (_ *Array, err error) {
	switch {
	case a.images != nil && (p.Image == nil || previous.Image == nil || *p.Image != *previous.Image):
		return p.TransformImages(a.images)
	case a.images != nil:
	case a.isFromImages:
		a.pixelScale, err = p.getImageScale()
	case p.Pixels && (a.hasUnscaledRange || a.pixelScale != identityScale):
		a.pixelScale = p.getPixelScale(a.Kind)
	case a.pixelScale == identityScale || !p.getTrainingRange().isUnitRange():
		a.pixelScale = p.getTensorScale(&a)
	}
	return &a, err
}
