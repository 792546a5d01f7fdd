package graph

import (
	"cmp"

	"github.com/descent/descent/internal/op"
)

// Conv2D slides a filter over images, as PyTorch's conv2d does. x has shape
// (batch, channels, height, width), and the filter (outputs, channels/groups, height, width).
func (x Node) Conv2D(filter Node, w Window) Node {
	const name = "conv"
	c, ok := x.resolveConv(name, filter, w)
	if !ok {
		return x.newInvalidNode()
	}
	shape, f := x.Shape(), filter.Shape()
	if shape[1] != f[1]*c.Groups {
		return x.Graph().Errorf("%s of %v and %v: expected %d channels, the filter's second axis times %d groups", name, shape, f, f[1]*c.Groups, c.Groups)
	}
	c.Mode, c.Image = op.ConvForward, [2]int(shape[2:])
	if err := c.ReceptiveField().Check(); err != nil {
		return x.Graph().Errorf("%s of %v: %w", name, shape, err)
	}
	return x.channelsLast().apply(c, filter.Transpose(2, 3, 1, 0)).channelsFirst()
}

// ConvTranspose2D is the adjoint of [Node.Conv2D], as PyTorch's conv_transpose2d is. x has shape
// (batch, channels, height, width), and the filter (channels, outputs/groups, height, width).
//
// Along each axis, n pixels become (n−1)·stride − 2·pad + (size−1)·dilation + outputPad + 1.
// outputPad must be less than the stride or the dilation.
func (x Node) ConvTranspose2D(filter Node, w Window, outputPad [2]int) Node {
	const name = "transposed conv"
	c, ok := x.resolveConv(name, filter, w)
	if !ok {
		return x.newInvalidNode()
	}
	shape, f := x.Shape(), filter.Shape()
	if shape[1] != f[0] {
		return x.Graph().Errorf("%s of %v and %v: expected %d channels, the filter's first axis", name, shape, f, f[0])
	}
	c.Mode = op.ConvBackwardData
	for axis, extra := range outputPad {
		if extra < 0 || extra >= max(c.Stride[axis], c.Dilation[axis], 1) {
			return x.Graph().Errorf("%s of %v: output padding %v must be from 0, and less than stride %v or dilation %v", name, shape, outputPad, c.Stride, c.Dilation)
		}
		c.Image[axis] = (shape[2+axis]-1)*c.Stride[axis] - 2*c.Pad[axis] + c.ReceptiveField().Size[axis] + extra
	}
	if min(c.Image[0], c.Image[1]) < 1 {
		return x.Graph().Errorf("%s of %v: stride %v and padding %v give an output of %d×%d pixels", name, shape, c.Stride, c.Pad, c.Image[0], c.Image[1])
	}
	if err := c.ReceptiveField().Check(); err != nil {
		return x.Graph().Errorf("%s of %v: %w", name, shape, err)
	}
	x = x.channelsLast()
	for axis, n := range shape[2:] {
		if c.OutputLength(axis) > n { // Output padding of a whole stride adds filter positions.
			x = x.apply(op.Pad{Span: op.Span{Axis: 1 + axis, Count: n, Step: 1}, Length: c.OutputLength(axis)})
		}
	}
	return filter.Transpose(2, 3, 1, 0).apply(c, x).channelsFirst()
}

// resolveConv returns a convolution without its mode and image size, or records the error.
func (x Node) resolveConv(name string, filter Node, w Window) (_ op.Conv, ok bool) {
	const maxDilation = 1 << 24
	f := filter.Shape()
	c := op.Conv{Dilation: replaceZeros(w.Dilation, unitPair), Groups: cmp.Or(w.Groups, 1)}
	switch {
	case !x.checkImages(name):
	case len(f) != 4:
		x.Graph().Errorf("%s of %v and %v: the filter needs four axes", name, x.Shape(), f)
	case min(c.Dilation[0], c.Dilation[1]) < 1 || max(c.Dilation[0], c.Dilation[1]) > maxDilation:
		x.Graph().Errorf("%s of %v: dilation %v must be from 1 to %d", name, x.Shape(), c.Dilation, maxDilation)
	case c.Groups < 1 || f[0]%c.Groups != 0:
		x.Graph().Errorf("%s of %v and %v: groups %d must be a positive divisor of the filter's first axis", name, x.Shape(), f, c.Groups)
	default:
		c.Window = op.Window{Size: [2]int(f[2:]), Stride: replaceZeros(w.Stride, unitPair), Pad: w.Pad}
	}
	return c, x.Graph().Err() == nil
}
