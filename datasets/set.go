// Package datasets reads tables, arrays and images, preprocesses them for training,
// and splits and batches the examples.
//
// [Open] does all of that with default settings. [Read] and [Source.Prepare] are its two
// steps, with options. [Classification], [Regression] and [FromTensors] take data in memory.
package datasets

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
)

// A Set is a list of examples, each an input with a target. It is immutable,
// so any number of goroutines and subsets can share its memory.
type Set dataset.Set

func (s *Set) getStorage() *dataset.Set { return (*dataset.Set)(s) }

// Len returns the number of examples.
func (s *Set) Len() int { return s.getStorage().Len() }

// Shape returns the shape of one input. That of an image is (channels, height, width).
func (s *Set) Shape() tensor.Shape { return slices.Clone(s.getStorage().InputShape()) }

// TargetShape returns the shape of one target. A class label is a scalar.
func (s *Set) TargetShape() tensor.Shape { return slices.Clone(s.getStorage().TargetShape()) }

// Classes returns the name of each class, or nil if the targets are not class labels.
func (s *Set) Classes() []string { return slices.Clone(s.getStorage().Classes()) }

// Preparation returns the preprocessing that produced the set. For slices or tensors it
// holds only the scale of images, and is nil for other inputs.
func (s *Set) Preparation() *Preparation { return (*Preparation)(s.getStorage().Preprocessor()) }

// WithClasses returns the set with names for its classes. There may be more names than classes in the set.
func (s *Set) WithClasses(names ...string) (*Set, error) {
	classes := s.getStorage().Classes()
	if classes == nil {
		return nil, errors.New("the targets are not class labels")
	}
	if len(names) < len(classes) {
		return nil, fmt.Errorf("expected at least %d class names, got %d", len(classes), len(names))
	}
	return (*Set)(s.getStorage().WithClasses(slices.Clone(names))), nil
}

// Fill copies the examples at the given indices into row-major tensors of float32 or
// float64, along the first axis. It does not allocate.
//
// The result is the network's input: a table's features and regression targets are scaled.
func (s *Set) Fill(inputs, targets *tensor.Dense, examples []int) error {
	return s.getStorage().FillPartition(inputs, targets, examples, 0, 1)
}

// Tensors returns a copy of all the inputs and targets, in float32 or float64.
// They are in their own units, as a model's Predict takes and returns them.
func (s *Set) Tensors(dtype tensor.Dtype) (inputs, targets *tensor.Dense, err error) {
	inputs, err = dense.New(dtype, shapes.Prepend(s.Len(), s.Shape()))
	if err != nil {
		return nil, nil, err
	}
	targets, err = dense.New(dtype, shapes.Prepend(s.Len(), s.TargetShape()))
	if err != nil {
		return nil, nil, err
	}
	return inputs, targets, s.getStorage().WithoutFeatureScales().FillPartition(inputs, targets, shapes.Iota(s.Len()), 0, 1)
}

// Fingerprint returns a short checksum of the examples and their order.
func (s *Set) Fingerprint() string { return s.getStorage().Fingerprint() }

// Moments returns the mean and the standard deviation of all the inputs' elements.
func (s *Set) Moments() (mean, stdDev float64) { return s.getStorage().InputMoments() }
