package nn

import (
	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
)

// batchNodes holds the nodes of one batch that a loss depends on.
type batchNodes struct {
	net                    *Net
	outputNode, targetNode graph.Node
	sampleWeightNode       graph.Node // It is the zero Node if the examples have no weights.
}

// A lossPart is one summand of the total loss, which is multiplied by lossWeight.
type lossPart struct {
	name string // of an output or an auxiliary loss
	weightedMean
	lossWeight float64
}

// buildLossParts returns the parts of the training objective, for a resolved loss.
func (b batchNodes) buildLossParts(data *datasets.Set, loss Loss) (parts []lossPart) {
	for _, t := range b.net.model.listTasks(data, loss) {
		if t.lossWeight != 0 {
			parts = append(parts, b.buildTaskLoss(t, data))
		}
	}
	return append(parts, b.net.buildAuxiliaryLosses(b.sampleWeightNode)...)
}

// selectTask returns the output and the target of one task on data.
func (b batchNodes) selectTask(t task, data *datasets.Set) (output, target graph.Node) {
	if t.outputName == "" {
		return b.outputNode, b.targetNode
	}
	return b.selectNamedTask(t, data)
}

func (b batchNodes) buildTaskLoss(t task, data *datasets.Set) lossPart {
	output, target := b.selectTask(t, data)
	part := lossPart{name: t.outputName, lossWeight: t.lossWeight}
	mask, isTraining := b.findLossMask(t, output, target), b.net.randomKey != graph.Node{}
	output = t.convertToLossInput(t.loss, output, isTraining)
	if separable, ok := asSeparable(t.loss); ok {
		terms := separable.computeTerms(output, target)
		if mask != (graph.Node{}) && !hasLeadingAxes(terms.values.Shape(), mask.Shape()) {
			b.net.graph.Errorf("the output has a padding mask of shape %v, so the loss needs a term per position, but has shape %v", mask.Shape(), terms.values.Shape())
		}
		part.weightedMean = terms.applyWeights(mask).applyWeights(b.sampleWeightNode).reduce()
	} else if b.sampleWeightNode != (graph.Node{}) {
		part.sum = b.net.graph.Errorf("sample weights need the loss of each example, but a custom loss returns only their mean; use an UnreducedLoss")
	} else {
		part.sum = buildScalarLoss(t.loss, output, target)
	}
	return part
}

// findLossMask returns the padding mask of an output that has a target for each position, or the zero Node.
func (b batchNodes) findLossMask(t task, output, target graph.Node) graph.Node {
	mask, ok := b.net.masks.findMask(output)
	isClassAxisFirst, _ := t.findClassAxis()
	arePositionsClasses := isClassAxisFirst || t.hasSoftLabels() && len(t.outputShape) == 1
	if !ok || arePositionsClasses || !hasLeadingAxes(target.Shape(), mask.Shape()) {
		return graph.Node{}
	}
	return mask
}

// buildScalarLoss checks that the result of a custom loss is a scalar.
func buildScalarLoss(loss Loss, output, target graph.Node) graph.Node {
	mean := loss.Mean(output, target)
	if mean.Size() != 1 {
		return output.Graph().Errorf("the loss has shape %v; it must be a scalar", mean.Shape())
	}
	return mean
}

// sumLossParts takes at least one part.
func sumLossParts(parts []lossPart) (total graph.Node) {
	for i, part := range parts {
		mean := part.computeMean()
		if part.lossWeight != 1 {
			mean = mean.Scale(part.lossWeight)
		}
		if i > 0 {
			mean = total.Add(mean)
		}
		total = mean
	}
	return total
}
