package nn_test

import (
	"bytes"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestPreprocessingIsKeptAtAnotherSequenceLength(t *testing.T) {
	// Training inputs from 0 to 1 give the model a preprocessor that divides integer inputs by 255.
	values := make([]float64, 4*6*2)
	for i := range values {
		values[i] = float64(i) / 50
	}
	data := must(datasets.FromTensors(dense.Wrap(values, []int{4, 6, 2}), newRandomTensor(1, 4)))
	inputs := tensor.New(tensor.WithShape(1, 7, 2), tensor.WithBacking(slices.Repeat([]uint8{200, 30}, 7)))

	// The source is created for length 5, is trained on length 6, and is reused for length 7.
	const spec = "gru(3) dense(1)"
	source := newModel(nn.Config{Standardize: &nn.Standardization{Mean: 0.5, StdDev: 0.25}}, []int{5, 2}, spec)
	must(nn.Trainer{Method: optim.NewSGD(0.1), Batch: 4, Epochs: 1}.Fit(t.Context(), source, data))
	withLoadedWeights, layers := newModel(nn.Config{}, []int{7, 2}, spec), must(source.Layers())
	if err := withLoadedWeights.LoadWeights(bytes.NewReader(encodeModel(source))); err != nil {
		t.Fatal(err)
	}
	expected := getValues(must(source.Predict(inputs)))
	for name, model := range map[string]*nn.Model{
		"LoadWeights":  withLoadedWeights,
		"model layer":  must(nn.New(tensor.Shape{7, 2}, source)),
		"Layers":       must(nn.New(tensor.Shape{7, 2}, layers...)),
		"shared layer": must(nn.New(tensor.Shape{5, 2}, nn.Shared("encoder", layers[0]), layers[1])),
	} {
		loaded := must(nn.Load(bytes.NewReader(encodeModel(model))))
		expectClose(t, name, getValues(must(loaded.Predict(inputs))), expected, 1e-6)
	}
}

func TestInputTypeIgnoresSharedNames(t *testing.T) {
	inputType, padding := nn.InferInputType(nn.Shared("embedding", nn.PaddedEmbedding(9, 2, 3)))
	if inputType != datasets.Tokens || padding == nil || *padding != 3 {
		t.Errorf("got %s and padding %v, expected tokens and padding 3", inputType, padding)
	}
	inputType, _ = nn.InferInputType(nn.Shared("conv", nn.GRU{Hidden: 2}))
	if inputType != datasets.Sequences {
		t.Errorf("got %s, expected sequences", inputType)
	}
}
