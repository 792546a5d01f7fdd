package nn

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/modelfile"
)

// Load reads a saved model or a checkpoint. A file cannot describe custom layers:
// create such a model with [New], and call [Model.LoadWeights].
func Load(r io.Reader) (*Model, error) {
	file, err := modelfile.Read(r)
	if err != nil {
		return nil, err
	}
	if file.Header == nil {
		return nil, errors.New("the file holds weights but does not describe a model; load them into a model with the same layers")
	}
	m, err := traceStoredModel(file.Header)
	if err != nil {
		return nil, err
	}
	// Checking the shapes first keeps a small file from allocating a large model.
	if err := m.checkTensors(file); err != nil {
		return nil, err
	}
	if err := m.allocateTensors(); err != nil {
		return nil, err
	}
	if err := m.loadTensors(file); err != nil {
		return nil, err
	}
	return m, nil
}

// LoadFile is like [Load], but reads the file at path.
func LoadFile(path string) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return loadAndClose(path, file)
}

// LoadFS is like [Load], but reads from a file system, such as an embed.FS.
func LoadFS(fsys fs.FS, name string) (*Model, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	return loadAndClose(name, file)
}

func loadAndClose(name string, file io.ReadCloser) (*Model, error) {
	defer file.Close()
	m, err := Load(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return m, nil
}

// traceStoredModel is traceModel for the model that header describes.
func traceStoredModel(header *modelfile.Header) (*Model, error) {
	dtype, ok := map[string]tensor.Dtype{"float32": tensor.Float32, "float64": tensor.Float64}[header.Dtype]
	if !ok {
		return nil, fmt.Errorf("unknown element type %q", header.Dtype)
	}
	if len(header.Inputs) > 0 {
		return nil, errors.New("the model has named inputs; build it with NewNamed in the program that defines it, and call LoadWeights")
	}
	layers, err := ParseLayers(header.Layers, 0)
	if errors.Is(err, errCustomLayer) {
		return nil, errCustomLayer
	}
	if err != nil {
		return nil, err
	}
	m, err := Config{Dtype: dtype}.traceModel(header.InputShape, layers, header.BatchNormByPosition)
	if err != nil {
		return nil, err
	}
	return m, m.loadMetadata(header)
}

// LoadWeights replaces the weights by those in a safetensors file, such as the
// state_dict of the same layers in a PyTorch nn.Sequential. If this library wrote
// the file, the model also takes its preprocessing, standardization, classes and loss,
// except for what the model's [Config] sets. After an error the model is unchanged.
func (m *Model) LoadWeights(r io.Reader) error { return m.LoadWeightsWith(r, LoadOptions{}) }

// LoadWeightsWith is like [Model.LoadWeights], and can rename and skip keys. A key that is neither
// loaded nor skipped is an error, as is a tensor without a key unless options allow that.
// If it skips a key or keeps a tensor, the model takes only the file's input
// preprocessing and standardization, and not its classes, target scale or loss.
func (m *Model) LoadWeightsWith(r io.Reader, options LoadOptions) error {
	file, err := modelfile.Read(r)
	if err != nil {
		return err
	}
	if err := m.access.beginWrite(); err != nil {
		return err
	}
	defer m.access.endWrite()
	return m.loadFile(file, options)
}

func (m *Model) loadFile(file *modelfile.File, options LoadOptions) error {
	file, isPartial, err := options.adaptFile(file, m)
	if err != nil {
		return err
	}
	original := m.parameterSet
	if err := m.matchBatchNormAxis(file.Header); err != nil {
		return err
	}
	values, err := m.decodeTensors(file)
	switch {
	case err != nil || file.Header == nil:
	case isPartial:
		err = m.loadInputMetadata(file.Header)
	default:
		err = m.loadMetadata(file.Header)
	}
	if err != nil {
		m.replaceParameters(original)
		return err
	}
	assignTensors(values)
	return nil
}

// matchBatchNormAxis gives the model new, zero tensors if a file's batchnorm layers
// normalize another axis of a sequence than the model's do. header may be nil.
func (m *Model) matchBatchNormAxis(header *modelfile.Header) error {
	if header == nil || !m.hasSequenceBatchNorm || header.BatchNormByPosition == m.batchNormByPosition {
		return nil
	}
	converted, err := m.config.allocateModel(m.inputShape, m.layers, header.BatchNormByPosition)
	if err != nil {
		return err
	}
	converted.replaceBoundInstances(m.getBoundInstance)
	m.replaceParameters(converted.parameterSet)
	return nil
}
