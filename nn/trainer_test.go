package nn_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestTrainingOnMNISTSampleReachesAccuracy(t *testing.T) {
	train, test := loadMNIST()
	model := newModel(nn.Config{}, train.Shape(), "flatten dense(16) relu dense(10)")
	trainer := nn.Trainer{Method: optim.NewAdam(0.01), Batch: 64, Epochs: 1, Test: test}
	last := must(trainer.Fit(t.Context(), model, train))
	if last.Test.Accuracy < 0.85 || last.Steps != 157 || !reflect.DeepEqual(*last.Test, must(model.Evaluate(t.Context(), test, nil))) {
		t.Errorf("after %d steps: %+v", last.Steps, last.Test)
	}
}

func TestWeightsDependOnSeedAndNotOnThreadCount(t *testing.T) {
	data := loadDigits(300)
	train := func(seed uint64, threads int) optim.Vector {
		model := newModel(nn.Config{}, data.Shape(), "mlp")
		must(nn.Trainer{Method: optim.NewEve(1e-3), Batch: 128, Epochs: 1, Seed: seed, Threads: threads}.Fit(t.Context(), model, data))
		return model.Weights()
	}
	expected := train(1, 1)
	for _, threads := range []int{2, 3, 4} {
		if !reflect.DeepEqual(train(1, threads), expected) {
			t.Errorf("%d threads give different weights than 1 thread", threads)
		}
	}
	if reflect.DeepEqual(train(2, 1), expected) {
		t.Error("seeds 1 and 2 give the same weights")
	}
}

func TestExamplesHaveEqualWeightAtAnyBatchSize(t *testing.T) {
	const n, l2 = 1100, 0.5
	data := must(datasets.FromTensors(newRandomTensor(1, n, 3), newRandomTensor(2, n, 2)))
	model := newModel(float64Config, data.Shape(), "dense(2)")
	weight := optim.VectorOf(model.Params()[0].Value.Float64s())
	expected := must(model.Evaluate(t.Context(), data, nil)).Loss + l2/2*weight.Dot(weight)
	for _, batch := range []int{1, 7, n - 1, n, n + 1} {
		epoch := must(nn.Trainer{Method: optim.NewSGD(0), Batch: batch, Epochs: 1, L2: l2}.Fit(t.Context(), model, data))
		expectClose(t, "the training loss", []float64{epoch.TrainLoss}, []float64{expected}, 1e-13)
	}

	// A full batch is split into micro-batches, which must give the same gradient.
	g := graph.New(tensor.Float64)
	net := model.Bind(g)
	x, y, _ := data.Tensors(tensor.Float64)
	w := net.Params()[0]
	next := must(graph.Eval(w.Sub(graph.Grad(nn.SquaredError{}.Mean(net.Forward(g.Const(x)), g.Const(y)), w))))
	must(nn.Trainer{Method: optim.NewGD(1), Batch: 1, Epochs: 1}.Fit(t.Context(), model, data))
	expectClose(t, "the weights", weight.Float64s(), getValues(next[0]), 1e-13)
}

func TestStepsDoNotAllocate(t *testing.T) {
	data := loadDigits(640)
	model := newModel(nn.Config{}, data.Shape(), "linear")
	countAllocations := func(n int) float64 {
		subset := loadDigits(n)
		return testing.AllocsPerRun(3, func() {
			must(nn.Trainer{Method: optim.NewAdam(1e-3), Batch: 1, Epochs: 1}.Fit(t.Context(), model, subset))
		})
	}
	// Setting up allocates, and varies slightly with the state of Gorgonia's pools.
	if shortRun, longRun := countAllocations(40), countAllocations(640); longRun > shortRun+100 {
		t.Errorf("40 steps make %v allocations, and 640 make %v", shortRun, longRun)
	}
}

func TestTrainingStopsOnCancellationAndDivergence(t *testing.T) {
	data := loadDigits(100)
	model := newModel(nn.Config{}, data.Shape(), "mlp")
	ctx, cancel := context.WithCancel(t.Context())
	steps := 0
	trainer := nn.Trainer{Method: optim.NewSGD(0.1), Batch: 10, Epochs: 9, OnStep: func(nn.Progress) { steps++; cancel() }}
	if _, err := trainer.Fit(ctx, model, data); !errors.Is(err, context.Canceled) || steps != 1 {
		t.Errorf("after cancellation: %d steps, and error %v", steps, err)
	}
	// With a single step, no later loss can detect the divergence.
	for batch, expected := range map[int]string{10: "diverged at step 2", 100: "diverged at step 1"} {
		_, err := nn.Trainer{Method: optim.NewSGD(1e30), Batch: batch, Epochs: 1}.Fit(t.Context(), newModel(nn.Config{}, data.Shape(), "mlp"), data)
		expectError(t, err, expected)
		if !errors.Is(err, optim.ErrNotFinite) {
			t.Errorf("%v does not wrap ErrNotFinite", err)
		}
	}
}

