package nn_test

import (
	"encoding/json"
	"image"
	"image/color"
	"image/draw"
	"os"
	"path/filepath"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// resumeFixture continues a checkpoint of one epoch, which the first release wrote, to
// three epochs. It resumes twice, so the second checkpoint has the current version.
func resumeFixture(t *testing.T, name string, data *datasets.Set, layers ...nn.Layer) (last nn.Epoch, err error) {
	trainer := nn.Trainer{Method: optim.NewAdam(0.01), Batch: 4, Checkpoint: filepath.Join(t.TempDir(), "run"), Resume: true}
	must(0, os.WriteFile(trainer.Checkpoint, must(os.ReadFile(filepath.Join("testdata", name))), 0o600))
	config := nn.Config{Dtype: tensor.Float64, Seed: 1} // The fixture has seed 0, so a run that restarts has other losses.
	for trainer.Epochs = 2; trainer.Epochs <= 3 && err == nil; trainer.Epochs++ {
		last, err = trainer.Fit(t.Context(), must(config.New(data.Shape(), layers...)), data)
	}
	return last, err
}

// The expected losses in this file are those of the first release's uninterrupted runs.

func TestVersion1CheckpointWithSharedLayersResumes(t *testing.T) {
	// The data is stored, because resuming needs its exact bits on every architecture.
	var arrays [2][]float64
	if err := json.Unmarshal(must(os.ReadFile("testdata/version1-shared-data.json")), &arrays); err != nil {
		t.Fatal(err)
	}
	inputs, targets := arrays[0], arrays[1]
	data := must(datasets.FromTensors(dense.Wrap(inputs, []int{12, 2}), dense.Wrap(targets, []int{12, 2})))
	tied := nn.Shared("tied", nn.Dense(2))
	last := must(resumeFixture(t, "version1-shared.safetensors", data, tied, nn.Tanh(), nn.Residual(tied)))
	expectClose(t, "last loss", []float64{last.TrainLoss}, []float64{1.0317935286065236}, 1e-12)
}

func TestVersion1CheckpointOf16BitImagesResumes(t *testing.T) {
	const fixture = "version1-16bit.safetensors"
	data := readImageDirectory(t, newImageMaker(func(r image.Rectangle) draw.Image { return image.NewGray16(r) }, color.Gray16{Y: 40000}))
	last := must(resumeFixture(t, fixture, data, nn.Dense(2)))
	expectClose(t, "last loss", []float64{last.TrainLoss}, []float64{0.6884171422052606}, 1e-12)

	_, err := resumeFixture(t, fixture, readImageDirectory(t, newGrayImage), nn.Dense(2))
	expectError(t, err, "if the files have not changed, this release reads them differently")
}

func TestVersion1WeightsRetrainWith16BitDepth(t *testing.T) {
	// Version 1 truncates these images to black.
	newImage := newImageMaker(func(r image.Rectangle) draw.Image { return image.NewGray16(r) }, color.Gray16{Y: 200})
	model := must(nn.LoadFile("testdata/version1-16bit.safetensors"))
	must(nn.Trainer{Method: optim.NewAdam(0.1), Batch: 4, Epochs: 30}.Fit(t.Context(), model, readImageDirectory(t, newImage)))
	if answers := must(model.AnswerImages(newImage(0, 0), newImage(1, 0))); answers[0].Class != "a" || answers[1].Class != "b" {
		t.Errorf("got %+v, expected the classes a and b", answers)
	}
}
