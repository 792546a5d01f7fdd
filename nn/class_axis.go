package nn

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/shapes"
)

// minSpatialRank is the rank from which one example's output may be (classes, height, width).
// An output of rank 2 is a sequence, whose classes are last.
const minSpatialRank = 3

// findClassAxis reports whether the class axis of one example's output is its first axis
// rather than its last. It returns an error if the shapes allow both.
func findClassAxis(loss Loss, outputShape, targetShape []int) (isFirst bool, err error) {
	crossEntropy, isCrossEntropy := loss.(CrossEntropy)
	switch axis := crossEntropy.ClassAxis; {
	case axis < -1 || axis > 1:
		return false, fmt.Errorf("cross-entropy: class_axis must be 1, -1, or 0 to infer it, not %d", axis)
	case axis != 0:
		return axis == 1 && len(outputShape) > 1, nil
	case len(outputShape) < minSpatialRank:
		return false, nil
	}
	matchesFirst, matchesLast := slices.Equal(targetShape, outputShape[1:]), slices.Equal(targetShape, outputShape[:len(outputShape)-1])
	if matchesFirst && matchesLast || isCrossEntropy && slices.Equal(targetShape, outputShape) {
		return false, fmt.Errorf("the class axis of outputs of shape %v is ambiguous for targets of shape %v; use cross-entropy(class_axis=1) "+
			"for (classes, height, width), or class_axis=-1 for the last axis", tensor.Shape(outputShape), tensor.Shape(targetShape))
	}
	return matchesFirst, nil
}

// moveClassAxisLast transposes a batch of outputs, and targets of the same shape, so that
// the class axis is last. A convolution computes that layout, so the transposes cancel.
func moveClassAxisLast(loss Loss, output, target graph.Node) (_, _ graph.Node, isMoved bool) {
	outputShape, targetShape := output.Shape(), target.Shape()
	if len(outputShape) == 0 || len(targetShape) == 0 {
		return output, target, false
	}
	isFirst, err := findClassAxis(loss, outputShape[1:], targetShape[1:])
	if err != nil {
		return output.Graph().Errorf("%w", err), target, false
	}
	if !isFirst {
		return output, target, false
	}
	order := append(slices.Delete(shapes.Iota(len(outputShape)), 1, 2), 1)
	if len(targetShape) == len(outputShape) {
		target = target.Transpose(order...)
	}
	return output.Transpose(order...), target, true
}
