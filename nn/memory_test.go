package nn_test

import (
	"runtime"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func measureAllocatedBytes(operation func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	operation()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestEvaluationBatchIsSizedByMemory(t *testing.T) {
	const rowCount = 256
	data := must(datasets.FromTensors(newRandomTensor(1, rowCount, 512, 1), newRandomTensor(2, rowCount, 128)))
	// Each row has 256 KiB of activations per layer, and little arithmetic.
	model := newModel(nn.Config{}, data.Shape(), "dense(128) layernorm globalmaxpool")
	if allocated := measureAllocatedBytes(func() { must(model.Evaluate(t.Context(), data, nil)) }); allocated > 48<<20 {
		t.Errorf("evaluation allocated %d MiB, expected at most 48", allocated>>20)
	}
}

func TestTotalMemoryIsCheckedBeforeAllocation(t *testing.T) {
	data := newNoiseSet(1, 8)
	trainer := nn.Trainer{Method: optim.NewAdam(1e-3), Batch: 8, Epochs: 1, Checkpoint: "unused"}
	config, layers := nn.Config{Dtype: tensor.Float64}, []nn.Layer{nn.Dense(2)}
	if err := trainer.CheckMemory(config, data, layers...); err != nil {
		t.Fatal(err)
	}
	for range 100 { // 1.28 TB of weights
		layers = append(layers, nn.Dense(40_000))
	}
	var err error
	allocated := measureAllocatedBytes(func() { err = trainer.CheckMemory(config, data, append(layers, nn.Dense(2))...) })
	// With the gradient, two moments, and three copies of the weights and moments to save, that is 13 times the weights.
	expectError(t, err, "needs 1.65e+04 GB of memory")
	if allocated > 32<<20 {
		t.Errorf("the check allocated %d MiB", allocated>>20)
	}
}
