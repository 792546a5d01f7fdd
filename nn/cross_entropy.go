package nn

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/numeric"
)

// CrossEntropy is the loss for multi-class classification, as PyTorch defines it. The outputs
// are logits, unless their last op is a softmax over the class axis. Targets are labels or probabilities.
type CrossEntropy struct {
	// Smoothing is the fraction of each target's probability that is spread uniformly over all classes.
	Smoothing float64
	// Weights, if set, has one weight per class. For labels, the loss is divided by the sum
	// of their weights instead of their number.
	Weights []float64
	// IgnoreIndex, if set, is a label that counts in neither the loss nor the accuracy, such
	// as new(-100). The loss is zero if every label is ignored.
	IgnoreIndex *int
	// ClassAxis is 1 for a batch of shape (batch, classes, height, width), and -1 if the classes are
	// last. With 0, it is the last axis of vectors and sequences, and for outputs of higher rank it is
	// the axis that the labels lack. If that is ambiguous, the loss returns an error.
	ClassAxis int
}

// Mean implements [Loss].
func (c CrossEntropy) Mean(logits, target graph.Node) graph.Node {
	return c.computeTerms(logits, target).reduce().computeMean()
}

func (c CrossEntropy) computeTerms(logits, target graph.Node) lossTerms {
	g := logits.Graph()
	lastAxisInput, hasLastAxisSoftmax := logits.SoftmaxInput()
	firstAxisInput, hasFirstAxisSoftmax := logits.SoftmaxInputAlong(1)
	hasFirstAxisSoftmax = hasFirstAxisSoftmax && (len(logits.Shape()) > minSpatialRank || c.ClassAxis == 1)
	if hasLastAxisSoftmax {
		logits = lastAxisInput
	} else if hasFirstAxisSoftmax {
		logits = firstAxisInput
	}
	logits, target, isMoved := moveClassAxisLast(c, logits, target)
	classCount, hasLabels := getLastAxisLength(logits), len(target.Shape()) < len(logits.Shape())
	switch {
	case !(c.Smoothing >= 0 && c.Smoothing < 1):
		g.Errorf("label smoothing must be at least 0 and below 1, not %v", c.Smoothing)
	case classCount < 2:
		g.Errorf("cross-entropy needs at least two outputs; for one, use binary-cross-entropy")
	case hasLastAxisSoftmax && isMoved, hasFirstAxisSoftmax && !hasLastAxisSoftmax && !isMoved:
		g.Errorf("the outputs are a softmax over an axis other than the class axis; remove the softmax, or set class_axis")
	case c.IgnoreIndex != nil && !hasLabels:
		g.Errorf("cross-entropy: ignore_index needs class labels, but the targets are probabilities of shape %v", target.Shape())
	}
	target, isCounted := maskIgnoredLabels(target, c.IgnoreIndex)
	encoded := encodeTarget(logits, target)
	p, terms := encoded.Scale(1-c.Smoothing).Shift(c.Smoothing/float64(classCount)), lossTerms{scale: -float64(classCount)}
	if c.Weights != nil {
		weights := addClassWeights(g, c.Weights, classCount)
		p = p.Mul(weights)
		if hasLabels {
			terms.weights = encoded.Mul(weights).Sum(-1)
		}
	}
	if c.IgnoreIndex != nil {
		p = p.Mul(isCounted.Unsqueeze(-1))
	}
	// A class of probability zero adds nothing, even if its logit is −∞.
	terms.values = graph.Where(p, logits.LogSoftmax(-1), p).Mul(p)
	return terms.applyWeights(isCounted)
}

// String returns the loss's spec.
func (c CrossEntropy) String() string {
	var settings []string
	if c.Smoothing != 0 {
		settings = append(settings, fmt.Sprintf("smoothing=%v", c.Smoothing))
	}
	if c.ClassAxis != 0 {
		settings = append(settings, fmt.Sprintf("class_axis=%d", c.ClassAxis))
	}
	return formatCrossEntropy("cross-entropy", settings, c.IgnoreIndex, c.Weights)
}

