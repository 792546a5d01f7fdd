package nn

import (
	"fmt"
	"slices"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/numeric"
)

// A Loss measures how far a batch of outputs is from its targets.
//
// The losses of this package take targets of the output's shape or, with one
// axis fewer, class labels. [CrossEntropy.ClassAxis] describes which axis the labels lack.
//
// Any other loss may depend on several examples together, as a variance or a
// contrastive loss does. Training therefore gives it each batch whole, and
// evaluation gives it the outputs for the whole set. See [PerExample]. If that would
// take over 1 GiB, as a pairwise loss can, a [Trainer] instead averages the loss of its
// test and validation sets over batches of the training size.
type Loss interface {
	// Mean returns a scalar, usually the mean of the examples' losses.
	Mean(output, target graph.Node) graph.Node
}

// LossFunc is a [Loss] written as a function.
type LossFunc func(output, target graph.Node) graph.Node

// Mean implements [Loss].
func (f LossFunc) Mean(output, target graph.Node) graph.Node { return f(output, target) }

// PerExample declares that a loss is a mean of independent per-example terms.
// A large batch or set is then evaluated in micro-batches, in parallel and in bounded
// memory. The losses of this package need no such declaration.
func PerExample(loss Loss) Loss {
	if loss == nil || isPerExample(loss) {
		return loss
	}
	return perExampleLoss{loss}
}

type perExampleLoss struct{ Loss }

// isPerExample checks exact types, because a custom loss may embed a built-in one.
func isPerExample(loss Loss) bool {
	switch l := dereference(loss).(type) {
	case perExampleLoss, UnreducedLoss:
		return true
	case NamedLosses:
		return !slices.ContainsFunc(l.listNames(), func(name string) bool { return !isPerExample(l.Losses[name]) })
	}
	return formatLoss(loss) != customSpec
}

// UnreducedLoss is a [Loss] written as a function that returns its terms instead of their mean.
// The first axis of the result is the batch axis, and each term depends on only its own example.
// Unlike other custom losses, it supports sample weights and padding masks.
type UnreducedLoss func(output, target graph.Node) graph.Node

// Mean implements [Loss].
func (f UnreducedLoss) Mean(output, target graph.Node) graph.Node {
	return f.computeTerms(output, target).reduce().computeMean()
}

func (f UnreducedLoss) computeTerms(output, target graph.Node) lossTerms {
	values := f(output, target)
	if shape := values.Shape(); len(shape) == 0 || !hasLeadingAxes(output.Shape(), shape[:1]) {
		values = output.Graph().Errorf("an UnreducedLoss must keep the batch axis of outputs of shape %v, but returns shape %v", output.Shape(), shape)
	}
	return lossTerms{values: values}
}

// SquaredError is the mean of (output − target)².
type SquaredError struct{}

// Mean implements [Loss].
func (s SquaredError) Mean(output, target graph.Node) graph.Node {
	return s.computeTerms(output, target).reduce().computeMean()
}

func (SquaredError) computeTerms(output, target graph.Node) lossTerms {
	output, target = alignTarget(output, target)
	return lossTerms{values: output.Sub(target).Square()}
}

// String returns the loss's spec.
func (SquaredError) String() string { return "squared" }

// Huber is half the squared error up to Delta, and grows linearly beyond, so
// that outliers have less influence.
type Huber struct{ Delta float64 }

// Mean implements [Loss].
func (h Huber) Mean(output, target graph.Node) graph.Node {
	return h.computeTerms(output, target).reduce().computeMean()
}

func (h Huber) computeTerms(output, target graph.Node) lossTerms {
	g := output.Graph()
	if !(h.Delta > 0) || !numeric.IsFinite(h.Delta) {
		return lossTerms{values: g.Errorf("huber: delta must be above 0 and finite, not %v", h.Delta)}
	}
	output, target = alignTarget(output, target)
	residual := output.Sub(target)
	isQuadratic := residual.Abs().LessEqual(g.Scalar(h.Delta))
	return lossTerms{values: graph.Where(isQuadratic, residual.Square().Scale(0.5), residual.Abs().Shift(-h.Delta/2).Scale(h.Delta))}
}

// String returns the loss's spec.
func (h Huber) String() string { return fmt.Sprintf("huber(%v)", h.Delta) }

// alignTarget is encodeTarget for an output whose class axis may be its first one. It moves that axis last.
func alignTarget(output, target graph.Node) (_, _ graph.Node) {
	output, target, _ = moveClassAxisLast(nil, output, target)
	return output, encodeTarget(output, target)
}

// encodeTarget gives target the shape of output, by one-hot encoding class labels. It
// never broadcasts, which would silently compare every output with every target.
func encodeTarget(output, target graph.Node) graph.Node {
	outputShape, targetShape := output.Shape(), target.Shape()
	switch {
	case slices.Equal(targetShape, outputShape):
		return target.ToFloat()
	case len(outputShape) == 0 || !slices.Equal(targetShape, outputShape[:len(outputShape)-1]):
		return output.Graph().Errorf("outputs of shape %v do not match targets of shape %v", outputShape, targetShape)
	case getLastAxisLength(output) == 1:
		return target.Reshape(outputShape...).ToFloat()
	}
	return target.OneHot(getLastAxisLength(output))
}
