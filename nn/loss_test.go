package nn_test

import (
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestLosses(t *testing.T) {
	inf := math.Inf(1)
	for name, c := range map[string]struct {
		loss           nn.Loss
		output, target []float64
		targetShape    []int
		expected       []float64 // the loss and its gradient
	}{
		"labels":        {nn.CrossEntropy{}, []float64{0, 0, 0, 0}, []float64{0, 1}, []int{2}, []float64{math.Ln2, -0.25, 0.25, 0.25, -0.25}},
		"extreme":       {nn.CrossEntropy{}, []float64{1000, -1000, 0, -inf}, []float64{1, 0}, []int{2}, []float64{1000, 0.5, -0.5, 0, 0}},
		"probabilities": {nn.CrossEntropy{}, []float64{0, 0, 0, 0}, []float64{0.5, 0.5, 1, 0}, []int{2, 2}, []float64{math.Ln2, 0, 0, -0.25, 0.25}},
		"binary":        {nn.BinaryCrossEntropy{}, []float64{1000, -1000, 0, 1000}, []float64{1, 1, 1, 0}, []int{2, 2}, []float64{500 + math.Ln2/4, 0, -0.25, -0.125, 0.25}},
		"squared":       {nn.SquaredError{}, []float64{1, 2, 3, 4}, []float64{0, 1}, []int{2}, []float64{5.5, 0, 1, 1.5, 1.5}},
		"huber":         {nn.Huber{Delta: 2}, []float64{1, -3, 0, 2}, []float64{0, 0, 0, 0}, []int{2, 2}, []float64{6.5 / 4, 0.25, -0.5, 0, 0.5}},
	} {
		g := graph.New(tensor.Float64)
		output := g.Param("output", dense.Wrap(c.output, []int{2, 2}))
		loss := c.loss.Mean(output, g.Const(dense.Wrap(c.target, c.targetShape)))
		actual := must(graph.Eval(loss, graph.Grad(loss, output)))
		expectClose(t, name, append(getValues(actual[0]), getValues(actual[1])...), c.expected, 1e-15)
	}
}

func TestPooledSigmoidIsAppliedOnce(t *testing.T) {
	inputs, labels := newRandomTensor(1, 20, 1, 2, 2), slices.Repeat([]int{0, 1}, 10)
	data := must(datasets.FromTensors(inputs, tensor.New(tensor.WithBacking(labels))))
	for _, pooling := range []string{"globalavgpool", "globalmaxpool", "avgpool(2) flatten", "maxpool(2) flatten"} {
		model := newModel(float64Config, data.Shape(), "conv(1,1) sigmoid "+pooling)
		epoch := must(nn.Trainer{Method: optim.NewSGD(0), Batch: 20, Epochs: 1, Test: data}.Fit(t.Context(), model, data))
		probabilities, expectedLoss := getValues(must(model.Predict(inputs))), 0.0
		for i, p := range probabilities {
			expectedLoss -= math.Log([]float64{1 - p, p}[labels[i]]) / 20
		}
		expectClose(t, pooling+": losses", []float64{epoch.TrainLoss, epoch.Test.Loss}, []float64{expectedLoss, expectedLoss}, 1e-9)
		expectClose(t, pooling+": probability", must(model.Answers(inputs))[0].Probabilities[1:], probabilities[:1], 1e-9)
	}
}

func TestDropoutAfterSigmoid(t *testing.T) {
	inputs := newRandomTensor(1, 20, 1)
	data := must(datasets.FromTensors(inputs, newSignLabels(inputs)))
	model, trainer := newModel(float64Config, data.Shape(), "dense(1) sigmoid dropout(0.2)"), nn.Trainer{Method: optim.NewSGD(0), Batch: 20, Epochs: 1}
	_, err := trainer.Fit(t.Context(), model, data)
	expectError(t, err, "move the dropout before it")

	trainer.Loss = nn.LossFunc(nn.SquaredError{}.Mean)
	must(trainer.Fit(t.Context(), model, data))
	expectClose(t, "probability", must(model.Answers(inputs))[0].Probabilities[1:], getValues(must(model.Predict(inputs)))[:1], 1e-12)
}
