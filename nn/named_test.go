package nn_test

import (
	"bytes"
	"context"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

type namedTensors = map[string]*tensor.Dense

func forwardTwoHeads(s *nn.Scope, inputs nn.Nodes) nn.Nodes {
	features := s.Apply("body", nn.Dense(3), inputs["image"].Reshape(-1, 6)).Add(s.Apply("table", nn.Embedding(5, 3), inputs["id"])).Tanh()
	s.AddLoss("activity", features.Square().Sum(1).Scale(0.1))
	return nn.Nodes{"class": s.Apply("class", nn.Dense(4), features).Softmax(-1), "value": features.Sum(1)}
}

func newTwoHeadModel(seed uint64) *nn.Model {
	return must(nn.Config{Dtype: tensor.Float64, Seed: seed}.NewNamed(map[string]tensor.Shape{"image": {2, 3}, "id": {}}, forwardTwoHeads))
}

func newTwoHeadTensors(rowCount int) (inputs, targets namedTensors) {
	return namedTensors{"image": newRandomTensor(1, rowCount, 2, 3), "id": newLabelTensor(5, 0, nil, rowCount)},
		namedTensors{"class": newLabelTensor(4, -100, func(i int) bool { return i%7 == 0 || i > 1050 }, rowCount), "value": newRandomTensor(2, rowCount)}
}

var twoHeadLosses = nn.NamedLosses{
	Losses:  map[string]nn.Loss{"class": nn.CrossEntropy{IgnoreIndex: new(-100)}, "value": nn.Huber{Delta: 1}},
	Weights: map[string]float64{"value": 0.25},
}

// The reference is one graph of the whole set, as a custom loop builds it. The trainer uses two micro-batches.
func TestNamedModelMatchesCustomLoop(t *testing.T) {
	inputs, targets := newTwoHeadTensors(1100)
	model, data, g := newTwoHeadModel(0), must(datasets.FromNamedTensors(inputs, targets)), graph.New(tensor.Float64)
	net := model.Bind(g)
	outputs := net.ForwardNamed(nn.Nodes{"image": g.Const(inputs["image"]), "id": g.Const(inputs["id"])})
	classLoss := twoHeadLosses.Losses["class"].Mean(outputs["class"], g.Const(targets["class"]))
	valueLoss := twoHeadLosses.Losses["value"].Mean(outputs["value"], g.Const(targets["value"]))
	total := classLoss.Add(valueLoss.Scale(0.25)).Add(net.AuxiliaryLoss())
	expected := must(graph.Eval(graph.Stack(0, total, classLoss, valueLoss, net.AuxiliaryLoss("activity")), outputs["class"], outputs["value"]))

	predictions := must(model.PredictNamed(inputs))
	for i, name := range []string{"class", "value"} {
		expectClose(t, name, getValues(predictions[name]), getValues(expected[1+i]), 1e-13)
		if !slices.Equal(predictions[name].Shape(), expected[1+i].Shape()) {
			t.Errorf("%s has shape %v, expected %v", name, predictions[name].Shape(), expected[1+i].Shape())
		}
	}
	m := must(model.Evaluate(t.Context(), data, twoHeadLosses))
	expectClose(t, "losses", []float64{m.Loss, m.Outputs["class"].Loss, m.Outputs["value"].Loss, m.AuxiliaryLosses["activity"]}, getValues(expected[0]), 1e-13)
	if len(m.Outputs["class"].Confusion) != 4 || m.Outputs["value"].RMSE == 0 {
		t.Errorf("got metrics %+v", m.Outputs)
	}

	for _, method := range []string{"sgd(lr=0.5)", "newton"} {
		objective, trained := must(graph.NewObjective(total, net.Params()...)), must(model.Clone())
		original, weights := model.Weights().Clone(), objective.Point()
		must(must(optim.New(must(optim.Parse(method)), weights)).Step(objective))
		model.Weights().Copy(original)
		must(nn.Trainer{Method: must(optim.Parse(method)), Batch: nn.FullBatch, Epochs: 1, Loss: twoHeadLosses}.Fit(t.Context(), trained, data))
		expectClose(t, method, trained.Weights().Float64s(), weights.Float64s(), 1e-9)
	}
}

func TestNamedModelResumesAndLoads(t *testing.T) {
	data := must(datasets.FromNamedTensors(newTwoHeadTensors(30)))
	trainer := nn.Trainer{Method: optim.NewAdam(0.01), Batch: 8, Epochs: 3, Loss: twoHeadLosses, Validation: data.Head(9)}
	uninterrupted, resumed := newTwoHeadModel(0), newTwoHeadModel(1)
	expected := must(trainer.Fit(t.Context(), uninterrupted, data))

	trainer.Checkpoint, trainer.Resume = filepath.Join(t.TempDir(), "model.safetensors"), true
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupted := trainer
	interrupted.OnStep = func(p nn.Progress) {
		if p.Epoch == 2 {
			cancel()
		}
	}
	_, err := interrupted.Fit(ctx, newTwoHeadModel(0), data)
	expectError(t, err, "canceled")
	changed := trainer
	changed.Loss = nn.NamedLosses{Losses: twoHeadLosses.Losses}
	_, err = changed.Fit(t.Context(), resumed, data)
	expectError(t, err, "the loss was")
	must(trainer.Fit(t.Context(), resumed, data))
	expectClose(t, "resumed weights", resumed.Weights().Float64s(), uninterrupted.Weights().Float64s(), 0)

	var file bytes.Buffer
	must(resumed.WriteTo(&file))
	loaded := newTwoHeadModel(2)
	if err := loaded.LoadWeights(&file); err != nil || loaded.Params()[0].Name != "body.weight" {
		t.Fatal(err, loaded.Params()[0].Name)
	}
	if actual := must(loaded.Evaluate(t.Context(), trainer.Validation, nil)); !reflect.DeepEqual(actual, *expected.Validation) {
		t.Errorf("with the stored losses, got %+v, expected %+v", actual, *expected.Validation)
	}
	loss := must(must(nn.Trainer{Method: optim.NewSGD(0.1)}.Online(loaded)).Step(t.Context(), trainer.Validation))
	expectClose(t, "online loss", []float64{loss}, []float64{expected.Validation.Loss}, 1e-14)
}

func TestCustomMetricsAndLossesSeeTheWholeSet(t *testing.T) {
	inputs, targets := newTwoHeadTensors(700)
	model, data := newTwoHeadModel(0), must(datasets.FromNamedTensors(inputs, namedTensors{"value": targets["value"]}))
	computeMaxError := func(outputs, targets *tensor.Dense) (largest float64) {
		for i, x := range outputs.Float64s() {
			largest = max(largest, math.Abs(x-targets.Float64s()[i]))
		}
		return largest
	}
	maxLoss := nn.LossFunc(func(output, target graph.Node) graph.Node { return output.Sub(target).Abs().Max() })
	trainer := nn.Trainer{
		Method: optim.NewSGD(0.01), Batch: 100, Epochs: 2, Test: data, Validation: data,
		Loss:    nn.NamedLosses{Losses: map[string]nn.Loss{"value": maxLoss}, Weights: map[string]float64{"class": 0}},
		Metrics: []nn.Metric{{Name: "max", Output: "value", Compute: computeMaxError}},
	}
	epoch := must(trainer.Fit(t.Context(), model, data))
	expected := computeMaxError(must(model.PredictNamed(inputs))["value"], targets["value"])
	actual := []float64{epoch.Test.Custom["max"], epoch.Validation.Custom["max"], epoch.Test.Outputs["value"].Loss}
	expectClose(t, "maximum error", actual, []float64{expected, expected, expected}, 1e-13)
	_, err := model.Evaluate(t.Context(), data, nil, nn.Metric{Name: "max", Compute: computeMaxError})
	expectError(t, err, `has Output ""`)
}

func TestScalarAuxiliaryLossSeesTheWholeBatch(t *testing.T) {
	inputs := newRandomTensor(1, 1100, 1)
	data := must(datasets.FromTensors(inputs, inputs))
	model := must(float64Config.New([]int{1}, nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node {
		s.AddLoss("peak", x.Max().Add(s.Param("offset", nn.Constant(0))))
		return x
	})))
	epoch := must(nn.Trainer{Method: optim.NewSGD(0.5), Batch: nn.FullBatch, Epochs: 1}.Fit(t.Context(), model, data))
	expectClose(t, "loss and offset", []float64{epoch.TrainLoss, model.Weights().At(0)}, []float64{slices.Max(inputs.Float64s()), -0.5}, 1e-15)
}

