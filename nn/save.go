package nn

import (
	"bytes"
	"fmt"
	"io"

	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/optim"
)

// saveCopyCount is the number of copies of each element that saving holds in memory.
const saveCopyCount = 3

// Save writes the model to a safetensors file, which it replaces atomically. It
// returns an error if a weight is not finite.
func (m *Model) Save(path string) error {
	data, err := m.encodeFile()
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return atomicfile.WriteFile(path, data)
}

// WriteTo is like [Model.Save], but writes to w.
func (m *Model) WriteTo(w io.Writer) (int64, error) {
	data, err := m.encodeFile()
	if err != nil {
		return 0, err
	}
	return bytes.NewReader(data).WriteTo(w)
}

// encodeFile returns the bytes of the model's file, without training state.
func (m *Model) encodeFile() ([]byte, error) {
	if err := m.access.beginRead(); err != nil {
		return nil, err
	}
	defer m.access.endRead()
	file, err := m.buildFile(m.storage)
	if err != nil {
		return nil, err
	}
	return file.Encode()
}

// buildFile returns the model's file, with storage in place of m.storage.
func (m *Model) buildFile(storage optim.Vector) (*modelfile.File, error) {
	if !storage.IsFinite() {
		return nil, errWeightsNotFinite
	}
	if err := m.checkAllocation("saving the model", saveCopyCount*storage.Len()); err != nil {
		return nil, err
	}
	metadata := m.getMetadata()
	file := &modelfile.File{Tensors: map[string]modelfile.Tensor{}, Header: &modelfile.Header{
		Version: modelfile.Version, Dtype: m.Dtype().String(), InputShape: m.inputShape, Layers: m.String(),
		Loss: formatLoss(metadata.loss), Standardization: metadata.standardization, Classes: metadata.classes,
		Preprocessor: metadata.preprocessor, IsMultiLabel: metadata.isMultiLabel, BatchNormByPosition: m.batchNormByPosition,
	}}
	m.storeNamedFields(file.Header)
	for _, instance := range m.listBoundInstances() {
		file.Header.BoundStandardizations = append(file.Header.BoundStandardizations, instance.getMetadata().standardization)
	}
	for i, value := range m.splitStorage(storage) {
		file.Tensors[m.tensors[i].Name] = encodeTensor(permuteAxes(value, m.tensors[i].fileAxes))
	}
	for _, p := range m.boundTensors {
		if !dense.Vector(p.Value).IsFinite() {
			return nil, fmt.Errorf("%s: %w", p.Name, errWeightsNotFinite)
		}
		file.Tensors[p.Name] = encodeTensor(p.Value)
	}
	return file, nil
}
