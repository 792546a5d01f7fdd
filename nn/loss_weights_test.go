package nn_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestLossSettingsMatchPyTorch(t *testing.T) {
	var cases []struct {
		Spec                                                string
		Shape, TargetShape                                  []int
		Logits, Targets, Direction, Loss, Gradient, Product []float64
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/pytorch/losses.json")), &cases); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	for _, c := range cases {
		loss, g := must(nn.ParseLoss(c.Spec)), graph.New(tensor.Float64)
		if actual := fmt.Sprint(loss); actual != c.Spec {
			t.Errorf("%s is formatted as %s", c.Spec, actual)
		}
		logits := g.Param("logits", dense.Wrap(c.Logits, c.Shape))
		mean := loss.Mean(logits, g.Param("targets", dense.Wrap(c.Targets, c.TargetShape)))
		results := must(graph.Eval(mean, graph.Grad(mean, logits), graph.HVP(mean, logits, g.Const(dense.Wrap(c.Direction, c.Shape)))))
		for i, expected := range [][]float64{c.Loss, c.Gradient, c.Product} {
			expectClose(t, fmt.Sprintf("%s, shape %v, derivative %d", c.Spec, c.Shape, i), getValues(results[i]), expected, 1e-13)
		}
	}
}

// newLabelTensor returns random labels below classCount, of which those at the indices that isIgnored accepts are ignoreIndex.
func newLabelTensor(classCount, ignoreIndex int, isIgnored func(index int) bool, shape ...int) *tensor.Dense {
	rng, labels := rand.New(rand.NewPCG(7, 0)), make([]int, shapes.Size(shape))
	for i := range labels {
		labels[i] = rng.IntN(classCount)
		if isIgnored != nil && isIgnored(i) {
			labels[i] = ignoreIndex
		}
	}
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(labels))
}

// expectSameTraining compares the loss, the curvature and full-batch training of a classifier on two sets.
func expectSameTraining(t *testing.T, sets [2]*datasets.Set, losses [2]nn.Loss) {
	t.Helper()
	for _, method := range []string{"sgd(lr=0.5)", "newton"} {
		var results [2][]float64
		for i, data := range sets {
			model := newModel(float64Config, data.Shape(), "dense(3)")
			trainer := nn.Trainer{Method: must(optim.Parse(method)), Batch: nn.FullBatch, Epochs: 2, Loss: losses[i], L2: 0.01, Test: data, Threads: 1 + i}
			epoch := must(trainer.Fit(t.Context(), model, data))
			results[i] = append(slices.Clone(model.Weights().Float64s()), epoch.TrainLoss, epoch.Test.Loss)
		}
		expectClose(t, method, results[0], results[1], 1e-9)
	}
}

// The first micro-batch is ignored entirely, and the others in different proportions.
func TestIgnoredLabelsActLikeRemovedExamples(t *testing.T) {
	const rowCount = 2300
	isIgnored := func(i int) bool { return i < 1500 || i%3 == 0 }
	data := must(datasets.FromTensors(newRandomTensor(1, rowCount, 2), newLabelTensor(3, -100, isIgnored, rowCount)))
	counted := must(data.Subset(slices.DeleteFunc(shapes.Iota(rowCount), isIgnored)))
	weights := []float64{1, 5, 0.25}
	loss := nn.CrossEntropy{Weights: weights, IgnoreIndex: new(-100)}
	expectSameTraining(t, [2]*datasets.Set{data, counted}, [2]nn.Loss{loss, nn.CrossEntropy{Weights: weights}})

	model := newModel(float64Config, data.Shape(), "dense(3)")
	actual, expected := must(model.Evaluate(t.Context(), data, loss)), must(model.Evaluate(t.Context(), counted, nil))
	if actual.Accuracy != expected.Accuracy || fmt.Sprint(actual.Confusion) != fmt.Sprint(expected.Confusion) {
		t.Errorf("got metrics %v, expected %v", actual, expected)
	}
	_, err := model.Evaluate(t.Context(), data, nil)
	expectError(t, err, "set the ignore_index")
	if remaining, holdout, err := data.Split(0.5, 1); err != nil || remaining.Len() != holdout.Len() {
		t.Errorf("splitting a set with ignored labels: %v", err)
	}

	before := slices.Clone(model.Weights().Float64s())
	epoch := must(nn.Trainer{Method: optim.NewSGD(0.1), Batch: 4, Epochs: 1, Loss: loss, Test: data.Head(8)}.Fit(t.Context(), model, data.Head(8)))
	expectClose(t, "with every label ignored", append([]float64{epoch.TrainLoss, epoch.Test.Loss}, model.Weights().Float64s()...), append([]float64{0, 0}, before...), 0)
}

