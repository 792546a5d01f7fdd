package nn_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestDropoutIsSeededAndDisabledInInference(t *testing.T) {
	ones := dense.Wrap(slices.Repeat([]float64{1}, 4000), []int{1, 4000})
	data := must(datasets.FromTensors(ones, ones))
	model := must(float64Config.New(data.Shape(), nn.Positions(), nn.Dropout(0.25)))
	model.Weights().Clear()
	collectLosses := func(seed uint64) (losses []float64) {
		for epoch, err := range (nn.Trainer{Method: optim.NewSGD(0), Batch: 1, Epochs: 2, Seed: seed, Test: data}).Run(t.Context(), model, data) {
			losses = append(losses, must(epoch, err).TrainLoss)
			if epoch.Test.Loss != 0 {
				t.Errorf("evaluation applied dropout: got loss %v, expected 0", epoch.Test.Loss)
			}
		}
		return losses
	}
	first := collectLosses(1)
	expectClose(t, "the variance p/(1−p)", first, []float64{1.0 / 3, 1.0 / 3}, 0.015)
	if first[0] == first[1] || !slices.Equal(first, collectLosses(1)) || slices.Equal(first, collectLosses(2)) {
		t.Error("the masks are not a function of the step and the seed")
	}
}

func TestRunningStatisticsUpdateOncePerStep(t *testing.T) {
	const rows = 1500 // more than one micro-batch
	x := newRandomTensor(1, rows, 1)
	data, mean := must(datasets.FromTensors(x, newRandomTensor(2, rows, 1))), floats.Sum(getValues(x))/rows
	for _, spec := range []string{"sgd", "nag", "newton", "lbfgs"} {
		model := newModel(float64Config, data.Shape(), "batchnorm dropout(0.1)")
		learner := must(nn.Trainer{Method: must(optim.Parse(spec))}.Online(model))
		must(learner.Step(t.Context(), data))
		must(learner.Step(t.Context(), data))
		expectClose(t, spec+"'s running mean", getValues(model.Buffers()[0].Value), []float64{0.19 * mean}, 1e-14)
		// The last batch has one row, and so no variance.
		must(nn.Trainer{Method: must(optim.Parse(spec)), Batch: rows - 1, Epochs: 1}.Fit(t.Context(), model, data))
	}
}

func TestCustomLayersWithSharedAndFrozenWeights(t *testing.T) {
	gain := nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node { return x.Mul(s.Param("gain", nn.Constant(1), 3)) })
	buildModel := func(seed uint64) *nn.Model {
		tied := nn.Shared("tied", nn.Dense(3))
		return must(nn.Config{Seed: seed}.New([]int{3}, nn.Frozen(nn.Residual(nn.Dense(3), nn.BatchNorm())), tied, gain, tied))
	}
	model, before := buildModel(1), buildModel(1)
	data := must(datasets.FromTensors(newRandomTensor(1, 9, 3), newRandomTensor(2, 9, 3)))
	must(nn.Trainer{Method: optim.NewAdam(0.1), Batch: 4, Epochs: 1}.Fit(t.Context(), model, data))

	var names []string
	for i, p := range model.Params() {
		names = append(names, p.Name)
		if slices.Equal(getValues(p.Value), getValues(before.Params()[i].Value)) {
			t.Errorf("%s did not train", p.Name)
		}
	}
	for i, p := range model.Buffers() {
		if !slices.Equal(getValues(p.Value), getValues(before.Buffers()[i].Value)) {
			t.Errorf("%s is frozen, but changed", p.Name)
		}
	}
	if !reflect.DeepEqual(names, []string{"tied.weight", "tied.bias", "2.gain"}) || len(model.Buffers()) != 6 {
		t.Errorf("the parameters are %v, with %d buffers", names, len(model.Buffers()))
	}
	loaded, x := buildModel(2), newRandomTensor(3, 2, 3)
	if err := loaded.LoadWeights(bytes.NewReader(encodeModel(model))); err != nil {
		t.Fatal(err)
	}
	expectClose(t, "the loaded model's output", getValues(must(loaded.Predict(x))), getValues(must(model.Predict(x))), 0)
}

func TestImageConstructors(t *testing.T) {
	model := must(nn.New([]int{1, 14, 14}, nn.Conv(4, 3), nn.MaxPool(2), nn.AvgPool(3)))
	if actual, expected := model.String(), "conv(4,3) maxpool(2) avgpool(3)"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestPresetsOnBothExecutors(t *testing.T) {
	for _, preset := range nn.Presets() {
		g := graph.New(tensor.Float64)
		batchShape := []int{2, 1, 12, 12}
		if preset.Name == "gru" || preset.Name == "cnn1d" {
			batchShape = []int{2, 3, 2}
		}
		if preset.Name == "resnet" {
			batchShape = []int{2, 1, 4, 2} // The reference convolution is slow.
		}
		net := newModel(float64Config, batchShape[1:], preset.Name).Bind(g)
		loss := nn.CrossEntropy{}.Mean(net.Forward(g.Const(newRandomTensor(1, batchShape...))), g.Const(dense.Wrap([]float64{3, 9}, []int{2})))
		nodes := append(graph.Grads(loss, net.Params()...), loss)
		compiled := must(graph.Eval(nodes...))
		if err := gorgonia.NewTapeMachine(g.ExprGraph()).RunAll(); err != nil {
			t.Fatal(err)
		}
		for i, x := range nodes {
			expectClose(t, preset.Name, getValues(compiled[i]), getValues(exprgraph.Tensor(x.Unwrap().Value())), 1e-13)
		}
	}
}