// BinaryCrossEntropy is the loss for independent binary outputs, which are
// logits unless their last op is a sigmoid. Targets lie between 0 and 1.
type BinaryCrossEntropy struct {
	// Weights, if set, holds the weights of class 0 and of class 1. The loss is a weighted
	// mean, like [CrossEntropy] with two classes.
	Weights []float64
	// IgnoreIndex, if set, is a target that counts in neither the loss nor the other metrics.
	IgnoreIndex *int
}

// Mean implements [Loss].
func (b BinaryCrossEntropy) Mean(logits, target graph.Node) graph.Node {
	return b.computeTerms(logits, target).reduce().computeMean()
}

func (b BinaryCrossEntropy) computeTerms(logits, target graph.Node) lossTerms {
	if input, ok := logits.SigmoidInput(); ok {
		logits = input
	}
	target, isCounted := maskIgnoredLabels(target, b.IgnoreIndex)
	logits, positive := alignTarget(logits, target)
	negative, terms := positive.Neg().Shift(1), lossTerms{}
	if b.Weights != nil {
		weights := addClassWeights(logits.Graph(), b.Weights, 2)
		negative, positive = negative.Mul(weights.At(0)), positive.Mul(weights.At(1))
		terms.weights = negative.Add(positive)
	}
	// Two terms of one sign cannot cancel, so a small loss keeps its precision.
	terms.values = logits.Neg().Softplus().Mul(positive).Add(logits.Softplus().Mul(negative))
	return terms.applyWeights(isCounted)
}

// String returns the loss's spec.
func (b BinaryCrossEntropy) String() string {
	return formatCrossEntropy("binary-cross-entropy", nil, b.IgnoreIndex, b.Weights)
}

func formatCrossEntropy(name string, settings []string, ignoreIndex *int, weights []float64) string {
	if ignoreIndex != nil {
		settings = append(settings, fmt.Sprintf("ignore_index=%d", *ignoreIndex))
	}
	if weights != nil {
		settings = append(settings, "weights="+strings.Trim(fmt.Sprint(weights), "[]"))
	}
	if settings == nil {
		return name
	}
	return name + "(" + strings.Join(settings, ",") + ")"
}

// getIgnoreIndex returns the label that a loss ignores, or nil.
func getIgnoreIndex(loss Loss) *int {
	switch l := loss.(type) {
	case CrossEntropy:
		return l.IgnoreIndex
	case BinaryCrossEntropy:
		return l.IgnoreIndex
	}
	return nil
}

// checkIgnoreIndex rejects an index that selects one class, but is or could be the name of another.
func checkIgnoreIndex(ignoreIndex *int, classes []string) error {
	if ignoreIndex == nil {
		return nil
	}
	for index, name := range classes {
		value, err := strconv.ParseFloat(name, 64)
		if err == nil && (index == *ignoreIndex) != (value == float64(*ignoreIndex)) {
			return fmt.Errorf("ignore_index=%d is ambiguous, because the class named %s has index %d; number the classes from 0, "+
				"or mark unlabeled examples with a negative label and set datasets.Options.IgnoreIndex", *ignoreIndex, name, index)
		}
	}
	return nil
}

// maskIgnoredLabels replaces each label that equals ignoreIndex by class 0. isCounted is 0 for
// those labels and 1 for the others, or the zero Node if ignoreIndex is nil.
func maskIgnoredLabels(labels graph.Node, ignoreIndex *int) (validLabels, isCounted graph.Node) {
	if ignoreIndex == nil {
		return labels, graph.Node{}
	}
	isCounted = labels.NotEqual(labels.Graph().Scalar(float64(*ignoreIndex)))
	return graph.Where(isCounted, labels, labels.Graph().Scalar(0)), isCounted
}

// addClassWeights validates weights, and adds them to g as a constant.
func addClassWeights(g *graph.Graph, weights []float64, classCount int) graph.Node {
	if len(weights) != classCount || classCount == 0 {
		return g.Errorf("expected %d class weights, one per class of the model, got %d", classCount, len(weights))
	}
	if low, high := slices.Min(weights), slices.Max(weights); !(low >= 0 && high > 0) || !numeric.IsFinite(high) {
		return g.Errorf("class weights must be at least 0, finite and not all 0, got weights from %v to %v", low, high)
	}
	return g.Const(dense.Wrap(weights, []int{classCount}))
}
