package main

import (
	"cmp"
	"errors"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
)

// sequenceFlags override what the model implies about NumPy inputs.
type sequenceFlags struct {
	InputType string   `placeholder:"tokens|sequences|features" help:"How to read NumPy inputs. By default, a model that starts with embedding takes tokens, one with sequence layers takes sequences, and any other takes features or images."`
	Padding   *float64 `placeholder:"VALUE" help:"The value of padded positions, which are not scaled. The default is that of the model's masking or padding_idx."`
}

// applyModelDefaults sets the flags that were not given from the layers of --model or --init.
func (f *sequenceFlags) applyModelDefaults(model *modelFlags) error {
	if err := model.readInitFile(); err != nil {
		return err
	}
	modelSpec := cmp.Or(model.Model, model.initLayers)
	if modelSpec == "" && f.InputType == datasets.Tokens {
		return errors.New("--input-type tokens needs a --model that starts with embedding")
	}
	if modelSpec == "" {
		return nil
	}
	layers, err := nn.ParseLayers(modelSpec, 1)
	if err != nil {
		return err
	}
	inputType, padding := nn.InferInputType(layers...)
	f.InputType = cmp.Or(f.InputType, inputType)
	if f.readsSequences() {
		f.Padding = cmp.Or(f.Padding, padding)
	}
	return nil
}

func (f sequenceFlags) readsSequences() bool {
	return f.InputType == datasets.Tokens || f.InputType == datasets.Sequences
}
