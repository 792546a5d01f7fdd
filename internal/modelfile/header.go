package modelfile

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/descent/descent/internal/packing"
	"github.com/descent/descent/internal/preprocess"
	"github.com/descent/descent/internal/shapes"
)

// Version is the format version that this release writes. It also reads all earlier ones.
const Version = 2

// A Header describes a model, apart from its tensors. docs/serving.md defines each field.
type Header struct {
	Version         int                      `json:"version"`
	Dtype           string                   `json:"dtype"`
	InputShape      []int                    `json:"input"`
	Layers          string                   `json:"layers"`
	Loss            string                   `json:"loss,omitempty"`
	Standardization *preprocess.Scale        `json:"standardize,omitempty"`
	Classes         []string                 `json:"classes,omitempty"`
	Preprocessor    *preprocess.Preprocessor `json:"preparation,omitempty"`
	// Training is present in checkpoints only, and package checkpoint decodes it.
	Training json.RawMessage `json:"training,omitempty"`

	IsMultiLabel bool `json:"multi_label,omitempty"`
	// BatchNormByPosition makes batchnorm normalize each position of a sequence instead of each feature.
	BatchNormByPosition bool `json:"batchnorm_by_position,omitempty"`
	// BoundStandardizations has an element, which may be nil, for each model that a custom layer binds.
	BoundStandardizations []*preprocess.Scale `json:"bound_standardize,omitempty"`

	// Inputs and Outputs are present if the model has names for them. InputShape is then that of the packed inputs.
	Inputs  packing.Schema `json:"inputs,omitempty"`
	Outputs []Output       `json:"outputs,omitempty"`
}

// An Output is a named output, with the loss that it was trained with.
type Output struct {
	packing.Field
	Loss       string  `json:"loss,omitempty"`
	LossWeight float64 `json:"loss_weight"`
}

// decodeHeader returns a header whose fields have the meanings of the current
// version. Its Version is the stored one.
func decodeHeader(text string) (*Header, error) {
	header := new(Header)
	err := json.Unmarshal([]byte(text), header)
	// A later version may change the type of a field, so its number is checked first.
	if header.Version > Version {
		return nil, fmt.Errorf("the file has format version %d, and this release reads up to %d; upgrade", header.Version, Version)
	}
	if err != nil {
		return nil, fmt.Errorf("the model header is corrupt: %w", err)
	}
	if header.Version <= 1 {
		header.BatchNormByPosition = true
	}
	return header, header.validatePreprocessor()
}

func (h *Header) validatePreprocessor() error {
	if h.Preprocessor == nil {
		return nil
	}
	if !slices.Equal(h.Preprocessor.Shape, h.InputShape) {
		return fmt.Errorf("the stored preprocessing has shape %s, but the model's input has shape %s",
			shapes.Format(h.Preprocessor.Shape), shapes.Format(h.InputShape))
	}
	return h.Preprocessor.Validate()
}
