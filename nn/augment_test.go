package nn_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// newIdentityImageModel returns a model whose output is its input.
func newIdentityImageModel(data *datasets.Set) *nn.Model {
	return must(float64Config.New(data.Shape(), nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node {
		return x.Mul(s.Param("gain", nn.Constant(1), 1))
	})))
}

func TestAugmentationTransformsPixelTargetsAndOnlyTrainingData(t *testing.T) {
	images := newRandomTensor(1, 9, 2, 5, 7)
	data := must(datasets.FromTensors(images, images))
	for spec, changesInputOnly := range map[string]bool{"crop(2) flip shift(1.5) rotation(20)": false, "cutout(3)": true} {
		trainer := nn.Trainer{Method: optim.NewSGD(0), Batch: 4, Epochs: 2, Test: data, Augmentation: must(nn.ParseAugmentation(spec))}
		epoch := must(trainer.Fit(t.Context(), newIdentityImageModel(data), data))
		if (epoch.TrainLoss > 0) != changesInputOnly || epoch.Test.Loss != 0 || trainer.Augmentation.String() != spec {
			t.Errorf("%v: got training loss %v and test loss %v", trainer.Augmentation, epoch.TrainLoss, epoch.Test.Loss)
		}
	}
}

func TestAugmentationDependsOnlyOnSeedAndStep(t *testing.T) {
	data := must(datasets.FromTensors(newRandomTensor(1, 1100, 1, 8, 8), newRandomTensor(2, 1100, 2)))
	train := func(trainer nn.Trainer, spec string) ([]byte, error) {
		trainer.Method, trainer.Batch, trainer.Augmentation = optim.NewLBFGS(), nn.FullBatch, must(nn.ParseAugmentation(spec))
		model := newModel(nn.Config{}, data.Shape(), "flatten dense(2)")
		_, err := trainer.Fit(t.Context(), model, data)
		return encodeModel(model), err
	}
	const spec = "crop(1) flip cutout(2)"
	expected := must(train(nn.Trainer{Epochs: 3, Threads: 1}, spec))
	path := filepath.Join(t.TempDir(), "run")
	must(train(nn.Trainer{Epochs: 1, Threads: 2, Checkpoint: path}, spec))
	if !bytes.Equal(must(train(nn.Trainer{Epochs: 3, Threads: 3, Checkpoint: path, Resume: true}, spec)), expected) {
		t.Error("a resumed run on other threads differs")
	}
	if bytes.Equal(must(train(nn.Trainer{Epochs: 3, Seed: 1}, spec)), expected) || bytes.Equal(must(train(nn.Trainer{Epochs: 3}, "")), expected) {
		t.Error("the seed or the augmentation has no effect")
	}
	_, err := train(nn.Trainer{Epochs: 4, Checkpoint: path, Resume: true}, "flip")
	expectError(t, err, "the augmentation was")
}

func TestAugmentationIsRedrawnAtEachStep(t *testing.T) {
	data := must(datasets.FromTensors(newRandomTensor(1, 1, 1, 6, 6), newRandomTensor(2, 1, 1)))
	learner := must(nn.Trainer{Method: optim.NewSGD(0), Augmentation: nn.Augmentation{CropPad: 1}}.Online(newModel(nn.Config{}, data.Shape(), "dense(1)")))
	losses := map[float64]bool{}
	for range 100 {
		losses[must(learner.Step(t.Context(), data))] = true
	}
	if len(losses) != 9 {
		t.Errorf("got %d distinct losses, expected one for each of 9 crops", len(losses))
	}
}

func TestInvalidAugmentationIsRejected(t *testing.T) {
	images := must(datasets.FromTensors(newRandomTensor(1, 2, 1, 4, 4), newRandomTensor(2, 2, 16)))
	for expected, spec := range map[string]string{
		"unknown augmentation": "blur", "given twice": "flip flip", "side of 4": "crop(4)", "0 to 180": "rotation(-5)", "may be images": "flip",
	} {
		augmentation, err := nn.ParseAugmentation(spec)
		if err == nil {
			trainer := nn.Trainer{Method: optim.NewSGD(0), Batch: 2, Epochs: 1, Augmentation: augmentation}
			_, err = trainer.Fit(t.Context(), newModel(nn.Config{}, images.Shape(), "dense(16)"), images)
		}
		expectError(t, err, expected)
	}
	rows := must(datasets.FromTensors(newRandomTensor(1, 2, 4), newRandomTensor(2, 2, 1)))
	trainer := nn.Trainer{Method: optim.NewSGD(0), Batch: 2, Epochs: 1, Augmentation: nn.Augmentation{Flip: true}}
	_, err := trainer.Fit(t.Context(), newModel(nn.Config{}, rows.Shape(), "dense(1)"), rows)
	expectError(t, err, "needs images")
}

// Every counted label is 1 and the outputs are constant, so the loss changes only if augmentation creates another label.
func TestAugmentationCreatesNoLabels(t *testing.T) {
	for lossSpec, layerSpec := range map[string]string{
		"binary-cross-entropy(ignore_index=-100)": "conv(1,1)", "cross-entropy(ignore_index=-100)": "conv(2,1) softmax",
	} {
		images, labels := newRandomTensor(1, 8, 1, 6, 6), newRandomTensor(2, 8, 6, 6)
		images.Zero()
		for i := range labels.Size() {
			labels.Set(i, []float64{1, 1, -100}[i%3])
		}
		data := must(datasets.FromTensors(images, labels))
		for _, augmentation := range []nn.Augmentation{{CropPad: 2}, {Rotation: 30, Shift: 1}} {
			trainer := nn.Trainer{Method: optim.NewSGD(0), Batch: 8, Epochs: 1, Loss: must(nn.ParseLoss(lossSpec)), Test: data, Augmentation: augmentation}
			epoch := must(trainer.Fit(t.Context(), newModel(float64Config, data.Shape(), layerSpec), data))
			expectClose(t, lossSpec, []float64{epoch.TrainLoss}, []float64{epoch.Test.Loss}, 1e-12)
		}
	}
}

func TestAugmentationDoesNotInterpolateFloatLabels(t *testing.T) {
	labels := newRandomTensor(2, 8, 6, 6)
	for i := range labels.Size() {
		labels.Set(i, float64(i%3))
	}
	data := must(datasets.FromTensors(newRandomTensor(1, 8, 1, 6, 6), labels))
	trainer := nn.Trainer{Method: optim.NewSGD(0), Batch: 8, Epochs: 1, Loss: nn.CrossEntropy{}, Augmentation: nn.Augmentation{Rotation: 30}}
	if _, err := trainer.Fit(t.Context(), newModel(float64Config, data.Shape(), "conv(3,1)"), data); err != nil {
		t.Error(err)
	}
}
