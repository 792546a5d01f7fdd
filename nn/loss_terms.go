package nn

import "github.com/descent/descent/graph"

// lossTerms is a loss before it is reduced to a weighted mean.
type lossTerms struct {
	// values are the terms, which include their weights.
	values graph.Node
	// scale, if not zero, multiplies their mean.
	scale float64
	// weights has some leading axes of values. It is the zero Node if every weight is 1.
	weights graph.Node
}

// A separableLoss is a mean of terms that each depend on one example.
type separableLoss interface {
	computeTerms(output, target graph.Node) lossTerms
}

// asSeparable checks exact types, because a custom loss may embed a built-in one.
func asSeparable(loss Loss) (_ separableLoss, ok bool) {
	switch loss.(type) {
	case CrossEntropy, BinaryCrossEntropy, SquaredError, Huber, UnreducedLoss:
		return loss.(separableLoss), true
	}
	return nil, false
}

// applyWeights multiplies the weights of the terms by factors, which has some leading
// axes of the values, or is the zero Node.
func (t lossTerms) applyWeights(factors graph.Node) lossTerms {
	if factors == (graph.Node{}) {
		return t
	}
	t.values = t.values.Mul(alignMask(factors, t.values))
	if t.weights != (graph.Node{}) {
		factors = alignMask(factors, t.weights).Mul(alignMask(t.weights, factors))
	}
	t.weights = factors
	return t
}

// reduce returns the mean of the terms, in a form that can be combined with that of other rows.
func (t lossTerms) reduce() weightedMean {
	mean := t.values.Mean()
	if t.scale != 0 {
		mean = t.values.Sum().Scale(t.scale / float64(t.values.Size()))
	}
	if t.weights == (graph.Node{}) {
		return weightedMean{sum: mean}
	}
	return weightedMean{sum: mean.Scale(float64(t.weights.Size())), weightSum: t.weights.Sum()}
}

// A weightedMean is sum/weightSum. If all rows have the same weight, weightSum is
// the zero Node, and sum is the mean itself.
type weightedMean struct{ sum, weightSum graph.Node }

func (w weightedMean) isWeighted() bool { return w.weightSum != graph.Node{} }

// computeMean returns zero, with a zero gradient, if every term is ignored.
func (w weightedMean) computeMean() graph.Node {
	if !w.isWeighted() {
		return w.sum
	}
	return w.sum.Div(graph.Where(w.weightSum, w.weightSum, w.sum.Graph().Scalar(1)))
}
