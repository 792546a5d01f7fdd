package main

import (
	"cmp"
	"slices"
	"strconv"

	"gorgonia.org/tensor"

	"github.com/descent/descent/nn"
)

// modelFlags describe a new model.
type modelFlags struct {
	Model           string `placeholder:"SPEC" help:"A preset or a list of layers; see 'train list'. The default depends on the data, and is mlp for images."`
	Dtype           string `placeholder:"TYPE" enum:"float32,float64" default:"float32" help:"float32, the default, or float64."`
	fineTuningFlags `embed:""`
}

// parseModel returns the arguments from which the model is built.
func (f *modelFlags) parseModel(data *loadedData, seed uint64) (nn.Config, []nn.Layer, error) {
	config := nn.Config{Seed: seed, Standardize: data.standardize}
	if f.Dtype == "float64" {
		config.Dtype = tensor.Float64
	}
	defaults := nn.ChooseDefaults(data.Train)
	layerSpec, err := f.Model, f.readInitFile()
	if err == nil && layerSpec == "" {
		layerSpec, err = f.deriveSpec(data.Train, defaults.Outputs)
	}
	if err != nil {
		return config, nil, err
	}
	layers, err := nn.ParseLayers(cmp.Or(layerSpec, defaults.Model), defaults.Outputs)
	return config, layers, err
}

// checkMemory rejects a model that trainer could not train, before it is allocated.
func (f *modelFlags) checkMemory(trainer nn.Trainer, data *loadedData) error {
	config, layers, err := f.parseModel(data, 0)
	if err != nil {
		return err
	}
	frozenNames, err := f.listFrozenLayers(len(layers))
	if err != nil {
		return err
	}
	for i, layer := range layers {
		if slices.Contains(frozenNames, strconv.Itoa(i)) {
			layers[i] = nn.Frozen(layer)
		}
	}
	return trainer.CheckMemory(config, data.Train, layers...)
}

func (f *modelFlags) newModel(data *loadedData, seed uint64) (*nn.Model, error) {
	config, layers, err := f.parseModel(data, seed)
	if err != nil {
		return nil, err
	}
	model, err := config.New(data.Train.Shape(), layers...)
	if err != nil {
		return nil, err
	}
	if err := f.loadWeights(model); err != nil {
		return nil, err
	}
	frozenNames, err := f.listFrozenLayers(len(layers))
	if err != nil || frozenNames == nil {
		return model, err
	}
	return model.Freeze(frozenNames...)
}
