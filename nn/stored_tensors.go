package nn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/internal/shapes"
)

func encodeTensor(t *tensor.Dense) modelfile.Tensor {
	if t.Dtype() == tensor.Float32 {
		return modelfile.EncodeTensor(t.Float32s(), t.Shape())
	}
	return modelfile.EncodeTensor(t.Float64s(), t.Shape())
}

func decodeTensor(stored modelfile.Tensor, dtype tensor.Dtype) (*tensor.Dense, error) {
	values, err := modelfile.DecodeTensor[float64](stored)
	if err != nil {
		return nil, err
	}
	return dense.FromFloat64s(dtype, values, stored.Shape), nil
}

// permuteAxes returns a transposed copy of t, or t itself if axes is empty.
func permuteAxes(t *tensor.Dense, axes []int) *tensor.Dense {
	if len(axes) == 0 {
		return t
	}
	return dense.Transpose(t, axes)
}

// listStoredTensors returns the tensors to read from a file. Files from PyTorch,
// and of format version 1, have no bound tensors.
func (m *Model) listStoredTensors(file *modelfile.File) []*Param {
	tensors := slices.Clone(m.tensors)
	for _, p := range m.boundTensors {
		if _, ok := file.Tensors[p.Name]; ok {
			tensors = append(tensors, p)
		}
	}
	return tensors
}

// checkTensors rejects a file that has a missing or an unexpected tensor, or one of another shape.
func (m *Model) checkTensors(file *modelfile.File) error {
	names, isUsed := slices.Sorted(maps.Keys(file.Tensors)), map[string]bool{}
	for _, p := range m.listStoredTensors(file) {
		isUsed[p.Name] = true
		stored, ok := file.Tensors[p.Name]
		if !ok {
			return m.newMissingTensorError(p.Name, names)
		}
		expectedShape := p.shape
		if p.fileAxes != nil {
			expectedShape = shapes.Permute(p.shape, p.fileAxes)
		}
		if !slices.Equal(stored.Shape, expectedShape) {
			return fmt.Errorf("%s has shape %v in the file, but the model needs %v%s",
				p.Name, tensor.Shape(stored.Shape), tensor.Shape(expectedShape), m.explainInputMismatch(file.Header))
		}
	}
	for _, name := range names {
		// PyTorch's batch normalization stores num_batches_tracked, which a fixed momentum does not use.
		if !isUsed[name] && !strings.HasPrefix(name, modelfile.StatePrefix) && !strings.HasSuffix(name, ".num_batches_tracked") {
			return fmt.Errorf("the file has %q, which is not a tensor of the model %q", name, m)
		}
	}
	return nil
}

func (m *Model) newMissingTensorError(name string, storedNames []string) error {
	return fmt.Errorf("the model %q needs %s, but the file has %.200s", m, name, strings.Join(storedNames, ", "))
}

// explainInputMismatch returns a suffix for an error if a file's model takes other inputs. header may be nil.
func (m *Model) explainInputMismatch(header *modelfile.Header) string {
	switch {
	case header == nil || slices.Equal(header.InputShape, m.inputShape):
		return ""
	case header.Preprocessor != nil && header.Preprocessor.IsTabular():
		return fmt.Sprintf("; its table had %d features, not %d, so the columns, their categories or their missing values differ",
			shapes.Size(header.InputShape), shapes.Size(m.inputShape))
	}
	return fmt.Sprintf("; its inputs had shape %v, not %v", tensor.Shape(header.InputShape), m.InputShape())
}

// decodeTensors returns a file's value for each tensor, in the model's layout.
func (m *Model) decodeTensors(file *modelfile.File) (map[*Param]*tensor.Dense, error) {
	if err := m.checkTensors(file); err != nil {
		return nil, err
	}
	values := map[*Param]*tensor.Dense{}
	for _, p := range m.listStoredTensors(file) {
		value, err := decodeTensor(file.Tensors[p.Name], m.Dtype())
		if err == nil && !dense.Vector(value).IsFinite() {
			err = errWeightsNotFinite
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Name, err)
		}
		values[p] = permuteAxes(value, shapes.Invert(p.fileAxes))
	}
	return values, nil
}

// loadTensors copies a file's tensors into the model. It changes nothing if it returns an error.
func (m *Model) loadTensors(file *modelfile.File) error {
	values, err := m.decodeTensors(file)
	if err != nil {
		return err
	}
	assignTensors(values)
	return nil
}

func assignTensors(values map[*Param]*tensor.Dense) {
	for p, value := range values {
		dense.Vector(p.Value).Copy(dense.Vector(value))
	}
}
