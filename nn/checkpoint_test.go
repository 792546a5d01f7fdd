package nn_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// newNoiseSet returns examples with random targets, so that the validation loss soon increases.
func newNoiseSet(seed uint64, n int) *datasets.Set {
	return must(datasets.FromTensors(newRandomTensor(seed, n, 4), newRandomTensor(seed+100, n, 2)))
}

const statefulSpec = "dense(6) batchnorm tanh dropout(0.2) dense(2)"

func newStatefulTrainer(method optim.Method, checkpoint string) nn.Trainer {
	return nn.Trainer{
		Method: method, Schedule: must(optim.ParseSchedule("warmup(3) cosine plateau(0,0.5)")), Batch: 8, Epochs: 4,
		Validation: newNoiseSet(2, 9), KeepBest: true, Seed: 5, Checkpoint: checkpoint, Resume: checkpoint != "",
	}
}

func TestResumeIsBitIdentical(t *testing.T) {
	data := newNoiseSet(1, 21)
	for _, method := range optim.Methods() {
		t.Run(method.Describe().Name, func(t *testing.T) {
			collectLosses := func(ctx context.Context, trainer nn.Trainer, model *nn.Model) (losses []float64, err error) {
				for epoch, err := range trainer.Run(ctx, model, data) {
					if err != nil {
						return losses, err
					}
					losses = append(losses, epoch.TrainLoss, epoch.Validation.Loss)
				}
				return losses, nil
			}
			uninterrupted := newModel(nn.Config{}, data.Shape(), statefulSpec)
			expected := must(collectLosses(t.Context(), newStatefulTrainer(method, ""), uninterrupted))

			trainer := newStatefulTrainer(method, filepath.Join(t.TempDir(), "run"))
			var actual []float64
			var model *nn.Model
			for attempt, err := 0, context.Canceled; errors.Is(err, context.Canceled); attempt++ {
				ctx, cancel := context.WithCancel(t.Context())
				steps := 0
				trainer.Threads, trainer.OnStep = 1+attempt%3, func(nn.Progress) {
					steps++
					if steps == 2 {
						cancel()
					}
				}
				model = newModel(nn.Config{}, data.Shape(), statefulSpec)
				var losses []float64
				losses, err = collectLosses(ctx, trainer, model)
				if err != nil && !errors.Is(err, context.Canceled) {
					t.Fatal(err)
				}
				actual = append(actual, losses...)
			}
			if !slices.Equal(actual, expected) {
				t.Errorf("the losses are %v, expected %v", actual, expected)
			}
			if saved := encodeModel(must(nn.LoadFile(trainer.Checkpoint))); !bytes.Equal(saved, encodeModel(uninterrupted)) || !bytes.Equal(saved, encodeModel(model)) {
				t.Error("the weights differ from those of an uninterrupted run")
			}
		})
	}
}

func TestResumeRejectsOtherSettings(t *testing.T) {
	path, data := filepath.Join(t.TempDir(), "run"), newNoiseSet(1, 21)
	must(newStatefulTrainer(optim.NewAdam(0.01), path).Fit(t.Context(), newModel(nn.Config{}, data.Shape(), statefulSpec), data))
	original := must(os.ReadFile(path))
	type run struct {
		nn.Trainer
		data *datasets.Set
		spec string
	}
	for expected, configure := range map[string]func(*run){
		"the training data was 21 examples":        func(r *run) { r.data = r.data.Shuffle(1) },
		"but is now dense(2)":                      func(r *run) { r.spec = "dense(2)" },
		"the optimizer was adam(lr=0.01,":          func(r *run) { r.Method = optim.NewEve(0.01) },
		"but is now adam(lr=0.02,":                 func(r *run) { r.Method = optim.NewAdam(0.02) },
		"the batch was 8, but is now 4":            func(r *run) { r.Batch = 4 },
		"the seed was 5":                           func(r *run) { r.Seed = 6 },
		"epochs differs, and the schedule depends": func(r *run) { r.Epochs = 9 },
	} {
		r := run{newStatefulTrainer(optim.NewAdam(0.01), path), data, statefulSpec}
		configure(&r)
		_, err := r.Fit(t.Context(), newModel(nn.Config{}, data.Shape(), r.spec), r.data)
		expectError(t, err, expected)
	}
	if !bytes.Equal(must(os.ReadFile(path)), original) {
		t.Error("a rejected run changed the checkpoint")
	}
}

func TestEarlyStoppingKeepsBestWeights(t *testing.T) {
	data, validation := newNoiseSet(1, 20), newNoiseSet(2, 50)
	model := newModel(nn.Config{}, data.Shape(), "dense(30) tanh dense(2)")
	trainer := nn.Trainer{Method: optim.NewAdam(0.01), Batch: 5, Epochs: 500, Validation: validation, Patience: 3, KeepBest: true}
	var losses []float64
	for epoch, err := range trainer.Run(t.Context(), model, data) {
		losses = append(losses, must(epoch, err).Validation.Loss)
	}
	if finalLoss := must(model.Evaluate(t.Context(), validation, nil)).Loss; finalLoss != slices.Min(losses) || finalLoss != losses[len(losses)-4] {
		t.Errorf("got final loss %v, expected the minimum of %v", finalLoss, losses)
	}
}

func TestOnlineMatchesAnEpoch(t *testing.T) {
	data := newNoiseSet(1, 21)
	trainer := nn.Trainer{Method: optim.NewAdam(0.01), Schedule: optim.Warmup(4), Batch: 8, Epochs: 1, NoShuffle: true}
	batched, online := newModel(nn.Config{}, data.Shape(), statefulSpec), newModel(nn.Config{}, data.Shape(), statefulSpec)
	must(trainer.Fit(t.Context(), batched, data))
	learner := must(trainer.Online(online))
	for examples := range slices.Chunk(shapes.Iota(data.Len()), 8) {
		must(learner.Step(t.Context(), must(data.Subset(examples))))
	}
	if !bytes.Equal(encodeModel(online), encodeModel(batched)) {
		t.Error("the weights differ")
	}
}

// Each released format version has a fixture, which must still load and resume.
func TestFormatVersion1(t *testing.T) {
	const fixture = "testdata/version1.safetensors"
	data, path := newNoiseSet(1, 21), filepath.Join(t.TempDir(), "run")
	newFloat64Model := func() *nn.Model { return newModel(nn.Config{Dtype: tensor.Float64}, data.Shape(), statefulSpec) }
	// The fixture is the first epoch of the run below.
	expectClose(t, "the prediction", getValues(must(must(nn.LoadFile(fixture)).Predict(newRandomTensor(1, 1, 4)))), []float64{0.61604884929784, -0.2750640544340282}, 1e-12)

	if err := os.WriteFile(path, must(os.ReadFile(fixture)), 0o600); err != nil {
		t.Fatal(err)
	}
	resumed := must(newStatefulTrainer(optim.NewEve(0.01), path).Fit(t.Context(), newFloat64Model(), data))
	uninterrupted := must(newStatefulTrainer(optim.NewEve(0.01), "").Fit(t.Context(), newFloat64Model(), data))
	expectClose(t, "the last loss", []float64{resumed.TrainLoss}, []float64{uninterrupted.TrainLoss}, 1e-9)
}
