package nn

import (
	"fmt"

	"github.com/descent/descent/graph"
)

// Pool2D takes the maximum or the average over a square window, in each channel of an image.
type Pool2D struct {
	Size    int
	Stride  int // Zero means Size.
	Pad     int
	Average bool
}

// MaxPool returns max pooling with non-overlapping windows.
func MaxPool(size int) Pool2D { return Pool2D{Size: size} }

// AvgPool returns average pooling with non-overlapping windows.
func AvgPool(size int) Pool2D { return Pool2D{Size: size, Average: true} }

// Forward implements [Layer].
func (p Pool2D) Forward(s *Scope, x graph.Node) graph.Node {
	size, window := [2]int{p.Size, p.Size}, newSquareWindow(p.Stride, p.Pad)
	if p.Average {
		return s.traceProbabilities(x, x.AvgPool2D(size, window), false)
	}
	return s.traceProbabilities(x, x.MaxPool2D(size, window), false)
}

func (p Pool2D) formatSpec() string {
	name := "maxpool"
	if p.Average {
		name = "avgpool"
	}
	return fmt.Sprintf("%s(%d%s%s)", name, p.Size, formatOption("stride", p.Stride, p.Size), formatOption("pad", p.Pad, 0))
}
