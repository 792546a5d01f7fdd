package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
)

func (w workload) newLayerModel() (*nn.Model, error) {
	layers, err := nn.ParseLayers(w.Layers, 0)
	if err != nil {
		return nil, err
	}
	return nn.Config{}.New(w.InputShape, layers...)
}

// describeModel returns w with the ParameterCount and OutputShape that the peer's model must have.
func (w workload) describeModel() (workload, error) {
	model, err := w.newLayerModel()
	if err != nil {
		return w, err
	}
	w.ParameterCount, w.OutputShape = model.Weights().Len(), model.OutputShape()
	return w, nil
}

// prepareLayerTraining returns the trainer, model and random data of a layer workload.
// A model whose output is a vector classifies; any other minimizes the mean squared error.
func (w workload) prepareLayerTraining() (nn.Trainer, *nn.Model, *datasets.Set, error) {
	trainer := w.newTrainer()
	if name := trainer.Method.Describe().Name; name != w.Method {
		return trainer, nil, nil, fmt.Errorf("expected the method %s, got %s", w.Method, name)
	}
	model, err := w.newLayerModel()
	if err != nil {
		return trainer, nil, nil, err
	}
	rng := rand.New(rand.NewPCG(0, 0))
	targets := sampleIndices(rng, 0, classCount, w.ExampleCount, nil)
	if len(model.OutputShape()) > 1 {
		trainer.Loss, targets = nn.SquaredError{}, sampleNormal(rng, w.ExampleCount, model.OutputShape())
	}
	data, err := datasets.FromTensors(w.sampleInputs(rng), targets)
	return trainer, model, data, err
}

func (w workload) sampleInputs(rng *rand.Rand) *tensor.Dense {
	switch {
	case w.TokenCount == 0:
		return sampleNormal(rng, w.ExampleCount, w.InputShape)
	case w.Variant != paddedVariant:
		return sampleIndices(rng, 0, w.TokenCount, w.ExampleCount, w.InputShape)
	}
	tokens, length := sampleIndices(rng, 1, w.TokenCount, w.ExampleCount, w.InputShape), w.InputShape[0]
	for i := range w.ExampleCount {
		end := (i + 1) * length
		clear(tokens.Ints()[end-i%(length/2) : end])
	}
	return tokens
}

func sampleNormal(rng *rand.Rand, exampleCount int, exampleShape []int) *tensor.Dense {
	return generateTensor(exampleCount, exampleShape, func() float32 { return float32(rng.NormFloat64()) })
}

// sampleIndices returns uniform integers in [low, high).
func sampleIndices(rng *rand.Rand, low, high, exampleCount int, exampleShape []int) *tensor.Dense {
	return generateTensor(exampleCount, exampleShape, func() int { return low + rng.IntN(high-low) })
}

func generateTensor[T int | float32](exampleCount int, exampleShape []int, generateElement func() T) *tensor.Dense {
	shape := append(tensor.Shape{exampleCount}, exampleShape...)
	elements := make([]T, shape.TotalSize())
	for i := range elements {
		elements[i] = generateElement()
	}
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(elements))
}

func timeLayerSteps(w workload, period time.Duration) (float64, error) {
	trainer, model, data, err := w.prepareLayerTraining()
	if err != nil {
		return 0, err
	}
	return timeSteps(trainer, model, data, period)
}