func TestErrorsNameInvalidSettings(t *testing.T) {
	data := loadDigits(20)
	for expected, configure := range map[string]func(t *nn.Trainer, spec *string){
		"batch must be at least 1":            func(t *nn.Trainer, _ *string) { t.Batch = 0 },
		"epochs must be":                      func(t *nn.Trainer, _ *string) { t.Epochs = -1 },
		"l2 must be":                          func(t *nn.Trainer, _ *string) { t.L2 = math.NaN() },
		"no optimization method":              func(t *nn.Trainer, _ *string) { t.Method = nil },
		"adam: lr must be":                    func(t *nn.Trainer, _ *string) { t.Method = optim.NewAdam(-1) },
		"huber: delta must be":                func(t *nn.Trainer, _ *string) { t.Loss = nn.Huber{} },
		"10 classes, but the model has 3":     func(_ *nn.Trainer, spec *string) { *spec = "dense(3)" },
		"no parameters":                       func(_ *nn.Trainer, spec *string) { *spec = "flatten" },
		"dense(0): width must be":             func(_ *nn.Trainer, spec *string) { *spec = "flatten dense(0)" },
		"width is missing; write dense(width": func(_ *nn.Trainer, spec *string) { *spec = "dense" },
		"must be an integer":                  func(_ *nn.Trainer, spec *string) { *spec = "dense(1.5)" },
		"too many arguments":                  func(_ *nn.Trainer, spec *string) { *spec = "relu(1)" },
		`unknown layer "rleu"`:                func(_ *nn.Trainer, spec *string) { *spec = "dense(3) rleu" },
		`unknown model "mpl"`:                 func(_ *nn.Trainer, spec *string) { *spec = "mpl" },
		"more than the limit":                 func(_ *nn.Trainer, spec *string) { *spec = "dense(100000) dense(100000)" },
	} {
		trainer, spec := nn.Trainer{Method: optim.NewSGD(0.1), Batch: 1, Epochs: 1}, "linear"
		configure(&trainer, &spec)
		layers, err := nn.ParseLayers(spec, 10)
		var model *nn.Model
		if err == nil {
			model, err = nn.New(data.Shape(), layers...)
		}
		if err == nil {
			_, err = trainer.Fit(t.Context(), model, data)
		}
		expectError(t, err, expected)
	}
}

func TestIncompatibleDataIsRejected(t *testing.T) {
	data := must(datasets.Classification([][]float64{{-1}, {1}}, []int{0, 1}))
	trainer := nn.Trainer{Method: optim.NewSGD(0.1), Batch: 2, Epochs: 1, Validation: must(data.WithClasses("dog", "cat"))}
	_, err := trainer.Fit(t.Context(), newModel(nn.Config{}, data.Shape(), "dense(2)"), must(data.WithClasses("cat", "dog")))
	expectError(t, err, `validation set: the model's classes are "cat, dog"`)

	_, err = newModel(nn.Config{}, []int{4}, "dense(2)").Evaluate(t.Context(), newNoiseSet(1, 5), nn.BinaryCrossEntropy{})
	expectError(t, err, "needs targets from 0 to 1")
	_, err = nn.Trainer{Method: optim.NewSGD(0.1), Schedule: optim.Cosine(0)}.Online(newSmallModel())
	expectError(t, err, "a schedule needs the number of epochs")

	// The loss is finite here, and its gradient is not.
	model := newModel(nn.Config{}, []int{4}, "dense(2)")
	nonDifferentiableLoss := nn.LossFunc(func(output, _ graph.Node) graph.Node { return output.Sub(output).Sqrt().Sum() })
	_, err = must(nn.Trainer{Method: optim.NewSGD(0.1), Loss: nonDifferentiableLoss}.Online(model)).Step(t.Context(), newNoiseSet(1, 5))
	if !errors.Is(err, optim.ErrNotFinite) || !model.Weights().IsFinite() {
		t.Errorf("got error %v, and weights %v", err, model.Weights())
	}
}
