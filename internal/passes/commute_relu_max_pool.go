package passes

import (
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// commuteReLUMaxPool rewrites maxpool(relu(x)) as relu(maxpool(x)), which applies the
// ReLU to fewer elements and lets a back end fuse the pool with the producer of x.
//
// It also rewrites the first and second derivatives to those of the new form, so both
// orders compile to one graph. The two forms have different argmax indices only in
// windows without a positive element, where the ReLU's derivative is zero.
func commuteReLUMaxPool(g *ir.Graph) {
	g.RewriteValues(func(v *ir.Value) *ir.Value {
		if gather, ok := v.Op().(op.MaxPoolGather); ok {
			return commuteGather(g, gather.Window, v.Operand(0), v.Operand(1))
		}
		if isReLUGradient(v) && ir.Is[op.Transpose](v.Operand(1)) {
			return commuteScatter(g, v.Operand(0), v.Operand(1))
		}
		return nil
	})
}

// isReLUGradient reports whether v is where(relu(x), grad, 0).
func isReLUGradient(v *ir.Value) bool {
	return isElementwise(v, op.Where) && isElementwise(v.Operand(0), op.ReLU) && isScalar(v.Operand(2), 0)
}

// A reluPool is a max pool whose keys are T relu(x), where T moves the channels last.
type reluPool struct {
	graph  *ir.Graph
	window op.Window
	relu   *ir.Value
	order  []int // of T
}

func matchReLUPool(g *ir.Graph, window op.Window, keys *ir.Value) (reluPool, bool) {
	order := imagePermutation(keys)
	if order == nil || !isElementwise(keys.Operand(0), op.ReLU) {
		return reluPool{}, false
	}
	return reluPool{g, window, keys.Operand(0), order}, true
}

func (p reluPool) toChannelsLast(x *ir.Value) *ir.Value {
	return p.graph.Apply(op.Transpose{Order: p.order}, x)
}

func (p reluPool) toChannelsFirst(x *ir.Value) *ir.Value {
	return p.graph.Apply(op.Transpose{Order: shapes.Invert(p.order)}, x)
}

// buildForward returns the new keys, T x, and relu(maxpool(x)) with the channels first.
func (p reluPool) buildForward() (keys, output *ir.Value) {
	keys = p.toChannelsLast(p.relu.Operand(0))
	pooled := p.graph.Apply(op.MaxPoolGather{Window: p.window}, keys, keys)
	return keys, p.graph.Apply(op.ReLU, p.toChannelsFirst(pooled))
}

// applyReLUGradient applies the derivative of the ReLU that computes output to grad, whose channels are last.
func (p reluPool) applyReLUGradient(output, grad *ir.Value) *ir.Value {
	return p.toChannelsLast(p.graph.Apply(op.Where, output, p.toChannelsFirst(grad), p.graph.Apply(op.Scalar(0))))
}

// commuteGather rewrites the forward pool, or the pool of a tangent that the ReLU masks.
func commuteGather(g *ir.Graph, window op.Window, source, keys *ir.Value) *ir.Value {
	p, ok := matchReLUPool(g, window, keys)
	if !ok || !slices.Equal(imagePermutation(source), p.order) {
		return nil
	}
	switch x := source.Operand(0); {
	case x == p.relu:
		_, output := p.buildForward()
		return p.toChannelsLast(output)
	case isReLUGradient(x) && x.Operand(0) == p.relu && slices.Equal(x.Operand(1).Shape, p.relu.Shape):
		newKeys, output := p.buildForward()
		return p.applyReLUGradient(output, g.Apply(op.MaxPoolGather{Window: window}, p.toChannelsLast(x.Operand(1)), newKeys))
	}
	return nil
}

// commuteScatter rewrites where(relu, grad, 0) if grad is the gradient of a pool of relu.
func commuteScatter(g *ir.Graph, relu, grad *ir.Value) *ir.Value {
	scattered := grad.Operand(0)
	scatter, ok := scattered.Op().(op.MaxPoolScatter)
	if !ok {
		return nil
	}
	p, ok := matchReLUPool(g, scatter.Window, scattered.Operand(1))
	if !ok || p.relu != relu || !slices.Equal(imagePermutation(grad), shapes.Invert(p.order)) {
		return nil
	}
	keys, output := p.buildForward()
	return p.toChannelsFirst(g.Apply(scatter, p.applyReLUGradient(output, scattered.Operand(0)), keys))
}
