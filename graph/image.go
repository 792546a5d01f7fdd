package graph

import (
	"cmp"
	"slices"

	"github.com/descent/descent/internal/op"
)

// A Window holds the settings of a convolution or a pool. Each pair is (vertical, horizontal).
type Window struct {
	// A stride of zero is 1 for a convolution, and the size of a pool.
	Stride, Pad [2]int
	// Dilation is the distance between the pixels under a convolution's filter. Zero means 1.
	Dilation [2]int
	// Groups divides the input and output channels of a convolution into equal parts,
	// and connects only the corresponding parts. Zero means 1.
	Groups int
}

var unitPair = [2]int{1, 1}

// replaceZeros returns pair with each zero replaced by the element of defaults.
func replaceZeros(pair, defaults [2]int) [2]int {
	return [2]int{cmp.Or(pair[0], defaults[0]), cmp.Or(pair[1], defaults[1])}
}

// checkImages reports whether x is a batch of images, or records the error.
func (x Node) checkImages(name string) bool {
	if len(x.Shape()) != 4 {
		x.Graph().Errorf("%s of %v: expected images, of shape (batch, channels, height, width)", name, x.Shape())
	}
	return x.Graph().Err() == nil
}

// resolvePoolWindow resolves a Window over x, a batch of images, or records the error.
func (x Node) resolvePoolWindow(name string, size [2]int, w Window) (_ op.Window, ok bool) {
	shape := x.Shape()
	if !x.checkImages(name) {
		return op.Window{}, false
	}
	if replaceZeros(w.Dilation, unitPair) != unitPair || cmp.Or(w.Groups, 1) != 1 {
		x.Graph().Errorf("%s of %v: Dilation %v and Groups %d apply only to convolutions", name, shape, w.Dilation, w.Groups)
	}
	resolved := op.Window{Image: [2]int(shape[2:]), Size: size, Stride: replaceZeros(w.Stride, size), Pad: w.Pad}
	if err := resolved.Check(); err != nil {
		x.Graph().Errorf("%s of %v: %w", name, shape, err)
	}
	return resolved, x.Graph().Err() == nil
}

// The primitives have the channels last. Between two of them, the compiler cancels the transposes.
func (x Node) channelsLast() Node  { return x.Transpose(0, 2, 3, 1) }
func (x Node) channelsFirst() Node { return x.Transpose(0, 3, 1, 2) }

// MaxPool2D takes the largest pixel under a window, in each channel of images of
// shape (batch, channels, height, width). Among equal maxima, the first gets the gradient.
func (x Node) MaxPool2D(size [2]int, w Window) Node {
	window, ok := x.resolvePoolWindow("max pool", size, w)
	if !ok {
		return x.newInvalidNode()
	}
	if w.Pad[0] >= size[0] || w.Pad[1] >= size[1] {
		return x.Graph().Errorf("max pool: padding %v must be less than the window size %v", w.Pad, size)
	}
	if !x.checkIndexRange("max pool", size[0]*size[1]) { // Argmax indices are stored in the element type.
		return x.newInvalidNode()
	}
	x = x.channelsLast()
	return x.apply(op.MaxPoolGather{Window: window}, x).channelsFirst()
}

// AvgPool2D is like MaxPool2D, but takes the mean. Padding counts as zeros.
func (x Node) AvgPool2D(size [2]int, w Window) Node {
	window, ok := x.resolvePoolWindow("average pool", size, w)
	if !ok {
		return x.newInvalidNode()
	}
	const maxSize = 256 // The graph has nodes for each row and column of the window.
	if max(size[0], size[1]) > maxSize {
		return x.Graph().Errorf("average pool: a window of %v exceeds the limit of %d; use Mean", size, maxSize)
	}
	x = x.channelsLast().padImage(w.Pad)
	for axis, stride := range window.Stride {
		sliceAt := func(i int) Node { return x.SliceStep(1+axis, i, i+(window.OutputLength(axis)-1)*stride+1, stride) }
		sum := sliceAt(0)
		for i := 1; i < size[axis] && x.Graph().Err() == nil; i++ {
			sum = sum.Add(sliceAt(i))
		}
		x = sum
	}
	return x.Div(x.scalar(float64(size[0] * size[1]))).channelsFirst()
}

// padImage pads channels-last images with zeros.
func (x Node) padImage(pad [2]int) Node {
	for axis, n := range pad {
		if shape := x.Shape(); n > 0 && len(shape) == 4 {
			border := x.scalar(0).BroadcastTo(slices.Replace(shape, 1+axis, 2+axis, n)...)
			x = Concat(1+axis, border, x, border)
		}
	}
	return x
}
