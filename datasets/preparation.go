package datasets

import (
	"cmp"
	"errors"

	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/preprocess"
)

// A Preparation is the fitted preprocessing that converts a source's rows to a model's
// inputs and targets. [Source.Prepare] fits it, and a model file stores it as JSON, with
// the fields that docs/data.md and docs/images.md describe. It must not be modified.
//
// Columns become features, in order. A number is one feature, which is NaN if it is missing.
// A category is one-hot. A date is its days since 1970, and then the sine and the cosine of
// its phase in the year, the week and, if it has times, the day. A column that had missing
// values in training ends with an indicator feature. The model scales the features itself,
// so they are always given in their own units.
type Preparation preprocess.Preprocessor

func (p *Preparation) getPreprocessor() *preprocess.Preprocessor {
	return (*preprocess.Preprocessor)(p)
}

// Open reads data to evaluate on, as [Read] does, and applies p to it.
// If the source has its own test set, Open returns that.
func (p *Preparation) Open(path string, options Options) (*Set, error) {
	if err := p.getPreprocessor().Validate(); err != nil {
		return nil, err
	}
	source, err := sourceReader{options, p.getPreprocessor()}.readPath(path)
	if err != nil {
		return nil, err
	}
	return p.Apply(source)
}

// Apply is like [Preparation.Open], for a source that has been read.
func (p *Preparation) Apply(s *Source) (*Set, error) {
	fitted := p.getPreprocessor()
	if err := fitted.Validate(); err != nil {
		return nil, err
	}
	if !fitted.HasTarget() {
		return nil, errors.New("the preparation was fitted on tensors and has no target; use the preparation of the trained model")
	}
	set, err := transformSplit(fitted, cmp.Or(s.test, s.train), s.options.Warn)
	return set, fileio.WrapPathError(s.path, err)
}
