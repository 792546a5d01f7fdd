package nn

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/internal/checkpoint"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/optim"
)

// The metadata of a loop's checkpoint. Each entry of a LoopState is one tensor of bytes.
const (
	loopVersionKey = "descent.loop"
	loopVersion    = "1"
	loopStepKey    = "descent.step"
)

// A LoopState names everything that a custom training loop needs to resume bit for bit.
// Settings, such as an optimizer's learning rate, come from the program and are not saved.
type LoopState struct {
	Models     map[string]*Model
	Optimizers map[string]*optim.Optimizer
	// Vectors holds parameters that belong to no model. They are restored in place.
	Vectors map[string]optim.Vector
	// Data holds pointers to other values, such as a replay buffer or a *rand.PCG, which
	// encoding/gob encodes. Restoring assigns a new value through each pointer.
	Data map[string]any
}

// A loopEntry is one item of a LoopState.
type loopEntry struct {
	encode func() ([]byte, error)
	// restore changes nothing if it returns an error, and otherwise returns the function that reverts it.
	restore func(data []byte) (revert func(), err error)
}

// listEntries returns the entries by their keys in the file.
func (l LoopState) listEntries() (map[string]loopEntry, error) {
	entries := map[string]loopEntry{}
	for name, model := range l.Models {
		if model == nil {
			return nil, fmt.Errorf("model %q is nil", name)
		}
		entries["model."+name] = loopEntry{model.encodeFile, model.restoreFile}
	}
	for name, optimizer := range l.Optimizers {
		if optimizer == nil {
			return nil, fmt.Errorf("optimizer %q is nil", name)
		}
		entries["optimizer."+name] = newConvertedEntry(optimizer.State, optimizer.Restore)
	}
	for name, v := range l.Vectors {
		entries["vector."+name] = newConvertedEntry(v.Clone, func(stored optim.Vector) error {
			if stored.Len() != v.Len() || (stored.Float32s() == nil) != (v.Float32s() == nil) {
				return fmt.Errorf("its length, %d, or its element type differs from that of the vector of length %d", stored.Len(), v.Len())
			}
			v.Copy(stored)
			return nil
		})
	}
	for name, pointer := range l.Data {
		entries["data."+name] = loopEntry{
			func() ([]byte, error) { return checkpoint.EncodeValue(pointer) },
			func(data []byte) (func(), error) { return checkpoint.DecodeValue(data, pointer) },
		}
	}
	return entries, nil
}

// newConvertedEntry returns the entry of an item whose state is a T.
func newConvertedEntry[T any](getState func() T, setState func(T) error) loopEntry {
	return loopEntry{
		func() ([]byte, error) { return checkpoint.EncodeValue(new(getState())) },
		func(data []byte) (revert func(), err error) {
			var state T
			if _, err := checkpoint.DecodeValue(data, &state); err != nil {
				return nil, err
			}
			previous := getState()
			// Only a state that is not finite, and so of no further use, cannot be set again.
			return func() { _ = setState(previous) }, setState(state)
		},
	}
}

// restoreFile is LoadWeights for a file that the same model wrote.
func (m *Model) restoreFile(data []byte) (revert func(), err error) {
	file, err := modelfile.Read(bytes.NewReader(data))
	switch {
	case err != nil:
		return nil, err
	case file.Header == nil:
		return nil, errors.New("it has no model header")
	case file.Header.Layers != m.String() || file.Header.Dtype != m.Dtype().String():
		return nil, fmt.Errorf("it was %q in %s, but is now %q in %v", file.Header.Layers, file.Header.Dtype, m, m.Dtype())
	}
	if err := m.access.beginWrite(); err != nil {
		return nil, err
	}
	defer m.access.endWrite()
	previousMetadata, previousValues := *m.getMetadata(), map[*Param]*tensor.Dense{}
	for _, p := range slices.Concat(m.tensors, m.boundTensors) {
		previousValues[p] = wrapVector(dense.Vector(p.Value).Clone(), p.shape)
	}
	return func() {
		assignTensors(previousValues)
		m.setMetadata(previousMetadata)
	}, m.loadFile(file, LoadOptions{})
}

// Save writes the state, and the number of completed steps, to one file, which it replaces atomically.
func (l LoopState) Save(path string, stepCount int) error {
	data, err := l.encodeArchive(stepCount)
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return atomicfile.WriteFile(path, data)
}

func (l LoopState) encodeArchive(stepCount int) ([]byte, error) {
	entries, err := l.listEntries()
	if err != nil {
		return nil, err
	}
	archive := modelfile.Archive{
		Metadata: map[string]string{loopVersionKey: loopVersion, loopStepKey: strconv.Itoa(stepCount)}, Tensors: map[string]modelfile.Tensor{},
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		data, err := entries[key].encode()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		archive.Tensors[key] = modelfile.EncodeBytes(data)
	}
	return archive.Encode()
}

// Resume restores the state from a file that [LoopState.Save] wrote for the same names, and returns
// the number of completed steps. If there is no file at path, it changes nothing and returns 0.
// Models are restored in place, so their graphs remain valid. After an error, all values are as they were.
func (l LoopState) Resume(path string) (stepCount int, err error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	archive, err := modelfile.ReadArchive(file)
	if err == nil {
		stepCount, err = l.restoreArchive(archive)
	}
	return stepCount, wrapResumeError(path, err)
}

func (l LoopState) restoreArchive(archive *modelfile.Archive) (stepCount int, err error) {
	stepCount, err = strconv.Atoi(archive.Metadata[loopStepKey])
	if err != nil || !archive.HasChecksum || archive.Metadata[loopVersionKey] != loopVersion {
		return 0, fmt.Errorf("it is not a checkpoint from LoopState.Save of format version %s", loopVersion)
	}
	entries, err := l.listEntries()
	if err != nil {
		return 0, err
	}
	keys, storedKeys := slices.Sorted(maps.Keys(entries)), slices.Sorted(maps.Keys(archive.Tensors))
	if !slices.Equal(keys, storedKeys) {
		return 0, fmt.Errorf("it holds %s, expected %s", strings.Join(storedKeys, ", "), strings.Join(keys, ", "))
	}
	var reverts []func()
	for _, key := range keys {
		revert, err := entries[key].restore(archive.Tensors[key].Bytes())
		if err != nil {
			for _, revert := range slices.Backward(reverts) {
				revert()
			}
			return 0, fmt.Errorf("%s: %w", key, err)
		}
		reverts = append(reverts, revert)
	}
	return stepCount, nil
}
