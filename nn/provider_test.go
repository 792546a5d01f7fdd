package nn_test

import (
	"bytes"
	"errors"
	"math"
	"path/filepath"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

type functionProvider struct {
	info datasets.ProviderInfo
	read func(index int, input, target []float64) error
}

func (p functionProvider) Describe() datasets.ProviderInfo { return p.info }
func (p functionProvider) ReadExample(index int, input, target []float64) error {
	return p.read(index, input, target)
}

func TestProviderTrainsLikeStoredData(t *testing.T) {
	const exampleCount = 2100 // Newton then reads micro-batches from several threads.
	x, labels, readCount := newRandomTensor(1, exampleCount, 4), make([]int, exampleCount), 0
	for i := range labels {
		labels[i] = i % 3
	}
	stored := must(datasets.FromTensors(x, tensor.New(tensor.WithBacking(labels))))
	onDemand := must(datasets.FromProvider(functionProvider{
		datasets.ProviderInfo{Len: exampleCount, InputShape: tensor.Shape{4}, Classes: stored.Classes()},
		func(index int, input, target []float64) error {
			readCount++ // The race detector checks that calls do not overlap.
			copy(input, x.Float64s()[4*index:])
			target[0] = float64(labels[index])
			return nil
		},
	}))
	if readCount != 0 {
		t.Errorf("FromProvider read %d examples, expected 0", readCount)
	}
	for spec, batchSize := range map[string]int{"adam": 100, "newton": nn.FullBatch} {
		train := func(data *datasets.Set, epochCount int, checkpointPath string) ([]byte, float64) {
			model := newModel(nn.Config{}, data.Shape(), "dense(3)")
			trainer := nn.Trainer{
				Method: must(optim.Parse(spec)), Batch: batchSize, Epochs: epochCount, Test: data.Shuffle(1).Head(50),
				Checkpoint: checkpointPath, Resume: checkpointPath != "",
			}
			loss := must(trainer.Fit(t.Context(), model, data)).Test.Loss
			return encodeModel(model), loss
		}
		path := filepath.Join(t.TempDir(), "run")
		train(onDemand, 1, path)
		actual, actualLoss := train(onDemand, 2, path)
		if expected, expectedLoss := train(stored, 2, ""); !bytes.Equal(actual, expected) || actualLoss != expectedLoss {
			t.Errorf("%s: the weights differ, or the test loss is %v instead of %v", spec, actualLoss, expectedLoss)
		}
	}
	remaining, holdout, err := onDemand.Split(0.1, 1)
	if must(remaining, err).Len() != 1890 || holdout.Fingerprint() == remaining.Fingerprint() {
		t.Errorf("the split kept %d examples, or both sets have one fingerprint", remaining.Len())
	}
}

func TestProviderErrorsNameTheExample(t *testing.T) {
	for expected, read := range map[string]func(input, target []float64) error{
		"reading example 7: disk failure": func(_, _ []float64) error { return errors.New("disk failure") },
		"example 7 contains NaN":          func(input, _ []float64) error { input[0] = math.NaN(); return nil },
		"label 0.5 in example 7":          func(_, target []float64) error { target[0] = 0.5; return nil },
		"labels below 2, got 2":           func(_, target []float64) error { target[0] = 2; return nil },
	} {
		data := must(datasets.FromProvider(functionProvider{
			datasets.ProviderInfo{Len: 10, InputShape: tensor.Shape{2}, Classes: []string{"no", "yes"}},
			func(index int, input, target []float64) error {
				if index == 7 {
					return read(input, target)
				}
				return nil
			},
		}))
		_, err := nn.Trainer{Method: optim.NewSGD(0.1), Batch: 4, Epochs: 1}.Fit(t.Context(), newModel(nn.Config{}, data.Shape(), "dense(2)"), data)
		expectError(t, err, expected)
	}
}

func TestProviderTargetsAreValidatedBeyondTheSample(t *testing.T) {
	for _, c := range []struct {
		classes                            []string
		target                             float64
		layerSpec, lossSpec, expectedError string
	}{
		{[]string{"a", "b"}, -1, "dense(1)", "binary-cross-entropy", "example 7: expected class labels of at least 0"},
		{[]string{"a", "b", "c"}, 2, "dense(1)", "binary-cross-entropy", "example 7: the data has 3 classes"},
		{nil, 1.5, "dense(1)", "binary-cross-entropy", "example 7: binary cross-entropy needs targets from 0 to 1"},
		{[]string{"a", "b"}, 255, "dense(2)", "cross-entropy(weights=1 2)", "example 7: expected class labels below 2"},
		{[]string{"a", "b"}, 255, "dense(2)", "cross-entropy(ignore_index=255,weights=1 2)", ""},
	} {
		data := must(datasets.FromProvider(functionProvider{
			datasets.ProviderInfo{Len: 1000, InputShape: tensor.Shape{2}, Classes: c.classes},
			func(index int, _, target []float64) error {
				if index == 7 {
					target[0] = c.target
				}
				return nil
			},
		}))
		model, loss := newModel(nn.Config{}, data.Shape(), c.layerSpec), must(nn.ParseLoss(c.lossSpec))
		_, evaluateErr := model.Evaluate(t.Context(), data, loss)
		_, fitErr := nn.Trainer{Method: optim.NewSGD(0.1), Batch: 100, Epochs: 1, Loss: loss}.Fit(t.Context(), model, data)
		for _, err := range []error{evaluateErr, fitErr} {
			if c.expectedError != "" {
				expectError(t, err, c.expectedError)
			} else if err != nil {
				t.Errorf("%s: %v", c.lossSpec, err)
			}
		}
	}
}