func TestNamedModelsAndModelLayers(t *testing.T) {
	backbone, inputs := newModel(float64Config, []int{3}, "dense(2) tanh"), newRandomTensor(1, 4, 3)
	model := must(nn.Config{Dtype: tensor.Float64, Seed: 1}.NewNamed(map[string]tensor.Shape{"x": {3}}, func(s *nn.Scope, in nn.Nodes) nn.Nodes {
		return nn.Nodes{"y": s.Apply("backbone", backbone, in["x"])}
	}))
	outputs := must(must(model.Clone()).PredictNamed(namedTensors{"x": inputs}))
	expectClose(t, "outputs", getValues(outputs["y"]), getValues(must(backbone.Predict(inputs))), 1e-15)
	_, err := float64Config.New([]int{3}, model)
	expectError(t, err, "cannot be a layer")
}

func TestNamedModelErrors(t *testing.T) {
	inputs, targets := newTwoHeadTensors(4)
	model, plain := newTwoHeadModel(0), newModel(float64Config, []int{7}, "dense(2)")
	evaluate := func(model *nn.Model, inputs, targets namedTensors, loss nn.Loss) error {
		data, err := datasets.FromNamedTensors(inputs, targets)
		if err == nil {
			_, err = model.Evaluate(t.Context(), data, loss)
		}
		return err
	}
	build := func(forward nn.NamedForward) error {
		_, err := nn.NewNamed(map[string]tensor.Shape{"x": {3}}, forward)
		return err
	}
	_, predictErr := model.Predict(newRandomTensor(1, 4, 7))
	_, missingInputErr := model.PredictNamed(namedTensors{"id": inputs["id"]})
	g := graph.New(tensor.Float64)
	model.Bind(g).ForwardNamed(nn.Nodes{"id": g.Scalar(1), "image": g.Input("image", 1, 2, 3)})["value"].Sum()
	for expected, err := range map[string]error{
		"use PredictNamed":             predictErr,
		`but got "id" of shape`:        missingInputErr,
		`"id" has shape ()`:            g.Err(),
		"one unnamed tensor":           evaluate(plain, inputs, targets, nil),
		`no target for output "class"`: evaluate(model, inputs, namedTensors{"value": targets["value"]}, nil),
		`the target "other"`:           evaluate(model, inputs, namedTensors{"other": targets["value"]}, nil),
		`names the output "other"`:     evaluate(model, inputs, targets, nn.NamedLosses{Weights: map[string]float64{"other": 1}}),
		"at least 0 and finite":        evaluate(model, inputs, targets, nn.NamedLosses{Weights: map[string]float64{"value": -1}}),
		`output "class": expected`:     evaluate(model, inputs, targets, nil),
		`"value" has 5 examples`:       evaluate(model, inputs, namedTensors{"class": targets["class"], "value": newRandomTensor(1, 5)}, nil),
		"at least 1 node":              build(func(*nn.Scope, nn.Nodes) nn.Nodes { return nil }),
		`"y" has shape (3)`:            build(func(_ *nn.Scope, in nn.Nodes) nn.Nodes { return nn.Nodes{"y": in["x"].Sum(0)} }),
		`"z" is the zero Node`:         build(func(_ *nn.Scope, in nn.Nodes) nn.Nodes { return nn.Nodes{"z": in["misspelled"]} }),
		"it must be a scalar":          build(func(s *nn.Scope, in nn.Nodes) nn.Nodes { s.AddLoss("a", in["x"]); return in }),
	} {
		expectError(t, err, expected)
	}
}

func TestTestSetMayHaveATargetThatTrainingLacks(t *testing.T) {
	inputs, targets := newTwoHeadTensors(20)
	train := must(datasets.FromNamedTensors(inputs, namedTensors{"class": targets["class"]}))
	loss := nn.NamedLosses{Losses: map[string]nn.Loss{"class": twoHeadLosses.Losses["class"]}, Weights: map[string]float64{"value": 0}}
	trainer := nn.Trainer{Method: optim.NewSGD(0.1), Batch: 10, Epochs: 1, Loss: loss, Test: must(datasets.FromNamedTensors(inputs, targets))}
	value := must(trainer.Fit(t.Context(), newTwoHeadModel(0), train)).Test.Outputs["value"]
	if value.Loss == 0 {
		t.Error("the untrained output has no loss")
	}
	expectClose(t, "squared error", []float64{value.Loss}, []float64{value.RMSE * value.RMSE}, 1e-12)
}
