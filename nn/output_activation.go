package nn

import "github.com/descent/descent/graph"

// An outputActivation is the op that maps a model's logits to probabilities, if there is one.
type outputActivation int

const (
	noActivation outputActivation = iota
	sigmoidActivation
	softmaxActivation
	channelSoftmaxActivation // over axis 1 of a batch of images
)

// splitActivation returns the activation that produced output, and its input.
func splitActivation(output graph.Node) (outputActivation, graph.Node) {
	if logits, ok := output.SigmoidInput(); ok {
		return sigmoidActivation, logits
	}
	if logits, ok := output.SoftmaxInput(); ok {
		return softmaxActivation, logits
	}
	if logits, ok := output.SoftmaxInputAlong(1); ok && len(output.Shape()) > minSpatialRank {
		return channelSoftmaxActivation, logits
	}
	return noActivation, output
}

func (a outputActivation) applyActivation(logits graph.Node) graph.Node {
	switch a {
	case sigmoidActivation:
		return logits.Sigmoid()
	case softmaxActivation:
		return logits.Softmax(-1)
	case channelSoftmaxActivation:
		return logits.Softmax(1)
	}
	return logits
}

// A probabilityTrace follows the result of an activation through the layers that
// preserve probabilities: pooling, flattening and, in inference, dropout.
type probabilityTrace struct {
	node       graph.Node // the latest output of such a layer
	activation outputActivation
	hasDropout bool
}

// traceProbabilities returns y, which one of those layers computed from x.
func (s *Scope) traceProbabilities(x, y graph.Node, isDropout bool) graph.Node {
	if !s.net.isTracing {
		return y
	}
	trace := &s.net.probabilities
	if x != trace.node {
		activation, _ := splitActivation(x)
		*trace = probabilityTrace{activation: activation}
	}
	trace.node, trace.hasDropout = y, trace.hasDropout || isDropout
	return y
}

// findOutputActivation sets the head's activation from the output of a traced net.
func (h *head) findOutputActivation(net *Net, output graph.Node) {
	h.outputActivation, _ = splitActivation(output)
	if trace := net.probabilities; h.outputActivation == noActivation && trace.node == output && trace.activation != noActivation {
		h.outputActivation, h.hasLayersAfterActivation, h.hasDropoutAfterActivation = trace.activation, true, trace.hasDropout
	}
}

// convertToLossInput returns what a loss takes for the head's output. A cross-entropy
// loss finds the logits of an activation only if it is the last op, so probabilities
// that have since been pooled are converted back to logits.
func (h *head) convertToLossInput(loss Loss, output graph.Node, isTraining bool) graph.Node {
	if !h.hasLayersAfterActivation {
		return output
	}
	_, isBinary := loss.(BinaryCrossEntropy)
	_, isCategorical := loss.(CrossEntropy)
	if !isBinary && !isCategorical || h.outputsAreLogits(loss) {
		return output
	}
	if isTraining && h.hasDropoutAfterActivation {
		return output.Graph().Errorf("%v needs probabilities, but dropout after the final activation zeroes and rescales them; move the dropout before it", loss)
	}
	const epsilon = 1e-12 // It keeps the logarithms finite.
	logits := output.Shift(epsilon).Log()
	if isBinary {
		logits = logits.Sub(output.Neg().Shift(1).ReLU().Shift(epsilon).Log())
	}
	return logits
}

// outputsAreLogits reports whether a classifier that is trained with loss
// outputs logits rather than probabilities.
func (h *head) outputsAreLogits(loss Loss) bool {
	switch loss.(type) {
	case SquaredError, Huber:
		return false
	case CrossEntropy:
		return h.outputActivation != softmaxActivation && h.outputActivation != channelSoftmaxActivation
	case BinaryCrossEntropy:
		return h.outputActivation != sigmoidActivation
	}
	return h.outputActivation == noActivation
}
