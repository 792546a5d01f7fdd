package datasets

import (
	"fmt"
	"slices"

	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/preprocess"
)

// A Split specifies how to divide a source. Splits are seeded and stratified.
type Split struct {
	// Holdout is the fraction to test on. If it is zero, the test set is the
	// source's own, if it has one.
	Holdout float64
	// Validation is the fraction of the rest to validate on. If it is not zero and the
	// source has both a test and a validation set, that validation set is used instead.
	Validation float64
	Seed       uint64
}

// Data is a prepared source. Test and Validation may be nil.
type Data struct {
	Train, Test, Validation *Set
	// NeedsStandardization is set if the inputs are images or arrays whose scale is far from 1,
	// so that the model should standardize them with [Set.Moments].
	NeedsStandardization bool
	// Notes describe what was inferred, in one sentence each.
	Notes []string
}

// Prepare splits a source, fits the preprocessing on its training rows alone, and
// applies it to every split. A model that is trained on the result stores the preprocessing.
func (s *Source) Prepare(split Split) (*Data, error) {
	data, err := s.splitAndFit(split)
	if err != nil {
		return nil, fileio.WrapPathError(s.path, err)
	}
	return data, nil
}

func (s *Source) splitAndFit(split Split) (*Data, error) {
	otherSplits := slices.DeleteFunc([]*preprocess.RawData{s.test, s.validation}, func(d *preprocess.RawData) bool { return d == nil })
	p, err := preprocess.FitTarget(s.train, s.options.toPreprocessOptions(), otherSplits...)
	if err != nil {
		return nil, err
	}
	data, err := s.splitRows(p, split)
	if err != nil {
		return nil, err
	}
	inputs, err := s.fitPreprocessor(p, data)
	if err != nil {
		return nil, err
	}
	p.RobustScaling, data.NeedsStandardization = s.options.RobustScaling, p.NeedsStandardization()
	for _, set := range []*Set{data.Train, data.Test, data.Validation} {
		if set != nil {
			*set = Set(*set.getStorage().WithInputs(p, inputs))
		}
	}
	if split.Holdout == 0 && s.test != nil {
		data.Test, err = transformSplit(p, s.test, s.options.Warn)
		if err != nil {
			return nil, fmt.Errorf("test set: %w", err)
		}
	}
	if s.validation != nil && split.Validation == 0 {
		data.Notes = append(data.Notes, "The validation set is unused, since training does not stop early.")
	} else if s.validation != nil {
		data.Validation, err = transformSplit(p, s.validation, s.options.Warn)
		if err != nil {
			return nil, fmt.Errorf("validation set: %w", err)
		}
	}
	return data, nil
}

// splitRows divides the rows that have a target into sets that have no inputs yet.
func (s *Source) splitRows(p *preprocess.Preprocessor, split Split) (*Data, error) {
	labeled, err := dataset.FromTargets(p, s.train)
	if err != nil {
		return nil, err
	}
	data := &Data{Train: (*Set)(labeled), Notes: append(p.DescribeTarget(s.train), s.notes...)}
	if droppedCount := s.Len() - labeled.Len(); droppedCount > 0 {
		data.Notes = append(data.Notes, fmt.Sprintf("Rows that are dropped because their target is missing: %d.", droppedCount))
	}
	if split.Holdout != 0 {
		data.Train, data.Test, err = data.Train.Split(split.Holdout, split.Seed)
	}
	if err == nil && split.Validation != 0 && s.validation == nil {
		data.Train, data.Validation, err = data.Train.Split(split.Validation, split.Seed)
	}
	return data, err
}

// fitPreprocessor completes p on data.Train, adds notes to data, and returns the inputs of all rows.
func (s *Source) fitPreprocessor(p *preprocess.Preprocessor, data *Data) (*preprocess.Array, error) {
	options, unfitted := s.options.toPreprocessOptions(), *p
	inputs, notes, err := data.Train.getStorage().FitPreprocessor(p, s.train, options)
	if err == nil && options.RobustScaling {
		subsets := []*dataset.Set{data.Train.getStorage()}
		if data.Validation != nil {
			subsets = append(subsets, data.Validation.getStorage())
		}
		if dropped := dataset.DropTargetOutliers(p, inputs, subsets...); dropped != nil {
			data.Notes = append(data.Notes, fmt.Sprintf("Training rows that are dropped because their target is an outlier: %d, such as %g.", len(dropped), dropped[0]))
			*p = unfitted
			inputs, notes, err = subsets[0].FitPreprocessor(p, s.train, options)
		}
	}
	data.Notes = append(data.Notes, notes...)
	return inputs, err
}

func transformSplit(p *preprocess.Preprocessor, data *preprocess.RawData, warn func(string)) (*Set, error) {
	set, err := dataset.FromTargets(p, data)
	if err != nil {
		return nil, err
	}
	inputs, err := p.TransformInputs(data, warn)
	if err != nil {
		return nil, err
	}
	p.CheckRange(inputs, warn)
	return (*Set)(set.WithInputs(p, inputs)), nil
}
