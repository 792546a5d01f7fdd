package nn

import (
	"cmp"
	"fmt"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/spec"
)

// Conv2D is a convolution over an image of shape (channels, height, width). Its "weight"
// has shape (kernel height, kernel width, input channels/groups, output channels), and
// PyTorch's layout in model files.
type Conv2D struct {
	Channels, Kernel int
	Pad              int
	Stride           int // Zero means 1.
	Dilation         int // Zero means 1.
	// Groups divides the input and output channels into equal parts, and connects only the
	// corresponding parts. Zero means 1. A depthwise convolution has one group per channel.
	Groups int
	NoBias bool
	// These are (height, width) pairs. Each nonzero element overrides the setting above for its axis.
	KernelHW, PadHW, StrideHW, DilationHW [2]int
}

// Conv returns a convolution with no padding and a stride of 1.
func Conv(channels, kernel int) Conv2D { return Conv2D{Channels: channels, Kernel: kernel} }

// Forward implements [Layer].
func (c Conv2D) Forward(s *Scope, x graph.Node) graph.Node {
	kernel, window := c.resolveWindow()
	if !c.checkImages(s, "conv", x) {
		return x
	}
	weight, bias := c.declareParams(s, []int{kernel[0], kernel[1], x.Shape()[1] / window.Groups, c.Channels}, convFileAxes)
	return addChannelBias(x.Conv2D(weight, window), bias)
}

func (c Conv2D) formatSpec() string { return "conv(" + c.formatArguments() + ")" }

// ConvTranspose2D is a transposed convolution, which enlarges an image by its stride. Its
// "weight" has shape (kernel height, kernel width, output channels/groups, input channels),
// and the layout of PyTorch's ConvTranspose2d in model files.
type ConvTranspose2D struct {
	Conv2D
	// OutputPad adds rows at the bottom and columns at the right, as (height, width).
	// It must be less than the stride or the dilation.
	OutputPad [2]int
}

// Forward implements [Layer].
func (c ConvTranspose2D) Forward(s *Scope, x graph.Node) graph.Node {
	kernel, window := c.resolveWindow()
	if !c.checkImages(s, "convtranspose", x) {
		return x
	}
	weight, bias := c.declareParams(s, []int{kernel[0], kernel[1], c.Channels / window.Groups, x.Shape()[1]}, convFileAxes)
	return addChannelBias(x.ConvTranspose2D(weight, window, c.OutputPad), bias)
}

func (c ConvTranspose2D) formatSpec() string {
	return "convtranspose(" + c.formatArguments() + formatPairOption("output_padding", c.OutputPad, 0) + ")"
}

// Conv1D is a convolution along a sequence of shape (length, features), and returns one of
// shape (length, channels). Its settings are those of [Conv2D]. Its "weight" has shape
// (kernel, features/groups, channels), and the layout of PyTorch's Conv1d in model files.
//
// It reads masked positions as zeros, and masks the outputs that depend on more of them than Pad allows.
type Conv1D struct {
	Channels, Kernel              int
	Pad, Stride, Dilation, Groups int
	NoBias                        bool
}

// toConv2D returns the convolution with c's settings on both axes.
func (c Conv1D) toConv2D() Conv2D {
	return Conv2D{Channels: c.Channels, Kernel: c.Kernel, Pad: c.Pad, Stride: c.Stride, Dilation: c.Dilation, Groups: c.Groups, NoBias: c.NoBias}
}

// Forward implements [Layer].
func (c Conv1D) Forward(s *Scope, x graph.Node) graph.Node {
	conv, groups := c.toConv2D(), cmp.Or(c.Groups, 1)
	window := sequenceWindow{size: c.Kernel, pad: c.Pad, stride: cmp.Or(c.Stride, 1), dilation: cmp.Or(c.Dilation, 1)}
	if !window.checkInput(s, "conv1d", x) || !conv.checkChannels(s, "conv1d", x.Shape()[2]) {
		return x
	}
	weight, bias := conv.declareParams(s, []int{c.Kernel, x.Shape()[2] / groups, c.Channels}, []int{2, 1, 0})
	y := convertSequenceToImage(s.fillPadding(x, 0)).Conv2D(weight.Unsqueeze(3), window.toImageWindow(groups))
	return window.propagateMask(s, x, convertImageToSequence(addChannelBias(y, bias)))
}

func (c Conv1D) formatSpec() string { return "conv1d(" + c.toConv2D().formatArguments() + ")" }

// convFileAxes transposes the weight of a two-dimensional convolution into PyTorch's layout.
var convFileAxes = []int{3, 2, 0, 1}

