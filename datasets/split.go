package datasets

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// Subset returns the examples at the given indices, in that order.
func (s *Set) Subset(examples []int) (*Set, error) {
	if len(examples) == 0 {
		return nil, errors.New("expected at least 1 example index, got 0")
	}
	if low, high := slices.Min(examples), slices.Max(examples); low < 0 || high >= s.Len() {
		return nil, fmt.Errorf("example indices %d to %d are out of range for %d examples", low, high, s.Len())
	}
	return s.selectExamples(examples), nil
}

// Head returns the first n examples, or all if there are fewer, and at least one.
func (s *Set) Head(n int) *Set { return s.selectExamples(shapes.Iota(min(max(n, 1), s.Len()))) }

// Shuffle returns the examples in a random order that depends only on the seed.
func (s *Set) Shuffle(seed uint64) *Set { return s.selectExamples(s.drawPermutation(seed)) }

func (s *Set) selectExamples(examples []int) *Set { return (*Set)(s.getStorage().Select(examples)) }

func (s *Set) drawPermutation(seed uint64) []int { return rand.New(rand.NewPCG(seed, 0)).Perm(s.Len()) }

// Split holds out a random fraction of the examples, which depends only on the seed. It is
// stratified: each class contributes that fraction, to within one example. Both sets keep their order.
func (s *Set) Split(fraction float64, seed uint64) (remaining, holdout *Set, err error) {
	holdoutCount := int(math.Round(fraction * float64(s.Len())))
	if !(fraction > 0 && fraction < 1) || holdoutCount == 0 || holdoutCount == s.Len() {
		return nil, nil, fmt.Errorf("holding out a fraction %v of %d examples leaves one split empty", fraction, s.Len())
	}
	order := s.drawPermutation(seed)
	if s.getStorage().Classes() != nil && len(s.TargetShape()) == 0 {
		order = s.sortByClass(order)
	}
	// Systematic sampling of the sorted list stratifies the sample.
	isHeldOut, count := make([]bool, len(order)), int64(0)
	for i, example := range order {
		if quota := (int64(i+1)*int64(holdoutCount) + int64(len(order)/2)) / int64(len(order)); count < quota {
			isHeldOut[example] = true
			count++
		}
	}
	remainingIndices, holdoutIndices := make([]int, 0, len(order)-holdoutCount), make([]int, 0, holdoutCount)
	for example := range isHeldOut {
		if isHeldOut[example] {
			holdoutIndices = append(holdoutIndices, example)
		} else {
			remainingIndices = append(remainingIndices, example)
		}
	}
	return s.selectExamples(remainingIndices), s.selectExamples(holdoutIndices), nil
}

// sortByClass is a stable bucket sort of example indices by their labels.
func (s *Set) sortByClass(examples []int) []int {
	classCount := len(s.getStorage().Classes())
	buckets := make([][]int, classCount+1)
	for _, example := range examples {
		label := s.getStorage().Label(example)
		if label < 0 || label > classCount { // A loss may ignore such a label.
			label = classCount
		}
		buckets[label] = append(buckets[label], example)
	}
	return slices.Concat(buckets...)
}
