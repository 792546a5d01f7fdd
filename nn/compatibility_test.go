package nn_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// In format version 1, batchnorm normalizes each position of a sequence. The
// fixture has as many positions as features, so shapes cannot detect a change
// of axis. The release that wrote it also computed the expected values.
func TestVersion1SequenceBatchNormKeepsItsAxis(t *testing.T) {
	const fixture = "testdata/version1-sequence.safetensors"
	features, labels := make([]float64, 16*3*3), make([]int, 16)
	// The inputs are stored, because resuming needs their exact bits on every architecture.
	if err := json.Unmarshal(must(os.ReadFile("testdata/version1-sequence-inputs.json")), &features); err != nil {
		t.Fatal(err)
	}
	for i := range labels {
		labels[i] = i % 2
	}
	inputs := tensor.New(tensor.WithShape(16, 3, 3), tensor.WithBacking(features))
	expectPredictions := func(name string, model *nn.Model, expected ...float64) {
		t.Helper()
		var saved bytes.Buffer
		must(model.WriteTo(&saved))
		for _, m := range []*nn.Model{model, must(model.Clone()), must(nn.Load(&saved))} {
			expectClose(t, name, must(m.Predict(inputs)).Float64s()[:4], expected, 1e-9)
		}
	}
	newSequenceModel := func() *nn.Model {
		layers := []nn.Layer{nn.BatchNorm(), nn.Residual(nn.Dense(3), nn.BatchNorm()), nn.Flatten(), nn.Dense(2)}
		return must(nn.Config{Dtype: tensor.Float64}.New(tensor.Shape{3, 3}, layers...))
	}
	stored := []float64{0.16612461617348684, -0.6965772971048809, -0.4137942239118436, 0.22464406504949574}
	expectPredictions("LoadFile", must(nn.LoadFile(fixture)), stored...)

	model, contents := newSequenceModel(), must(os.ReadFile(fixture))
	if err := model.LoadWeights(bytes.NewReader(contents)); err != nil {
		t.Fatal(err)
	}
	expectPredictions("LoadWeights", model, stored...)

	trainer := nn.Trainer{Method: optim.NewAdam(0.01), Batch: 8, Epochs: 3, Checkpoint: filepath.Join(t.TempDir(), "run"), Resume: true}
	if err := os.WriteFile(trainer.Checkpoint, contents, 0o600); err != nil {
		t.Fatal(err)
	}
	model = newSequenceModel()
	must(trainer.Fit(t.Context(), model, must(datasets.FromTensors(inputs, tensor.New(tensor.WithBacking(labels))))))
	expectPredictions("Resume", model, 0.23439850884677027, -0.8825800865794327, -0.23584935629086012, -0.06818032154953341)
}