// resolveWindow returns the settings of each axis, with the defaults filled in.
func (c Conv2D) resolveWindow() (kernel [2]int, w graph.Window) {
	for axis := range 2 {
		kernel[axis] = cmp.Or(c.KernelHW[axis], c.Kernel)
		w.Pad[axis] = cmp.Or(c.PadHW[axis], c.Pad)
		w.Stride[axis] = cmp.Or(c.StrideHW[axis], c.Stride, 1)
		w.Dilation[axis] = cmp.Or(c.DilationHW[axis], c.Dilation, 1)
	}
	w.Groups = cmp.Or(c.Groups, 1)
	return kernel, w
}

// checkImages reports whether c can be applied to the images x, or records the error.
func (c Conv2D) checkImages(s *Scope, name string, x graph.Node) bool {
	if len(x.Shape()) != 4 {
		s.Errorf("%s needs images, of shape (channels, height, width), not %v", name, x.Shape()[1:])
		return false
	}
	return c.checkChannels(s, name, x.Shape()[1])
}

// checkChannels reports whether c has a valid weight for inputChannels, or records the error.
func (c Conv2D) checkChannels(s *Scope, name string, inputChannels int) bool {
	switch kernel, w := c.resolveWindow(); {
	case min(c.Channels, kernel[0], kernel[1]) < 1:
		s.Errorf("%s needs channels and kernel of at least 1, not %d and %s", name, c.Channels, spec.FormatPair(kernel))
	case w.Groups < 1 || inputChannels%w.Groups != 0 || c.Channels%w.Groups != 0:
		s.Errorf("%s needs groups that divide its %d input channels and %d output channels, not %d", name, inputChannels, c.Channels, w.Groups)
	default:
		return true
	}
	return false
}

// declareParams returns the weight in PyTorch's layout, and the bias or the zero Node.
func (c Conv2D) declareParams(s *Scope, weightShape, fileAxes []int) (weight, bias graph.Node) {
	weight = s.declareLinearWeight(weightShape, fileAxes)
	if !c.NoBias {
		bias = s.Param("bias", s.net.model.config.BiasInit.withDefault(newFanInUniform(weightShape)), c.Channels)
	}
	return weight.Transpose(fileAxes...), bias
}

func addChannelBias(images, bias graph.Node) graph.Node {
	if bias == (graph.Node{}) {
		return images
	}
	return images.Add(bias.Reshape(-1, 1, 1))
}

// listConvFactories returns the rows of listLayerFactories for convolutions.
func listConvFactories() []spec.Factory[Layer] {
	const parameters = "channels,kernel,pad=0,stride=1,dilation=1,groups=1,bias=true"
	return []spec.Factory[Layer]{
		{Usage: "conv(" + parameters + ")", Build: func(a *spec.Arguments) Layer { return parseConv2D(a) }},
		{Usage: "convtranspose(" + parameters + ",output_padding=0)", Build: func(a *spec.Arguments) Layer {
			return ConvTranspose2D{parseConv2D(a), a.IntPair("output_padding", 0)}
		}},
		{Usage: "conv1d(" + parameters + ")", Build: func(a *spec.Arguments) Layer {
			return Conv1D{a.Int("channels", 1), a.Int("kernel", 1), a.Int("pad", 0), a.Int("stride", 1), a.Int("dilation", 1), a.Int("groups", 1), !a.Bool("bias")}
		}},
	}
}

func parseConv2D(a *spec.Arguments) Conv2D {
	parsePair := func(name string, minimum int) (square int, pair [2]int) {
		pair = a.IntPair(name, minimum)
		if pair[0] == pair[1] {
			return pair[0], [2]int{}
		}
		return 0, pair
	}
	c := Conv2D{Channels: a.Int("channels", 1)}
	c.Kernel, c.KernelHW = parsePair("kernel", 1)
	c.Pad, c.PadHW = parsePair("pad", 0)
	c.Stride, c.StrideHW = parsePair("stride", 1)
	c.Dilation, c.DilationHW = parsePair("dilation", 1)
	c.Groups, c.NoBias = a.Int("groups", 1), !a.Bool("bias")
	return c
}

func (c Conv2D) formatArguments() string {
	kernel, w := c.resolveWindow()
	text := fmt.Sprintf("%d,%s%s%s%s%s", c.Channels, spec.FormatPair(kernel), formatPairOption("pad", w.Pad, 0),
		formatPairOption("stride", w.Stride, 1), formatPairOption("dilation", w.Dilation, 1), formatOption("groups", w.Groups, 1))
	if c.NoBias {
		text += ",bias=false"
	}
	return text
}

// formatPairOption returns ",name=pair" for a spec, or "" if both elements are the default.
func formatPairOption(name string, pair [2]int, defaultValue int) string {
	if pair == [2]int{defaultValue, defaultValue} {
		return ""
	}
	return "," + name + "=" + spec.FormatPair(pair)
}

func newSquareWindow(stride, pad int) graph.Window {
	return graph.Window{Stride: [2]int{stride, stride}, Pad: [2]int{pad, pad}}
}
