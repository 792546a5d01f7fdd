package datasets

import (
	"errors"
	"fmt"

	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/internal/preprocess"
)

func (o Options) readsSequences() bool { return o.InputType == Tokens || o.InputType == Sequences }

// checkInputType returns an error if the options for sequences are invalid, or did not apply to source.
func (o Options) checkInputType(source *Source) error {
	switch {
	case o.InputType != "" && o.InputType != Features && !o.readsSequences():
		return fmt.Errorf("--input-type must be tokens, sequences or features, got %q", o.InputType)
	case o.Padding != nil && (!o.readsSequences() || !numeric.IsFinite(*o.Padding)):
		return errors.New("--padding must be finite, and applies only to tokens and sequences")
	case o.readsSequences() && source.train.GetSequenceEncoding() == nil:
		return fmt.Errorf("%s are read from a .npz file, or from a .npy file with a .npy file as --target", o.InputType)
	}
	return nil
}

// chooseSequenceEncoding returns nil unless the inputs are sequences. firstSplit may be nil.
func (r sourceReader) chooseSequenceEncoding(firstSplit *preprocess.RawData) *preprocess.SequenceEncoding {
	switch {
	case r.fitted != nil:
		return r.fitted.Sequence
	case firstSplit != nil:
		return firstSplit.GetSequenceEncoding()
	case r.readsSequences():
		return &preprocess.SequenceEncoding{IsTokens: r.InputType == Tokens, Padding: r.Padding}
	}
	return nil
}
