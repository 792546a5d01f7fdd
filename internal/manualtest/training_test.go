package main

import (
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/benchmarks"
	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// newSignDataset returns rows whose class is the sign of the first feature.
func newSignDataset(t *testing.T) *datasets.Set {
	t.Helper()
	data, err := datasets.Classification([][]float32{{-1, 1}, {-2, -1}, {1, 1}, {2, -1}}, []int{0, 0, 1, 1})
	check(t, err)
	return data
}

func TestOnlineTrainingSnippet(t *testing.T) {
	ctx, data := t.Context(), newSignDataset(t)
	model, err := nn.New(data.Shape(), nn.Dense(2))
	check(t, err)
	stream := make(chan *datasets.Set, 3)
	stream <- data
	stream <- data.Head(3)
	stream <- data
	close(stream)
	var losses []float64

	learner, err := nn.Trainer{Method: optim.NewAdam(1e-3)}.Online(model)
	check(t, err)
	for batch := range stream { // each a *datasets.Set, of any size
		loss, err := learner.Step(ctx, batch)
		check(t, err)
		losses = append(losses, loss)
	}

	if losses[2] >= losses[0] {
		t.Errorf("got losses %v, expected a decrease", losses)
	}
	clone, err := model.Clone()
	check(t, err)
	clonedWeights := slices.Clone(clone.Weights().Float32s())
	if !slices.Equal(clonedWeights, model.Weights().Float32s()) {
		t.Error("the clone's weights differ from the model's")
	}
	_, err = learner.Step(ctx, data)
	check(t, err)
	if !slices.Equal(clonedWeights, clone.Weights().Float32s()) {
		t.Error("training the model changed its clone")
	}
}

func TestLayerTable(t *testing.T) {
	for _, c := range []struct {
		input, output tensor.Shape
		layers        []nn.Layer
	}{
		{tensor.Shape{1, 18, 18}, tensor.Shape{3}, []nn.Layer{
			nn.Conv(2, 3), nn.BatchNorm(), nn.MaxPool(2), nn.Conv2D{Channels: 3, Kernel: 3, Pad: 1, Stride: 1},
			nn.AvgPool(2), nn.Pool2D{Size: 2, Stride: 1}, nn.GlobalAvgPool(),
		}},
		{tensor.Shape{5}, tensor.Shape{4}, []nn.Layer{
			nn.Embedding(7, 4), nn.Positions(), nn.Residual(nn.LayerNorm(), nn.Attention{Heads: 2, Causal: true}), nn.GlobalMaxPool(),
		}},
		{tensor.Shape{2, 2}, tensor.Shape{4}, []nn.Layer{
			nn.Flatten(), nn.Shared("tied", nn.Dense(4)), nn.ReLU(), nn.LeakyReLU(0.1), nn.ELU(), nn.GELU(), nn.SiLU(), nn.Tanh(),
			nn.Sigmoid(), nn.Softplus(), nn.Dropout(0.2), nn.Shared("tied", nn.Dense(4)), nn.Frozen(nn.Dense(4)),
		}},
	} {
		model, err := nn.New(c.input, c.layers...)
		check(t, err)
		output, err := model.Predict(newTensor(make([]float32, 2*c.input.TotalSize()), slices.Concat([]int{2}, c.input)...))
		check(t, err)
		if !slices.Equal(output.Shape()[1:], c.output) {
			t.Errorf("%v has output shape %v, expected rows of %v", model, output.Shape(), c.output)
		}
	}
}

func TestControlTable(t *testing.T) {
	data := newSignDataset(t)
	model, err := nn.Config{Seed: 1}.New(data.Shape(), nn.Dense(2))
	check(t, err)
	schedule, err := optim.ParseSchedule("warmup(2) cosine")
	check(t, err)
	last, err := nn.Trainer{
		Method: &optim.Controlled{Method: optim.NewAdam(0.1), Clip: 1, WeightDecay: 0.01, Average: 0.5},
		Batch:  2, Epochs: 30, Tolerance: 1e-9, L2: 1e-4, Loss: nn.CrossEntropy{Smoothing: 0.1}, Schedule: schedule,
		Validation: data, Patience: 10, KeepBest: true, Test: data,
	}.Fit(t.Context(), model, data)
	check(t, err)
	if last.Test.Accuracy != 1 {
		t.Errorf("accuracy = %v, expected 1", last.Test.Accuracy)
	}
}

func TestModelEigenvalues(t *testing.T) {
	// The loss is the mean of (wx + b − y)² over x = ±2, so its Hessian is diag(8, 2).
	data, err := datasets.Regression([][]float64{{-2}, {2}}, [][]float64{{0}, {1}})
	check(t, err)
	model, err := nn.New(data.Shape(), nn.Dense(1))
	check(t, err)
	spectrum, err := model.Eigenvalues(t.Context(), data, nn.SquaredError{})
	check(t, err)
	checkClose(t, "eigenvalues", []float64{spectrum.Smallest, spectrum.Largest}, []float64{2, 8}, 1e-4)
}

func TestStudyAcceptsCustomProblemAndMethod(t *testing.T) {
	data := newSignDataset(t)
	results, err := benchmarks.Study{
		Problem: benchmarks.Problem{
			Name: "sign", Train: data, Test: data, Batch: 2, Epochs: 20,
			NewModel: func(seed uint64) (*nn.Model, error) { return nn.Config{Seed: seed}.New(data.Shape(), nn.Dense(2)) },
		},
		Methods: []benchmarks.Entry{{Name: "adam", New: func() optim.Method { return optim.NewAdam(0.1) }}},
		Seeds:   2,
	}.Run(t.Context())
	check(t, err)
	standings, _ := results.Ranking()
	checkClose(t, "accuracy", []float64{standings[0].Accuracy.Mean}, []float64{1}, 0)
}
