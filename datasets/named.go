package datasets

import (
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dataset"
)

// FromNamedTensors copies a set for a model with named inputs and outputs. The first axis of
// every tensor indexes the examples, and each target has the name of the output that predicts
// it. Targets of an integer type are class indices. Nothing is scaled.
//
// [Set.Shape], [Set.Fill] and [Set.Tensors] present an example's inputs as one vector, in
// which they are flattened and concatenated in the order of their names, and likewise its targets.
func FromNamedTensors(inputs, targets map[string]*tensor.Dense) (*Set, error) {
	set, err := dataset.NewNamed(inputs, targets)
	return (*Set)(set), err
}
