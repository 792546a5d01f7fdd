package preprocess

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/shapes"
)

// getSquareSide returns the side of a square image with pixelCount pixels, or zero.
// Below 16×16, a square number is more likely the width of a table.
func getSquareSide(pixelCount int) int {
	if side := int(math.Sqrt(float64(pixelCount))); side >= 16 && side*side == pixelCount {
		return side
	}
	return 0
}

// IsFeatureMatrix reports whether the examples of x are table rows, rather than images or other arrays.
func IsFeatureMatrix(x array.Array) bool {
	return len(x.Shape) < 2 && (getSquareSide(x.ExampleSize()) == 0 || !x.CanDowncast())
}

// isChannelsLast reports whether shape is taken as (height, width, channels).
func isChannelsLast(shape []int) bool {
	const maxChannels = 4
	return len(shape) == 3 && shape[2] <= maxChannels && shape[0] > maxChannels
}

// getImageSize returns the height and the width of an example of the given shape, or nil if it is not an image.
func getImageSize(shape []int) []int {
	switch {
	case len(shape) == 1 && getSquareSide(shape[0]) > 0:
		return []int{getSquareSide(shape[0]), getSquareSide(shape[0])}
	case len(shape) == 2 || isChannelsLast(shape):
		return shape[:2]
	case len(shape) == 3:
		return shape[1:]
	}
	return nil
}

// inferImageLayout gives images the shape (channels, height, width).
func (a *Array) inferImageLayout() {
	switch size := getImageSize(a.Shape); {
	case isChannelsLast(a.Shape):
		a.moveChannelsFirst()
	case size != nil && len(a.Shape) < 3:
		a.Shape = []int{1, size[0], size[1]}
	}
}

func (a *Array) moveChannelsFirst() {
	a.Transpose([]int{0, 3, 1, 2})
	a.wasChannelsLast = true
}

// conformArray gives an array from a file the layout and the scale of the training inputs.
func (p *Preprocessor) conformArray(a *Array) error {
	if p.Sequence != nil {
		return p.conformSequences(a)
	}
	squeezeShape := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(length int) bool { return length == 1 })
	}
	matchesShape := func() bool { return slices.Equal(squeezeShape(a.Shape), squeezeShape(p.Shape)) }
	isFlattened := a.ExampleSize() == shapes.Size(p.Shape) && (len(a.Shape) <= 1 || len(p.Shape) == 1 && !a.wasChannelsLast)
	originalShape := a.Shape
	switch {
	case len(p.Shape) != 3:
	case isFlattened && p.ChannelsLast:
		a.Shape = []int{p.Shape[1], p.Shape[2], p.Shape[0]}
		a.moveChannelsFirst()
	case len(a.Shape) == 3 && !matchesShape():
		a.inferImageLayout()
	}
	if p.IsTabular() || !isFlattened && !matchesShape() {
		return fmt.Errorf("the model takes %s, but got arrays of shape %s", p.describeInputs(), shapes.Format(originalShape))
	}
	a.Shape = p.Shape
	p.scaleArray(a)
	return cmp.Or(a.CheckFinite(), p.checkNotNormalized(a))
}
