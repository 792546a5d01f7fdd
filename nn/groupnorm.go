package nn

import (
	"fmt"
	"slices"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/shapes"
)

// GroupNorm returns a layer that divides the channels of an image, or the features of a
// vector or a sequence, into groups. It standardizes each group of each example over all
// its positions except padding, and then applies a learned scale and shift per channel.
func GroupNorm(groups int) Layer {
	return newBuiltinLayer(fmt.Sprintf("groupnorm(%d)", groups), func(s *Scope, x graph.Node) graph.Node {
		shape, channelAxis := x.Shape(), getFeatureAxis(x)
		if len(shape) < 2 {
			return s.Errorf("groupnorm needs examples of at least one axis")
		}
		rowCount, channelCount := shape[0], shape[channelAxis]
		if groups < 1 || channelCount%groups != 0 {
			return s.Errorf("%d channels cannot be divided among %d groups", channelCount, groups)
		}
		weight, bias := s.Param("weight", Constant(1), channelCount), s.Param("bias", Constant(0), channelCount)

		// Statistics have shape (rowCount, channelCount). Reducing the positions first leaves x
		// without a reshape, so it keeps the memory layout of a preceding convolution.
		positionAxes := slices.Delete(shapes.Iota(len(shape)), channelAxis, channelAxis+1)[1:]
		averageGroups := func(values graph.Node) graph.Node {
			groupMeans := s.averagePositions(x, values, positionAxes).Reshape(rowCount, groups, -1).Mean(2)
			return groupMeans.Unsqueeze(2).BroadcastTo(rowCount, groups, channelCount/groups).Reshape(rowCount, channelCount)
		}
		broadcastChannels := func(v graph.Node) graph.Node {
			broadcastShape := slices.Repeat([]int{1}, len(shape))
			broadcastShape[0], broadcastShape[channelAxis] = -1, channelCount
			return v.Reshape(broadcastShape...)
		}
		centered := x.Sub(broadcastChannels(averageGroups(x)))
		scale := buildInverseStdDev(averageGroups(centered.Square())).Mul(weight)
		mask, _ := s.Mask(x)
		return s.SetMask(centered.Mul(broadcastChannels(scale)).Add(broadcastChannels(bias)), mask)
	})
}

// averagePositions returns the mean of values over axes, excluding the padding of x, which has the same shape.
func (s *Scope) averagePositions(x, values graph.Node, axes []int) graph.Node {
	if len(axes) == 0 {
		return values
	}
	mask, isMasked := s.Mask(x)
	if !isMasked {
		return values.Mean(axes...)
	}
	g, mask := x.Graph(), alignMask(mask, x)
	validFraction := mask.Mean(axes...)
	return graph.Where(mask, values, g.Scalar(0)).Mean(axes...).Div(graph.Where(validFraction, validFraction, g.Scalar(1)))
}
