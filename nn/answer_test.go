package nn_test

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// newSignLabels returns whether each value is positive, as integers.
func newSignLabels(x *tensor.Dense) *tensor.Dense {
	labels := make([]int, x.Size())
	for i, value := range getValues(x) {
		if value > 0 {
			labels[i] = 1
		}
	}
	return tensor.New(tensor.WithShape(x.Shape()...), tensor.WithBacking(labels))
}

func TestFinalActivationIsAppliedOnce(t *testing.T) {
	x := newRandomTensor(1, 50, 1)
	data := must(datasets.FromTensors(x, newSignLabels(x)))
	sigmoid := nn.LayerFunc(func(_ *nn.Scope, x graph.Node) graph.Node { return x.Sigmoid() })
	softmax := nn.LayerFunc(func(_ *nn.Scope, x graph.Node) graph.Node { return x.Softmax(-1) })
	wrapped := nn.LossFunc(nn.BinaryCrossEntropy{}.Mean)
	for name, c := range map[string]struct {
		width int
		last  []nn.Layer
		loss  nn.Loss
	}{
		"sigmoid":          {1, []nn.Layer{nn.Sigmoid()}, nn.BinaryCrossEntropy{}},
		"default loss":     {1, []nn.Layer{nn.Frozen(nn.Sigmoid()), nn.Flatten()}, nil},
		"custom sigmoid":   {1, []nn.Layer{sigmoid}, nil},
		"custom loss":      {1, []nn.Layer{nn.Sigmoid()}, wrapped},
		"one-hot sigmoids": {2, []nn.Layer{nn.Sigmoid()}, nn.BinaryCrossEntropy{}},
		"softmax":          {2, []nn.Layer{softmax}, nil},
	} {
		train := func(last ...nn.Layer) []float64 {
			model := must(float64Config.New(data.Shape(), append([]nn.Layer{nn.Dense(c.width)}, last...)...))
			epoch := must(nn.Trainer{Method: optim.NewAdam(0.1), Loss: c.loss, Batch: 10, Epochs: 5, Test: data}.Fit(t.Context(), model, data))
			return append(must(model.Answers(x))[0].Probabilities, epoch.TrainLoss, epoch.Test.Loss, epoch.Test.Accuracy)
		}
		expectClose(t, name, train(c.last...), train(), 1e-9)
	}
}

func TestMultiLabelModelGivesProbabilities(t *testing.T) {
	for _, width := range []int{2, 3} {
		x := newRandomTensor(1, 200, width)
		integers := newSignLabels(x)
		for _, targets := range []*tensor.Dense{integers, dense.Wrap(getValues(integers), x.Shape())} {
			data, model := must(datasets.FromTensors(x, targets)), must(float64Config.New([]int{width}, nn.Dense(width)))
			must(nn.Trainer{Method: optim.NewAdam(0.1), Loss: nn.BinaryCrossEntropy{}, Batch: 20, Epochs: 10}.Fit(t.Context(), model, data))
			model = must(nn.Load(bytes.NewReader(encodeModel(model))))

			var expected, actual []float64
			var correctCount, squaredError float64
			labels := getValues(targets)
			for i, logit := range getValues(must(model.Predict(x))) {
				p := 1 / (1 + math.Exp(-logit))
				expected, squaredError = append(expected, p), squaredError+(p-labels[i])*(p-labels[i])
				if math.Round(p) == labels[i] {
					correctCount++
				}
			}
			for _, answer := range must(model.Answers(x)) {
				actual = append(actual, answer.Probabilities...)
			}
			expectClose(t, "probabilities", actual, expected, 1e-12)
			metrics, n := must(model.Evaluate(t.Context(), data, nil)), float64(len(labels))
			expectClose(t, "accuracy and RMSE", []float64{metrics.Accuracy, metrics.RMSE}, []float64{correctCount / n, math.Sqrt(squaredError / n)}, 1e-12)
			if metrics.Accuracy < 0.95 || model.IsClassifier() {
				t.Errorf("width %d: accuracy %v, IsClassifier %v", width, metrics.Accuracy, model.IsClassifier())
			}
		}
	}
}

