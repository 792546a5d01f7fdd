package nn

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/spec"
)

// Pool1D takes the maximum or the average over a window, in each feature of a sequence of
// shape (length, features). It treats masked positions as it treats its own padding: the
// maximum ignores them, and the average counts them as zeros.
type Pool1D struct {
	Size    int
	Stride  int // Zero means Size.
	Pad     int
	Average bool
}

// MaxPool1D returns max pooling of sequences with non-overlapping windows.
func MaxPool1D(size int) Pool1D { return Pool1D{Size: size} }

// AvgPool1D returns average pooling of sequences with non-overlapping windows.
func AvgPool1D(size int) Pool1D { return Pool1D{Size: size, Average: true} }

// Forward implements [Layer].
func (p Pool1D) Forward(s *Scope, x graph.Node) graph.Node {
	window := sequenceWindow{size: p.Size, pad: p.Pad, stride: cmp.Or(p.Stride, p.Size), dilation: 1}
	if !window.checkInput(s, p.formatSpec(), x) {
		return x
	}
	if p.Average {
		features := x.Shape()[2]
		filter := x.Graph().Scalar(1/float64(p.Size)).BroadcastTo(features, 1, p.Size, 1)
		y := convertSequenceToImage(s.fillPadding(x, 0)).Conv2D(filter, window.toImageWindow(features))
		return s.traceProbabilities(x, window.propagateMask(s, x, convertImageToSequence(y)), false)
	}
	y := convertSequenceToImage(s.fillPadding(x, math.Inf(-1))).MaxPool2D([2]int{p.Size, 1}, window.toImageWindow(1))
	// The maximum of a window of masked positions is −∞, and padding must be finite.
	y = s.fillPadding(window.propagateMask(s, x, convertImageToSequence(y)), 0)
	return s.traceProbabilities(x, y, false)
}

func (p Pool1D) formatSpec() string { return strings.Replace(Pool2D(p).formatSpec(), "(", "1d(", 1) }

// Upsample returns nearest-neighbor upsampling. It repeats each pixel of an image factor
// times along both axes, or each position of a sequence, with its mask, factor times.
func Upsample(factor int) Layer {
	return newBuiltinLayer(fmt.Sprintf("upsample(%d)", factor), func(s *Scope, x graph.Node) graph.Node {
		var y graph.Node
		switch rank := len(x.Shape()); {
		case factor < 1:
			return s.Errorf("upsample needs a factor of at least 1, not %d", factor)
		case rank == 3:
			y = convertImageToSequence(repeatPixels(convertSequenceToImage(x), [2]int{factor, 1}))
		case rank == 4:
			y = repeatPixels(x, [2]int{factor, factor})
		default:
			return s.Errorf("upsample needs images or sequences, not %v", x.Shape()[1:])
		}
		if mask, ok := s.Mask(x); ok && len(x.Shape()) == 3 {
			shape := mask.Shape()
			y = s.SetMask(y, mask.Unsqueeze(2).BroadcastTo(shape[0], shape[1], factor).Reshape(shape[0], -1))
		}
		return s.traceProbabilities(x, y, false)
	})
}

// repeatPixels is a depthwise transposed convolution with a filter of ones.
func repeatPixels(images graph.Node, factors [2]int) graph.Node {
	channels := images.Shape()[1]
	ones := images.Graph().Scalar(1).BroadcastTo(channels, 1, factors[0], factors[1])
	return images.ConvTranspose2D(ones, graph.Window{Stride: factors, Groups: channels}, [2]int{})
}

// listResamplingFactories returns the rows of listLayerFactories for pooling and upsampling.
func listResamplingFactories() []spec.Factory[Layer] {
	const parameters = "(size,stride=size,pad=0)"
	parsePool := func(a *spec.Arguments, isAverage bool) Pool2D {
		return Pool2D{a.Int("size", 1), a.Int("stride", 1), a.Int("pad", 0), isAverage}
	}
	return []spec.Factory[Layer]{
		{Usage: "maxpool" + parameters, Build: func(a *spec.Arguments) Layer { return parsePool(a, false) }},
		{Usage: "avgpool" + parameters, Build: func(a *spec.Arguments) Layer { return parsePool(a, true) }},
		{Usage: "maxpool1d" + parameters, Build: func(a *spec.Arguments) Layer { return Pool1D(parsePool(a, false)) }},
		{Usage: "avgpool1d" + parameters, Build: func(a *spec.Arguments) Layer { return Pool1D(parsePool(a, true)) }},
		{Usage: "upsample(factor)", Build: func(a *spec.Arguments) Layer { return Upsample(a.Int("factor", 1)) }},
	}
}
