package main

import (
	"bytes"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestFineTuningSnippets(t *testing.T) {
	backbone, err := nn.New(tensor.Shape{2}, nn.Dense(4), nn.ReLU(), nn.Dense(5))
	check(t, err)

	model, err := backbone.ReplaceHead(-1, nn.Dense(3))
	check(t, err)
	model, err = model.Freeze("0", "1")
	check(t, err)

	stacked, err := nn.New(backbone.InputShape(), nn.Frozen(backbone), nn.ReLU(), nn.Dense(3))
	check(t, err)
	layers, err := backbone.Layers()
	check(t, err)
	truncated, err := nn.New(backbone.InputShape(), nn.Frozen(layers[0]), layers[1], nn.Dense(3))
	check(t, err)

	for m, expected := range map[*nn.Model]int{model: 15, stacked: 18, truncated: 15} {
		if m.Weights().Len() != expected || !slices.Equal(m.Buffers()[0].Value.Float32s(), backbone.Params()[0].Value.Float32s()) {
			t.Errorf("%v has %d trainable weights, expected %d and a frozen copy of the first layer", m, m.Weights().Len(), expected)
		}
	}
}

func TestLoadOptionsSnippet(t *testing.T) {
	module, err := nn.NewNamed(map[string]tensor.Shape{"x": {2}}, func(s *nn.Scope, inputs nn.Nodes) nn.Nodes {
		return nn.Nodes{"y": s.Apply("_orig_mod.fc2", nn.Dense(5), s.Apply("_orig_mod.fc1", nn.Dense(4), inputs["x"]))}
	})
	check(t, err)
	file := new(bytes.Buffer)
	_, err = module.WriteTo(file)
	check(t, err)
	model, err := nn.New(tensor.Shape{2}, nn.Flatten(), nn.Dense(4), nn.ReLU(), nn.Dense(3))
	check(t, err)
	{
		err := model.LoadWeightsWith(file, nn.LoadOptions{
			Rename:       map[string]string{"_orig_mod": "", "fc1": "1"},
			Skip:         []string{"fc2"},
			AllowMissing: []string{"3"},
		})
		check(t, err)
	}
	if !slices.Equal(model.Params()[0].Value.Float32s(), module.Params()[0].Value.Float32s()) {
		t.Error("1.weight differs from _orig_mod.fc1.weight")
	}
}

// runCustomLoop returns the model after the manual's loop, which resumes from path.
func runCustomLoop(t *testing.T, path string, stepCount int) *nn.Model {
	t.Helper()
	model, err := nn.New(tensor.Shape{1}, nn.BatchNorm(), nn.Dense(4), nn.Dropout(0.1))
	check(t, err)
	source, batch := rand.NewPCG(1, 2), newTensor([]float32{0, 3}, 2, 1)
	fillBatch := func() { batch.Float32s()[0] = rand.New(source).Float32() }

	g, key := graph.New(model.Dtype()), tensor.New(tensor.WithBacking([]float32{0, 0}))
	net := model.Bind(g)
	net.Train(g.Param("key", key))
	objective, err := graph.NewObjective(net.Forward(g.Param("batch", batch)).Square().Mean(), net.Params()...)
	check(t, err)
	optimizer, err := optim.New(optim.NewAdam(1e-3), model.Weights())
	check(t, err)

	state := nn.LoopState{
		Models:     map[string]*nn.Model{"model": model},
		Optimizers: map[string]*optim.Optimizer{"adam": optimizer},
		Data:       map[string]any{"random": source},
	}
	step, err := state.Resume(path)
	check(t, err)
	for ; step < stepCount; step++ {
		fillBatch()
		key.Float32s()[0] = float32(step)
		_, err = optimizer.Step(objective)
		check(t, err)
		err = state.Save(path, step+1)
		check(t, err)
	}
	return model
}

func TestCustomLoopResumesAndUpdatesStatistics(t *testing.T) {
	path := filepath.Join(t.TempDir(), "loop")
	runCustomLoop(t, path, 2)
	resumed, uninterrupted := runCustomLoop(t, path, 4), runCustomLoop(t, path+"2", 4)
	mean, expectedMean := resumed.Buffers()[0].Value.Float32s()[0], uninterrupted.Buffers()[0].Value.Float32s()[0]
	if mean != expectedMean || mean < 0.5 || !slices.Equal(resumed.Weights().Float32s(), uninterrupted.Weights().Float32s()) {
		t.Errorf("the resumed loop has running mean %v and weights %v, expected %v and %v", mean, resumed.Weights(), expectedMean, uninterrupted.Weights())
	}
}
