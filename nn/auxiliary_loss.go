package nn

import (
	"slices"

	"github.com/descent/descent/graph"
)

// An auxiliaryLoss is the argument of one call of [Scope.AddLoss].
type auxiliaryLoss struct {
	name  string
	value graph.Node
}

// AddLoss adds an auxiliary loss, such as the KL term of a variational autoencoder, to the loss
// of training and of evaluation. Losses of the same name are reported as their sum.
//
// The loss is either a vector with one element per example, which is averaged with any
// sample weights, or a scalar, which is added as it is. A scalar may depend on the
// whole batch, so it keeps a large training batch from being split into micro-batches.
func (s *Scope) AddLoss(name string, loss graph.Node) {
	if loss == (graph.Node{}) || loss.Graph() != s.net.graph {
		s.Errorf("auxiliary loss %q is not a node of the layer's graph", name)
		return
	}
	s.net.auxiliaryLosses = append(s.net.auxiliaryLosses, auxiliaryLoss{name, loss})
	switch shape := loss.Shape(); {
	case len(shape) > 1 || len(shape) == 1 && shape[0] != s.net.rowCount:
		s.Errorf("auxiliary loss %q has shape %v; it must be a scalar, or have one element for each of the %d examples", name, shape, s.net.rowCount)
	case len(shape) == 0 && s.net.isTracing:
		s.net.model.hasBatchLoss = true
	}
}

// AuxiliaryLoss returns the sum of the losses that layers have added with [Scope.AddLoss]
// in all forward passes, each averaged over its batch. With names, it sums only those losses.
// Without names, it is zero if there are no such losses.
func (n *Net) AuxiliaryLoss(names ...string) graph.Node {
	total := n.graph.Scalar(0)
	for _, name := range names {
		if !slices.ContainsFunc(n.auxiliaryLosses, func(a auxiliaryLoss) bool { return a.name == name }) {
			return n.graph.Errorf("no layer has added an auxiliary loss named %q", name)
		}
	}
	for _, part := range n.buildAuxiliaryLosses(graph.Node{}) {
		if len(names) == 0 || slices.Contains(names, part.name) {
			total = total.Add(part.computeMean())
		}
	}
	return total
}

// buildAuxiliaryLosses returns one part for each call of AddLoss. sampleWeights may be the zero Node.
func (n *Net) buildAuxiliaryLosses(sampleWeights graph.Node) (parts []lossPart) {
	for _, loss := range n.auxiliaryLosses {
		terms := lossTerms{values: loss.value}
		if len(loss.value.Shape()) > 0 {
			terms = terms.applyWeights(sampleWeights)
		}
		parts = append(parts, lossPart{loss.name, terms.reduce(), 1})
	}
	return parts
}
