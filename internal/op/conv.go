package op

import (
	"fmt"
	"slices"
)

// Images have the layout (batch, height, width, channels), in which the channels
// fill vector lanes. Filters have the layout (height, width, inputs per group, outputs).

// A Window is the geometry of a convolution or a pool. Each pair is (height, width).
type Window struct{ Image, Size, Stride, Pad [2]int }

// OutputLength returns the number of window positions along an axis.
func (w Window) OutputLength(axis int) int {
	return (w.Image[axis]+2*w.Pad[axis]-w.Size[axis])/w.Stride[axis] + 1
}

// Check rejects a window whose attributes are out of range or that exceeds the padded image.
func (w Window) Check() error {
	const limit = 1 << 24
	for axis := range 2 {
		if w.Size[axis] < 1 || w.Stride[axis] < 1 || w.Pad[axis] < 0 || max(w.Stride[axis], w.Pad[axis]) > limit {
			return fmt.Errorf("size %v and stride %v must be from 1, and padding %v from 0, up to %d", w.Size, w.Stride, w.Pad, limit)
		}
		if w.Size[axis] > w.Image[axis]+2*w.Pad[axis] {
			return fmt.Errorf("a window of %d×%d does not fit an image of %d×%d", w.Size[0], w.Size[1], w.Image[0], w.Image[1])
		}
	}
	return nil
}

// forEachPixel visits each image pixel (y, x) under the window of output pixel (row, col),
// with its index (i, j) in the window. It skips the padding.
func (w Window) forEachPixel(row, col int, dilation [2]int, visit func(y, x, i, j int)) {
	for i := range w.Size[0] {
		for j := range w.Size[1] {
			y, x := row*w.Stride[0]+i*dilation[0]-w.Pad[0], col*w.Stride[1]+j*dilation[1]-w.Pad[1]
			if y >= 0 && y < w.Image[0] && x >= 0 && x < w.Image[1] {
				visit(y, x, i, j)
			}
		}
	}
}

// A ConvMode selects which of a convolution's three tensors a Conv computes. Its
// value is that tensor's index in (data, filter, output), and the other two are the inputs.
type ConvMode int

// The modes, named as in cuDNN.
const (
	ConvBackwardData ConvMode = iota
	ConvBackwardFilter
	ConvForward
)

// The indices of the three tensors.
const (
	convData   = int(ConvBackwardData)
	convFilter = int(ConvBackwardFilter)
	convOutput = int(ConvForward)
)

func (m ConvMode) String() string {
	return [...]string{"conv-backward-data", "conv-backward-filter", "conv"}[m]
}

// Conv is one of the three partial derivatives of the trilinear form
// Σ output·(data ⋆ filter). The gradient of each mode is therefore another mode.
type Conv struct {
	allInputsDifferentiable
	Window
	// Dilation is the distance in the image between adjacent elements of the filter.
	Dilation [2]int
	// Groups is the number of equal parts of the channels. Each part of the output
	// depends only on the same part of the data.
	Groups int
	Mode   ConvMode
}

func (c Conv) String() string {
	return fmt.Sprintf("%v%v dilation %v groups %d", c.Mode, c.Window, c.Dilation, c.Groups)
}

// ReceptiveField returns the window that the dilated filter spans.
func (c Conv) ReceptiveField() Window {
	field := c.Window
	for axis, dilation := range c.Dilation {
		field.Size[axis] = (c.Size[axis]-1)*dilation + 1
	}
	return field
}

// OutputLength returns the number of filter positions along an axis.
func (c Conv) OutputLength(axis int) int { return c.ReceptiveField().OutputLength(axis) }

// arrangeTensors returns a Conv's inputs and result in the order (data, filter, output).
func arrangeTensors[T any](c Conv, in []T, result T) []T {
	return slices.Insert(slices.Clone(in), int(c.Mode), result)
}

// tensorIndex returns the index of an input in (data, filter, output).
func (c Conv) tensorIndex(input int) int {
	if input >= int(c.Mode) {
		return input + 1
	}
	return input
}

func (c Conv) InferShape(in [][]int) ([]int, error) {
	t := arrangeTensors(c, in, nil)
	switch c.Mode {
	case ConvBackwardData:
		return []int{t[convOutput][0], c.Image[0], c.Image[1], t[convFilter][2] * c.Groups}, nil
	case ConvBackwardFilter:
		return []int{c.Size[0], c.Size[1], t[convData][3] / c.Groups, t[convOutput][3]}, nil
	}
	return []int{t[convData][0], c.OutputLength(0), c.OutputLength(1), t[convFilter][3]}, nil
}

func (c Conv) Eval(out Array, in []Array) error {
	t := arrangeTensors(c, in, out)
	groupChannels, groupOutputs := t[convFilter].Shape[2], t[convFilter].Shape[3]/c.Groups
	for index, output := range t[convOutput].all() {
		firstChannel := index[3] / groupOutputs * groupChannels
		c.forEachPixel(index[1], index[2], c.Dilation, func(y, x, i, j int) {
			for channel := range groupChannels {
				terms := [...]*float64{t[convData].at(index[0], y, x, firstChannel+channel), t[convFilter].at(i, j, channel, index[3]), output}
				*terms[c.Mode] += *terms[c.tensorIndex(0)] * *terms[c.tensorIndex(1)]
			}
		})
	}
	return nil
}

func (c Conv) Gradient(i int, in []Expr, _, grad Expr) Expr {
	target := c.tensorIndex(i)
	others := slices.Delete(arrangeTensors(c, in, grad), target, target+1)
	c.Mode = ConvMode(target)
	return others[0].Apply(c, others[1])
}

// batch merges the batch axis into the axis that the batched input shares with the result.
func (c Conv) batch(b batchOperands) Expr {
	sharedAxis := [3][3]int{
		convData:   {convFilter: 3, convOutput: 0},
		convFilter: {convData: 2, convOutput: 3},
		convOutput: {convData: 0, convFilter: 3},
	}
	i := slices.IndexFunc(b.batched, isSet)
	in := slices.Clone(b.in)
	inputAxis, resultAxis := sharedAxis[c.tensorIndex(i)][c.Mode], sharedAxis[c.Mode][c.tensorIndex(i)]
	// The last axis of each tensor is divided into groups, which must stay outside the batch axis.
	in[i] = mergeBatchAxis(b.batched[i], inputAxis)
	if inputAxis == 3 {
		in[i] = transposeChannelBlocks(in[i], b.size, c.Groups)
	}
	result := in[0].Apply(c, in[1])
	if resultAxis == 3 {
		result = transposeChannelBlocks(result, c.Groups, b.size)
	}
	return b.splitBatchAxis(result, resultAxis)
}

// transposeChannelBlocks transposes the last axis of x, viewed as a rows × cols matrix of blocks.
func transposeChannelBlocks(x Expr, rows, cols int) Expr {
	shape := x.Shape()
	if len(shape) == 0 || rows == 1 || cols == 1 { // x has no shape if it is invalid.
		return x
	}
	blocks := x.Reshape([]int{x.Size() / shape[3], rows, cols, shape[3] / rows / cols})
	return blocks.Apply(Transpose{Order: []int{0, 2, 1, 3}}).Reshape(shape)
}