func TestSampleWeightsActLikeDuplicatedExamples(t *testing.T) {
	const rowCount = 1100
	data := must(datasets.FromTensors(newRandomTensor(1, rowCount, 2), newLabelTensor(3, 0, nil, rowCount))).Shuffle(1)
	weights, duplicates := make([]float64, rowCount), []int{}
	for i := range weights {
		count := max(0, i-1000)%4 + i%2
		weights[i], duplicates = float64(count), append(duplicates, slices.Repeat([]int{i}, count)...)
	}
	weighted := must(data.WithSampleWeights(weights))
	absoluteError := nn.UnreducedLoss(func(output, target graph.Node) graph.Node {
		return output.Sub(target.OneHot(3)).Square().Shift(1).Sqrt()
	})
	for _, loss := range []nn.Loss{nn.CrossEntropy{Weights: []float64{1, 2, 3}}, nn.BinaryCrossEntropy{}, nn.SquaredError{}, absoluteError} {
		expectSameTraining(t, [2]*datasets.Set{weighted.Shuffle(2), must(data.Subset(duplicates))}, [2]nn.Loss{loss, loss})
	}
	if weighted.Fingerprint() == data.Fingerprint() {
		t.Error("the fingerprint does not depend on the sample weights")
	}
	model := newModel(float64Config, data.Shape(), "dense(3)")
	_, err := model.Evaluate(t.Context(), weighted, nn.LossFunc(absoluteError.Mean))
	expectError(t, err, "use an UnreducedLoss")

	learner := must(nn.Trainer{Method: optim.NewSGD(0.1)}.Online(model))
	for _, batch := range []*datasets.Set{data, weighted, data} {
		expected := must(model.Evaluate(t.Context(), batch, nil)).Loss
		expectClose(t, "online loss", []float64{must(learner.Step(t.Context(), batch))}, []float64{expected}, 1e-12)
	}
}

func TestPaddingDoesNotCountInLossOrMetrics(t *testing.T) {
	newSet := func(tokens, labels []int) *datasets.Set {
		shape := tensor.WithShape(2, len(tokens)/2)
		return must(datasets.FromTensors(tensor.New(shape, tensor.WithBacking(tokens)), tensor.New(shape, tensor.WithBacking(labels))))
	}
	model := newModel(float64Config, []int{2}, "embedding(5,4,padding_idx=0) dense(3)")
	expected := must(model.Evaluate(t.Context(), newSet([]int{1, 2, 3, 4}, []int{0, 1, 2, 1}), nil))
	actual := must(model.Evaluate(t.Context(), newSet([]int{1, 2, 3, 0, 4, 0}, []int{0, 1, 2, 2, 1, 0}), nil))
	expectClose(t, "loss and accuracy", []float64{actual.Loss, actual.Accuracy}, []float64{expected.Loss, expected.Accuracy}, 1e-14)
}

func TestMultiLabelMetricsSkipIgnoredTargets(t *testing.T) {
	data := must(datasets.Regression([][]float64{{2, -2}, {2, 2}}, [][]float64{{1, -1}, {0, 1}}))
	model := must(float64Config.New([]int{2}, nn.LayerFunc(func(_ *nn.Scope, x graph.Node) graph.Node { return x })))
	metrics := must(model.Evaluate(t.Context(), data, nn.BinaryCrossEntropy{IgnoreIndex: new(-1)}))
	p := 1 / (1 + math.Exp(-2))
	expectClose(t, "metrics", []float64{metrics.Loss, metrics.Accuracy, metrics.MAE}, []float64{-math.Log(p*p*(1-p)) / 3, 2.0 / 3, (2 - p) / 3}, 1e-14)
}

