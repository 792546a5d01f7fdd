package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/internal/spec"
	"github.com/descent/descent/nn"
)

// fineTuningFlags choose a model's initial weights, and the layers that are trained.
type fineTuningFlags struct {
	Init         string   `placeholder:"FILE" help:"Start from the weights in a safetensors file, such as PyTorch's. Without --model, use the file's layers if it has any."`
	ReplaceHead  bool     `help:"Train a new last layer for this data instead of loading that of --init."`
	Freeze       []string `placeholder:"LAYERS" help:"Do not train these layers, which are numbered from 0, as in 0-3,5.1."`
	Rename       []string `placeholder:"OLD=NEW" help:"Rename keys of --init, as in fc1=0,fc2=2. '_orig_mod=' removes that prefix."`
	Skip         []string `placeholder:"NAME" help:"Do not load these keys of --init."`
	AllowMissing []string `placeholder:"NAME" help:"Layers or tensors that --init need not have."`

	// These cache the file at Init, which may be a pipe. initLayers is empty if another program wrote it.
	initBytes  []byte
	initLayers string
	initLoss   nn.Loss // It is nil if the file has no built-in loss, or if the head is replaced.
}

// readInitFile fills the cache, if there is a file.
func (f *fineTuningFlags) readInitFile() error {
	if f.Init == "" && (f.ReplaceHead || len(f.Rename)+len(f.Skip)+len(f.AllowMissing) > 0) {
		return errors.New("--replace-head, --rename, --skip and --allow-missing need --init")
	}
	if f.Init == "" || f.initBytes != nil {
		return nil
	}
	stream, err := os.Open(f.Init)
	if err != nil {
		return err
	}
	defer stream.Close()
	var buffer bytes.Buffer
	file, err := modelfile.Read(io.TeeReader(stream, &buffer))
	if err != nil {
		return fmt.Errorf("%s: %w", f.Init, err)
	}
	f.initBytes = buffer.Bytes()
	if file.Header != nil {
		f.initLayers = file.Header.Layers
	}
	if file.Header != nil && !f.ReplaceHead {
		f.initLoss, _ = nn.ParseLoss(file.Header.Loss) // An empty or custom spec is not an error here.
	}
	return nil
}

// deriveSpec returns the layers of the file at Init, with a head of outputCount outputs if ReplaceHead is set.
func (f *fineTuningFlags) deriveSpec(data *datasets.Set, outputCount int) (string, error) {
	switch {
	case f.initLayers == "":
		return "", nil
	case !f.ReplaceHead:
		return f.initLayers, f.checkHead(data, outputCount)
	}
	items, err := spec.Parse(f.initLayers)
	if err != nil {
		return "", err
	}
	// These layers belong to the old task.
	for len(items) > 0 && slices.Contains([]string{"sigmoid", "softmax", "softplus", "tanh", "relu"}, items[len(items)-1].Name) {
		items = items[:len(items)-1]
	}
	if len(items) == 0 || items[len(items)-1].Name != "dense" {
		return "", fmt.Errorf("the model %q does not end in a dense layer, so --replace-head needs the new layers in --model", f.initLayers)
	}
	var text strings.Builder
	for _, item := range items[:len(items)-1] {
		fmt.Fprintf(&text, "%v ", item)
	}
	return fmt.Sprintf("%sdense(%d)", &text, outputCount), nil
}

// loadWeights loads the file at Init into model, if there is one.
func (f *fineTuningFlags) loadWeights(model *nn.Model) error {
	if f.Init == "" {
		return nil
	}
	options := nn.LoadOptions{Rename: map[string]string{}, Skip: f.Skip, AllowMissing: f.AllowMissing, SkipHead: f.ReplaceHead}
	for _, pair := range f.Rename {
		oldName, newName, ok := strings.Cut(pair, "=")
		if _, isDuplicate := options.Rename[oldName]; !ok || isDuplicate {
			return fmt.Errorf("--rename expects OLD=NEW, once for each OLD, got %q", pair)
		}
		options.Rename[oldName] = newName
	}
	if err := model.LoadWeightsWith(bytes.NewReader(f.initBytes), options); err != nil {
		return fmt.Errorf("%s: %w; see --replace-head, --rename, --skip and --allow-missing", f.Init, err)
	}
	return nil
}

// checkHead rejects a file whose head was trained for another number of outputs than
// data needs, unless data has a prefix of its classes.
func (f *fineTuningFlags) checkHead(data *datasets.Set, outputCount int) error {
	model, err := nn.Load(bytes.NewReader(f.initBytes))
	if err != nil {
		return fmt.Errorf("%s: %w", f.Init, err)
	}
	shape, classes, dataClasses := model.OutputShape(), model.Classes(), data.Classes()
	isPrefix := dataClasses != nil && len(dataClasses) <= len(classes) && slices.Equal(classes[:len(dataClasses)], dataClasses)
	isBinary := slices.Equal(shape, []int{1}) && len(dataClasses) == 2 && len(classes) == 2
	if len(shape) != 1 || shape[0] == outputCount || isPrefix || isBinary || slices.Equal(shape, data.TargetShape()) {
		return nil
	}
	return fmt.Errorf("%s has %d outputs, but the data needs %d; give --replace-head to train a new last layer", f.Init, shape[0], outputCount)
}

// listFrozenLayers expands the ranges in Freeze for a model of layerCount layers.
func (f *fineTuningFlags) listFrozenLayers(layerCount int) (names []string, err error) {
	for _, name := range f.Freeze {
		firstText, lastText, _ := strings.Cut(name, "-")
		first, firstErr := strconv.Atoi(firstText)
		last, lastErr := strconv.Atoi(lastText)
		switch {
		case firstErr != nil || lastErr != nil:
			names = append(names, name)
		case first > last || last >= layerCount:
			return nil, fmt.Errorf("--freeze %s is not an increasing range of the layers 0-%d", name, layerCount-1)
		default:
			for i := first; i <= last; i++ {
				names = append(names, strconv.Itoa(i))
			}
		}
	}
	return names, nil
}
