package nn

import (
	"slices"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/op"
)

// Mask returns the padding mask of a sequence x, if it has one. The mask has the
// shape of x's first two axes, (batch, length), and is 1 at valid positions and 0
// at padding. The values of x at padding are finite but otherwise arbitrary.
//
// A node has the mask that [Scope.SetMask] gave it. Otherwise it inherits the mask of its
// operands through the ops that keep every position at its index: element-wise ops,
// and matrix products, reductions, slices, concatenations, transposes and reshapes
// of the feature axes. Where operands have different masks, a position is valid if
// it is valid in all of them. The result of any other op has no mask.
func (s *Scope) Mask(x graph.Node) (mask graph.Node, ok bool) { return s.net.masks.findMask(x) }

// SetMask gives x a padding mask, and returns x. A layer calls it on its output if it
// creates a mask, or if it moves or mixes positions. The zero Node removes the mask.
func (s *Scope) SetMask(x, mask graph.Node) graph.Node {
	switch {
	case s.net.graph.Err() != nil:
		return x
	case x.Graph() != s.net.graph || mask != graph.Node{} && mask.Graph() != s.net.graph:
		return s.Errorf("SetMask: x and mask must be nodes of the model's graph")
	case mask != graph.Node{} && (len(mask.Shape()) != 2 || !hasLeadingAxes(x.Shape(), mask.Shape())):
		return s.Errorf("SetMask: expected a mask of shape (batch, length) for x of shape %v, got %v", x.Shape(), mask.Shape())
	case len(s.net.masks) == 0 && mask == graph.Node{}:
		return x
	}
	s.net.getMasks()[unwrapNode(x)] = mask
	return x
}

// getMasks returns n.masks, which it allocates if necessary.
func (n *Net) getMasks() maskTable {
	if n.masks == nil {
		n.masks = maskTable{}
	}
	return n.masks
}

// fillPadding returns x with value at its padded positions, or x itself if it has no mask.
func (s *Scope) fillPadding(x graph.Node, value float64) graph.Node {
	mask, ok := s.Mask(x)
	if !ok {
		return x
	}
	return graph.Where(alignMask(mask, x), x, x.Graph().Scalar(value))
}

// alignMask appends axes of length one to mask, which has some leading axes of x, so that it broadcasts against x.
func alignMask(mask, x graph.Node) graph.Node {
	return mask.Reshape(append(mask.Shape(), slices.Repeat([]int{1}, max(0, len(x.Shape())-len(mask.Shape())))...)...)
}

// A maskTable holds the mask, or the zero Node, of each node that was given one or was
// looked up. The leading axes of such a node are (batch, length), or one axis of
// batch·length, which is how matmul and gather take a sequence.
type maskTable map[op.Node]graph.Node

func (t maskTable) findMask(x graph.Node) (mask graph.Node, ok bool) {
	if len(t) == 0 || x.Graph().Err() != nil || x.Unwrap() == nil { // A node inside a scan has no Gorgonia node.
		return graph.Node{}, false
	}
	mask = t.inferMask(unwrapNode(x))
	if mask == (graph.Node{}) || !hasLeadingAxes(x.Shape(), mask.Shape()) {
		return graph.Node{}, false
	}
	return mask, true
}

func (t maskTable) inferMask(node op.Node) graph.Node {
	mask, isKnown := t[node]
	if isKnown {
		return mask
	}
	for i, operand := range node.Inputs() {
		switch operandMask := t.inferMask(operand); {
		case operandMask == graph.Node{} || operandMask == mask || !preservesPositions(node, i, operandMask.Shape()):
		case mask == graph.Node{}:
			mask = operandMask
		case slices.Equal(mask.Shape(), operandMask.Shape()):
			mask = mask.Mul(operandMask)
		}
	}
	t[node] = mask
	return mask
}

// preservesPositions reports whether node has each position of an operand at the same index.
func preservesPositions(node op.Node, operandIndex int, maskShape []int) bool {
	from, to := node.Inputs()[operandIndex].Shape(), node.Shape()
	featureAxis := findFeatureAxis(from, maskShape)
	keepsLeadingAxes := len(from) == len(to) && hasLeadingAxes(to, from[:featureAxis])
	switch p := node.Primitive().(type) {
	case op.Reshape:
		return findFeatureAxis(to, maskShape) > 0
	case op.Elementwise, op.Broadcast:
		return keepsLeadingAxes
	case op.MatMul:
		if len(from) == 2 { // Its rows are positions, even if its shape equals the mask's (batch, 1).
			return operandIndex == 0 && from[0] == maskShape[0]*maskShape[1]
		}
		return operandIndex == 0 && keepsLeadingAxes && featureAxis < len(from)
	case op.Sum:
		return len(p.Axes) == 0 || slices.Min(p.Axes) >= featureAxis
	case op.Max:
		return len(p.Axes) == 0 || slices.Min(p.Axes) >= featureAxis
	case op.Slice:
		return p.Axis >= featureAxis
	case op.Pad:
		return p.Axis >= featureAxis
	case op.Concat:
		return p.Axis >= featureAxis
	case op.Transpose:
		return hasLeadingAxes(p.Order, []int{0, 1}[:featureAxis])
	case op.Gather:
		return operandIndex == 0 && p.Axis >= featureAxis || operandIndex == 1 && p.Axis == 0
	case op.OneHot:
		return true
	}
	return false
}

// findFeatureAxis returns the number of leading axes of shape that index positions, or 0 if none do.
func findFeatureAxis(shape, maskShape []int) int {
	switch {
	case hasLeadingAxes(shape, maskShape):
		return 2
	case hasLeadingAxes(shape, []int{maskShape[0] * maskShape[1]}):
		return 1
	}
	return 0
}

func hasLeadingAxes(shape, leading []int) bool {
	return len(shape) >= len(leading) && slices.Equal(shape[:len(leading)], leading)
}

// unwrapNode returns the internal representation of a valid node.
func unwrapNode(x graph.Node) op.Node {
	return exprgraph.Wrap((*op.Builder)(x.Graph()), x.Unwrap()).Node
}
