package dataset

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/preprocess"
)

// A provider reads examples on demand, one call at a time.
type provider struct {
	readExample func(index int, input, target []float64) error
	hasLabels   bool

	mu            sync.Mutex
	input, target []float64
}

// NewOnDemand returns a set of exampleCount examples that it does not store. classes may be nil.
func NewOnDemand(exampleCount int, inputShape, targetShape []int, classes []string, readExample func(index int, input, target []float64) error) *Set {
	s := &Set{classes: classes}
	s.inputs.Array, s.targets.Array = array.Array{Len: exampleCount, Shape: inputShape}, array.Array{Len: exampleCount, Shape: targetShape}
	s.provider = &provider{
		readExample: readExample, hasLabels: classes != nil,
		input: make([]float64, s.inputs.ExampleSize()), target: make([]float64, s.targets.ExampleSize()),
	}
	return s
}

// HasProvider reports whether the set reads its examples on demand.
func (s *Set) HasProvider() bool { return s.provider != nil }

// WithTargetCheck returns a set with a provider whose batches fail if checkRange rejects
// a target other than ignored, which may be nil.
func (s *Set) WithTargetCheck(ignored *int, checkRange func(low, high float64) error) *Set {
	result := *s
	result.checkTarget = func(target float64) error {
		if ignored != nil && target == float64(*ignored) {
			return nil
		}
		return checkRange(target, target)
	}
	return &result
}

// readRow reads and validates one example, and passes its buffers to consume.
func (p *provider) readRow(row int, consume func(input, target []float64)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.input)
	clear(p.target)
	if err := p.readExample(row, p.input, p.target); err != nil {
		return fmt.Errorf("reading example %d: %w", row, err)
	}
	isNotFinite := func(x float64) bool { return !numeric.IsFinite(x) }
	if slices.ContainsFunc(p.input, isNotFinite) || slices.ContainsFunc(p.target, isNotFinite) {
		return fmt.Errorf("example %d contains NaN or Inf", row)
	}
	for _, label := range p.target {
		// The valid range depends on the loss, which may ignore a label; see WithTargetCheck.
		if p.hasLabels && label != math.Trunc(label) {
			return fmt.Errorf("expected integer labels, got label %v in example %d", label, row)
		}
	}
	consume(p.input, p.target)
	return nil
}

// fillFromProvider is FillPartition for valid arguments and one partition.
func (s *Set) fillFromProvider(inputs, targets *tensor.Dense, examples []int) error {
	targetValues, targetSize := dense.Vector(targets), s.targets.ExampleSize()
	for i, example := range examples {
		err := s.provider.readRow(s.getRow(example), func(input, target []float64) {
			storeScaledRow(inputs, i, s.inputs, input)
			storeScaledRow(targets, i, s.targets, target)
		})
		if err != nil {
			return err
		}
		for j := 0; j < targetSize && s.checkTarget != nil; j++ {
			if err := s.checkTarget(targetValues.At(i*targetSize + j)); err != nil {
				return fmt.Errorf("example %d: %w", s.getRow(example), err)
			}
		}
	}
	return nil
}

// storeScaledRow applies the scales of layout to values, and stores them as one row of dst.
func storeScaledRow(dst *tensor.Dense, row int, layout preprocess.Array, values []float64) {
	layout.Len, layout.Float64s = 1, values
	if dst.Dtype() == tensor.Float32 {
		preprocess.Gather(dense.Data[float32](dst)[row*len(values):], &layout, []int{0}, nil, 0, 1)
	} else {
		preprocess.Gather(dense.Data[float64](dst)[row*len(values):], &layout, []int{0}, nil, 0, 1)
	}
}

// getStoredSample returns s if it stores its examples, and otherwise a stored set of
// evenly spaced ones. It skips an example that cannot be read, which FillPartition reports.
func (s *Set) getStoredSample() *Set {
	const maxSampleSize = 64
	if s.provider == nil {
		return s
	}
	sample, sampleSize := *s, min(s.Len(), maxSampleSize)
	sample.provider, sample.rows, sample.inputs.Len, sample.targets.Len = nil, nil, 0, 0
	for i := range sampleSize {
		_ = s.provider.readRow(s.getRow(i*s.Len()/sampleSize), func(input, target []float64) {
			sample.inputs.Float64s, sample.targets.Float64s = append(sample.inputs.Float64s, input...), append(sample.targets.Float64s, target...)
			sample.inputs.Len++
			sample.targets.Len++
		})
	}
	return &sample
}
