package datasets

import (
	"errors"
	"fmt"
	"slices"

	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/preprocess"
)

// WithSampleWeights returns the set with one weight per example. Subsets and splits keep
// the weights. A loss on the set is the weighted mean of the examples' losses, so a
// weight of 2 counts like a duplicate of the example. Other metrics are not weighted.
func (s *Set) WithSampleWeights(weights []float64) (*Set, error) {
	if len(weights) != s.Len() {
		return nil, fmt.Errorf("expected %d sample weights, one per example, got %d", s.Len(), len(weights))
	}
	for i, weight := range weights {
		if weight < 0 || !numeric.IsFinite(weight) {
			return nil, fmt.Errorf("sample weights must be at least 0 and finite, got %v for example %d", weight, i)
		}
	}
	if slices.Max(weights) == 0 {
		return nil, errors.New("expected at least 1 sample weight above 0")
	}
	return (*Set)(s.getStorage().WithSampleWeights(slices.Clone(weights))), nil
}

// BalancedClassWeights returns classCount weights that are inversely proportional to the
// class frequencies, as scikit-learn's "balanced" weights are. A class that does not occur
// has weight 1. Labels outside 0 to classCount−1, such as an ignored one, are not counted.
func (s *Set) BalancedClassWeights(classCount int) ([]float64, error) {
	if s.getStorage().Classes() == nil {
		return nil, errors.New("class weights need targets that are class labels")
	}
	if classCount < 1 || classCount > preprocess.MaxClasses {
		return nil, fmt.Errorf("classCount must be from 1 to %d, got %d", preprocess.MaxClasses, classCount)
	}
	counts, err := s.getStorage().CountLabels(classCount)
	if err != nil {
		return nil, err
	}
	labelCount, presentCount := 0, 0
	for _, count := range counts {
		labelCount, presentCount = labelCount+count, presentCount+min(count, 1)
	}
	weights := slices.Repeat([]float64{1}, classCount)
	for class, count := range counts {
		if count > 0 {
			weights[class] = float64(labelCount) / (float64(presentCount) * float64(count))
		}
	}
	return weights, nil
}