func TestRegressionKeepsPrecisionOfOffsetTarget(t *testing.T) {
	const offset = 1.76e9
	var table strings.Builder
	table.WriteString("x,target\n")
	for i := range 50 {
		fmt.Fprintf(&table, "%v,%.2f\n", float64(i)/25-1, offset+20*(float64(i)/25-1))
	}
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(table.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	train, _, err := datasets.Open(path, "target")
	model := must(nn.New(must(train, err).Shape(), nn.Dense(1)))
	must(nn.Trainer{Method: optim.NewNewton(), Batch: nn.FullBatch, Epochs: 3}.Fit(t.Context(), model, train))
	answer := must(model.AnswerRecords(map[string]string{"x": "0.5"}))[0].Values[0]
	prediction := getValues(must(model.Predict(dense.Wrap([]float32{-0.5}, []int{1, 1}))))[0]
	expectClose(t, "predictions minus the offset", []float64{answer - offset, prediction - offset}, []float64{10, -10}, 1e-4)
}

func TestPredictZeroRows(t *testing.T) {
	model, empty := newModel(nn.Config{}, []int{3}, "dense(2)"), dense.Wrap([]float32{}, []int{0, 3})
	outputs := must(model.Predict(empty))
	if data, ok := outputs.Data().([]float32); !ok || len(data) != 0 || len(outputs.Float32s()) != 0 || !outputs.Shape().Eq(tensor.Shape{0, 2}) {
		t.Errorf("got data %v with shape %v, expected no elements and shape (0, 2)", outputs.Data(), outputs.Shape())
	}
	if answers := must(model.Answers(empty)); len(answers) != 0 {
		t.Errorf("got %d answers, expected 0", len(answers))
	}
	if answers := must(newModel(nn.Config{}, []int{1, 2, 2}, "dense(2)").AnswerImages()); len(answers) != 0 {
		t.Errorf("got %d answers for no images, expected 0", len(answers))
	}
}

func TestOneOutputClassifiers(t *testing.T) {
	data := must(datasets.Classification([][]float64{{-2}, {-1}, {1}, {2}}, []int{0, 0, 1, 1}))
	for spec, loss := range map[string]nn.Loss{"dense(1)": nil, "dense(1) sigmoid": nn.SquaredError{}, "flatten dense(1)": &nn.Huber{Delta: 1}} {
		model := newModel(nn.Config{Seed: 1, BiasInit: nn.Constant(0.5)}, data.Shape(), spec)
		must(nn.Trainer{Method: optim.NewAdam(0.05), Loss: loss, Batch: 4, Epochs: 100}.Fit(t.Context(), model, data))
		model = must(nn.Load(bytes.NewReader(encodeModel(model))))
		answers := must(model.Answers(dense.Wrap([]float64{-2, 2}, []int{2, 1})))
		if m := must(model.Evaluate(t.Context(), data, nil)); m.Accuracy != 1 || answers[0].Class != "0" || answers[1].Probabilities[1] < 0.8 {
			t.Errorf("%s: %+v, and %+v", spec, m, answers)
		}
	}
}

func TestAnswerRecordsEncodesColumnsByName(t *testing.T) {
	// The target is 2x + 0.1, plus 10 in the group "high".
	data := readTable(t, "x,group,y", "y", func(i int) string {
		return fmt.Sprintf("%v,%s,%v", float64(i)/4, []string{"low", "high"}[i%2], float64(i)/2+0.1+float64(10*(i%2)))
	})
	model := fitExactly(t, must(float64Config.New(data.Shape(), nn.Dense(1))), data)
	answers := must(model.AnswerRecords(map[string]string{"group": "low", "x": "3"}, map[string]string{"x": "1", "group": "high"}))
	expectClose(t, "predictions", slices.Concat(answers[0].Values, answers[1].Values), []float64{6.1, 12.1}, 1e-6)
}

func TestAnswerImagesResizesAndNamesClasses(t *testing.T) {
	model := newModel(nn.Config{Dtype: tensor.Float64, Classes: []string{"dark", "light"}}, []int{1, 2, 2}, "globalavgpool dense(1)")
	model.Weights().Copy(optim.VectorOf([]float64{5, -2})) // The logit is 5·brightness − 2.
	newUniformImage := func(side int, level uint8) image.Image {
		return &image.Gray{Pix: slices.Repeat([]uint8{level}, side*side), Stride: side, Rect: image.Rect(0, 0, side, side)}
	}
	answers := must(model.AnswerImages(newUniformImage(2, 51), newUniformImage(8, 255)))
	if answers[0].Class != "dark" || answers[1].Class != "light" {
		t.Errorf("got %+v, expected the classes dark and light", answers)
	}
	expectClose(t, "probabilities of light", []float64{answers[0].Probabilities[1], answers[1].Probabilities[1]}, []float64{1 / (1 + math.E), 1 / (1 + math.Exp(-3))}, 1e-9)
}
