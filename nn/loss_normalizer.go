package nn

import (
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
)

// A lossNormalizer makes the weighted means in a micro-batch's loss independent of how the
// batch is split. Micro-batches are averaged by row count, so each divides its sums by the
// batch's weight per row times its own row count, instead of by its own weights.
type lossNormalizer struct {
	weightSums []graph.Node // the micro-batch's own, for each weighted part of the loss
	plan       *graph.Plan  // It computes weightSums, and is compiled when a batch is first split.
	// denominators replaces each of weightSums, unless it is zero. It is nil if no part is weighted.
	denominators *tensor.Dense
}

// newLossNormalizer changes the denominators of parts in place.
func newLossNormalizer(g *graph.Graph, parts []lossPart) (n lossNormalizer) {
	var weightedParts []*lossPart
	for i, part := range parts {
		if part.isWeighted() {
			weightedParts, n.weightSums = append(weightedParts, &parts[i]), append(n.weightSums, part.weightSum)
		}
	}
	if weightedParts == nil {
		return n
	}
	n.denominators = dense.Zeros(g.Dtype(), []int{len(weightedParts)})
	denominators := g.Param("denominators", n.denominators)
	for i, part := range weightedParts {
		part.weightSum = graph.Where(denominators.At(i), denominators.At(i), part.weightSum)
	}
	return n
}

// setDenominators takes the result of measureRowWeights, or nil for a batch that is not split.
func (n *lossNormalizer) setDenominators(rowWeights []float64, rowCount int) {
	if n.denominators == nil {
		return
	}
	denominators := dense.Vector(n.denominators)
	denominators.Clear()
	for i, weight := range rowWeights {
		denominators.SetAt(i, weight*float64(rowCount))
	}
}

// measureRowWeights sets p.rowWeights, once per step, if the batch is split and its loss is weighted.
func (p *problem) measureRowWeights() error {
	if p.rowWeights != nil || p.countMicroBatches() == 1 {
		return nil
	}
	first, err := p.getMicroBatch(p.getWorker(0), p.getMicroBatchRows())
	if err != nil || first.normalizer.denominators == nil {
		return err
	}
	rowWeights := make([]float64, len(first.normalizer.weightSums))
	for index := range p.countMicroBatches() {
		b, err := p.loadMicroBatch(p.getWorker(0), index)
		if err != nil {
			return err
		}
		if err := b.normalizer.addWeightSums(rowWeights); err != nil {
			return err
		}
	}
	floats.Scale(1/float64(len(p.batch)), rowWeights)
	p.rowWeights = rowWeights
	return nil
}

// addWeightSums adds the weights of the rows that the micro-batch holds to totals.
func (n *lossNormalizer) addWeightSums(totals []float64) (err error) {
	if n.plan == nil {
		n.plan, err = graph.Compile(n.weightSums...)
		if err != nil {
			return err
		}
		n.plan.SetThreads(1)
	}
	results, err := n.plan.Run()
	for i, result := range results {
		totals[i] += dense.Vector(result).At(0)
	}
	return err
}