func TestPerPixelLabels(t *testing.T) {
	const classCount, height, width = 3, 3, 5 // The first two axes of the output have the same length.
	images, labels := newRandomTensor(1, 40, classCount, height, width), make([]int, 40*height*width)
	for i := range labels { // A pixel's label is its brightest channel.
		pixel := images.Float64s()[i/(height*width)*classCount*height*width+i%(height*width):]
		channels := []float64{pixel[0], pixel[height*width], pixel[2*height*width]}
		labels[i] = slices.Index(channels, slices.Max(channels))
	}
	labels[0] = 255
	data := must(datasets.FromTensors(images, tensor.New(tensor.WithShape(40, height, width), tensor.WithBacking(labels))))
	model := newModel(nn.Config{}, data.Shape(), "conv(3,1)")
	trainer := nn.Trainer{Method: optim.NewAdam(0.1), Batch: 8, Epochs: 20, Loss: nn.CrossEntropy{IgnoreIndex: new(255)}, Test: data}
	metrics, total := must(trainer.Fit(t.Context(), model, data)).Test, 0
	for _, count := range slices.Concat(metrics.Confusion...) {
		total += count
	}
	if metrics.Accuracy < 0.95 || len(metrics.Confusion) != classCount || total != len(labels)-1 || len(model.Classes()) != classCount {
		t.Errorf("got metrics %v and classes %v", metrics, model.Classes())
	}
	var file bytes.Buffer
	must(model.WriteTo(&file))
	expectClose(t, "loss of the loaded model", []float64{must(must(nn.Load(&file)).Evaluate(t.Context(), data, nil)).Loss}, []float64{metrics.Loss}, 0)
}

func TestSoftmaxOverChannelsIsNotAppliedTwice(t *testing.T) {
	data := must(datasets.FromTensors(newRandomTensor(1, 2, 3, 4, 5), newLabelTensor(3, 0, nil, 2, 4, 5)))
	expected := must(newModel(float64Config, data.Shape(), "conv(3,1)").Evaluate(t.Context(), data, nil))
	for _, loss := range []nn.Loss{nil, nn.LossFunc(nn.CrossEntropy{}.Mean)} {
		actual := must(newModel(float64Config, data.Shape(), "conv(3,1) softmax").Evaluate(t.Context(), data, loss))
		expectClose(t, "loss and accuracy", []float64{actual.Loss, actual.Accuracy}, []float64{expected.Loss, expected.Accuracy}, 1e-14)
	}
	lastAxisLabels := must(datasets.FromTensors(newRandomTensor(1, 2, 3, 4, 5), newLabelTensor(3, 0, nil, 2, 3, 4)))
	_, err := newModel(float64Config, data.Shape(), "softmax").Evaluate(t.Context(), lastAxisLabels, nil)
	expectError(t, err, "other than the class axis")
}

func TestInvalidLossSettings(t *testing.T) {
	cube := newRandomTensor(1, 2, 3, 3, 3)
	vectors := must(datasets.FromTensors(newRandomTensor(1, 9, 3), newLabelTensor(3, 0, nil, 9)))
	for _, test := range []struct {
		data           *datasets.Set
		loss, expected string
	}{
		{must(datasets.FromTensors(cube, newLabelTensor(3, 0, nil, 2, 3, 3))), "cross-entropy", "ambiguous"},
		{must(datasets.FromTensors(cube, cube)), "cross-entropy", "ambiguous"},
		{must(datasets.FromTensors(cube, cube)), "cross-entropy(class_axis=1,ignore_index=0)", "needs class labels"},
		{vectors, "cross-entropy(class_axis=2)", "class_axis must be"},
		{vectors, "cross-entropy(weights=1 2)", "expected 3 class weights"},
		{vectors, "cross-entropy(weights=1 2 -1)", "at least 0"},
		{vectors, "cross-entropy(weights=0 0 0)", "not all 0"},
	} {
		_, err := newModel(float64Config, test.data.Shape(), "tanh").Evaluate(t.Context(), test.data, must(nn.ParseLoss(test.loss)))
		expectError(t, err, test.expected)
	}
}

func TestManyClassWeightsAreSavedAndLoaded(t *testing.T) {
	const classCount = 5000
	data := must(datasets.FromTensors(newRandomTensor(1, 4, 2), newLabelTensor(classCount, 0, nil, 4)))
	model, loss := must(nn.New(data.Shape(), nn.Dense(classCount))), nn.CrossEntropy{Weights: slices.Repeat([]float64{1.0 / 3}, classCount)}
	must(nn.Trainer{Method: optim.NewSGD(0.1), Batch: 4, Epochs: 1, Loss: loss}.Fit(t.Context(), model, data))
	var file bytes.Buffer
	must(model.WriteTo(&file))
	if _, err := nn.Load(&file); err != nil {
		t.Error(err)
	}
}
