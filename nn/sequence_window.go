package nn

import "github.com/descent/descent/graph"

// A sequenceWindow is the geometry of a one-dimensional convolution or pool. They are
// computed on images of one column, whose channels-last layout is that of a sequence.
type sequenceWindow struct{ size, pad, stride, dilation int }

func convertSequenceToImage(x graph.Node) graph.Node { return x.Unsqueeze(2).Transpose(0, 3, 1, 2) }

func convertImageToSequence(x graph.Node) graph.Node {
	shape := x.Shape()
	if len(shape) != 4 { // x is invalid.
		return x
	}
	return x.Transpose(0, 2, 3, 1).Reshape(shape[0], shape[2], shape[1])
}

func (w sequenceWindow) toImageWindow(groups int) graph.Window {
	return graph.Window{Pad: [2]int{w.pad, 0}, Stride: [2]int{w.stride, 1}, Dilation: [2]int{w.dilation, 1}, Groups: groups}
}

// getMinLength returns the length of the shortest sequence that has an output. It can be negative.
func (w sequenceWindow) getMinLength() int { return (w.size-1)*w.dilation + 1 - 2*w.pad }

// checkInput reports whether the window is valid and fits the sequences x, or records the error.
func (w sequenceWindow) checkInput(s *Scope, name string, x graph.Node) bool {
	switch shape := x.Shape(); {
	case len(shape) != 3:
		s.Errorf("%s needs sequences, of shape (length, features), not %v; reshape(-1,1) makes a vector a sequence", name, shape[1:])
	case min(w.size, w.stride, w.dilation) < 1 || w.pad < 0:
		s.Errorf("%s needs a window size, stride and dilation from 1 and a pad from 0, not %d, %d, %d and %d", name, w.size, w.stride, w.dilation, w.pad)
	case shape[1] < w.getMinLength():
		s.Errorf("%s needs sequences of at least %d positions, not %d", name, w.getMinLength(), shape[1])
	default:
		return true
	}
	return false
}

// propagateMask gives y, the result of sliding the window along x, the mask of the
// outputs that x would also have without its masked positions. It returns y.
func (w sequenceWindow) propagateMask(s *Scope, x, y graph.Node) graph.Node {
	mask, ok := s.Mask(x)
	if !ok {
		return y
	}
	// Output i exists if positions i·stride to i·stride + minLength − 1 are all valid. With
	// more padding than that, the range is reversed, and one valid position in it suffices.
	image, window, minLength := mask.Unsqueeze(1, 3), graph.Window{Stride: [2]int{w.stride, 1}}, w.getMinLength()
	if minLength >= 1 {
		image = image.Neg().MaxPool2D([2]int{minLength, 1}, window).Neg()
	} else {
		window.Pad[0] = 1 - minLength
		image = image.MaxPool2D([2]int{2 - minLength, 1}, window)
	}
	return s.SetMask(y, image.Reshape(mask.Shape()[0], -1))
}
