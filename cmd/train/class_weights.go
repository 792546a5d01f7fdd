package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
)

// getIgnoreIndex returns the label that a loss ignores, or nil.
func getIgnoreIndex(loss nn.Loss) *int {
	if l, ok := loss.(nn.CrossEntropy); ok {
		return l.IgnoreIndex
	}
	l, _ := loss.(nn.BinaryCrossEntropy)
	return l.IgnoreIndex
}

// applyClassWeights adds --class-weights to the trainer's loss, which defaults to a cross-entropy.
func (f trainingFlags) applyClassWeights(t *nn.Trainer, model *nn.Model, train *datasets.Set) error {
	if f.ClassWeights == "" {
		return nil
	}
	if train.Classes() == nil {
		return errors.New("the targets are not class labels")
	}
	categorical, isCategorical := t.Loss.(nn.CrossEntropy)
	outputCount := countClassOutputs(model.OutputShape(), categorical.ClassAxis)
	weights, err := f.parseClassWeights(train, max(2, outputCount))
	if err != nil {
		return err
	}
	binary, isBinary := t.Loss.(nn.BinaryCrossEntropy)
	switch {
	case f.Loss != "" && (categorical.Weights != nil || binary.Weights != nil): // Those from --init are replaced.
		return errors.New("--loss already has weights")
	case isCategorical || t.Loss == nil && outputCount > 1:
		categorical.Weights = weights
		t.Loss = categorical
	case outputCount == 1 && (isBinary || t.Loss == nil):
		binary.Weights = weights
		t.Loss = binary
	default:
		return fmt.Errorf("expected --loss cross-entropy, or binary-cross-entropy with 1 output, got %v with %d outputs", t.Loss, outputCount)
	}
	return nil
}

// countClassOutputs returns the length of an output's class axis, which for an image is the channel axis by default.
func countClassOutputs(shape []int, classAxis int) int {
	switch {
	case len(shape) == 0:
		return 1
	case classAxis == 1 || classAxis == 0 && len(shape) >= 3:
		return shape[0]
	}
	return shape[len(shape)-1]
}

func (f trainingFlags) parseClassWeights(train *datasets.Set, classCount int) (weights []float64, err error) {
	if strings.EqualFold(f.ClassWeights, "balanced") {
		return train.BalancedClassWeights(classCount)
	}
	for text := range strings.SplitSeq(f.ClassWeights, ",") {
		weight, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return nil, fmt.Errorf("expected balanced, or numbers that are separated by commas, got %q", f.ClassWeights)
		}
		weights = append(weights, weight)
	}
	if len(weights) != classCount {
		return nil, fmt.Errorf("expected %d weights, in the order of the classes %.80q, got %d", classCount, strings.Join(train.Classes(), ", "), len(weights))
	}
	return weights, nil
}
