package nn_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// newStepData returns 1,024 zeros and then 1,024 ones. Their variance is 0.25,
// and that of every aligned chunk is 0.
func newStepData() (*tensor.Dense, *datasets.Set) {
	x := dense.Wrap(append(make([]float64, 1024), slices.Repeat([]float64{1}, 1024)...), []int{2048, 1})
	return x, must(datasets.FromTensors(x, dense.Zeros(tensor.Float64, []int{2048, 1})))
}

var identityInit = nn.Config{Dtype: tensor.Float64, WeightInit: nn.Constant(1), BiasInit: nn.Constant(0)}

func computeVariance(output, _ graph.Node) graph.Node {
	return output.Sub(output.Mean()).Square().Mean()
}

// embeddedLoss must not inherit the per-example property of SquaredError.
type embeddedLoss struct{ nn.SquaredError }

func (embeddedLoss) Mean(output, target graph.Node) graph.Node {
	return computeVariance(output, target)
}

func TestCoupledLossIsNotSplit(t *testing.T) {
	_, data := newStepData()
	for _, loss := range []nn.Loss{nn.LossFunc(computeVariance), embeddedLoss{}} {
		model := must(identityInit.New(data.Shape(), nn.Dense(1)))
		// The loss is w²/4, so its gradient at w = 1 and its curvature are 0.5.
		evaluated := must(model.Evaluate(t.Context(), data, loss)).Loss
		curvature := must(model.Eigenvalues(t.Context(), data, loss)).Largest
		trained := must(nn.Trainer{Method: optim.NewGD(1), Loss: loss, Batch: 1, Epochs: 1}.Fit(t.Context(), model, data)).TrainLoss
		expectClose(t, "losses, curvature and weight", []float64{evaluated, trained, curvature, model.Weights().At(0)}, []float64{0.25, 0.25, 0.5, 0.5}, 1e-9)
	}
}

func TestPerExampleLossIsSplit(t *testing.T) {
	_, data := newStepData()
	maxRowCount := 0
	loss := nn.PerExample(nn.LossFunc(func(output, _ graph.Node) graph.Node {
		maxRowCount = max(maxRowCount, output.Shape()[0])
		return output.Abs().Mean()
	}))
	trainer := nn.Trainer{Method: optim.NewGD(0), Loss: loss, Batch: 1, Epochs: 1, Test: data, Threads: 1}
	epoch := must(trainer.Fit(t.Context(), must(identityInit.New(data.Shape(), nn.Dense(1))), data))
	if maxRowCount != 1024 || epoch.TrainLoss != 0.5 || epoch.Test.Loss != 0.5 {
		t.Errorf("got at most %d rows and losses %v and %v, expected 1024, 0.5 and 0.5", maxRowCount, epoch.TrainLoss, epoch.Test.Loss)
	}
}

func TestCoupledLayerIsNotSplit(t *testing.T) {
	x, data := newStepData()
	center := nn.LayerFunc(func(_ *nn.Scope, x graph.Node) graph.Node { return x.Sub(x.Mean(0)) })
	model := must(identityInit.New(data.Shape(), nn.Dense(1), center))
	epoch := must(nn.Trainer{Method: optim.NewGD(0), Batch: 1, Epochs: 1, Test: data}.Fit(t.Context(), model, data))
	expectClose(t, "losses", []float64{epoch.TrainLoss, epoch.Test.Loss}, []float64{0.25, 0.25}, 1e-12)
	expectClose(t, "prediction", getValues(must(model.Predict(x)))[:1], []float64{-0.5}, 1e-12)
	expectClose(t, "unpadded prediction", getValues(must(model.Predict(dense.Wrap([]float64{0, 0, 3}, []int{3, 1})))), []float64{-1, -1, 2}, 1e-12)
}

func TestIndependentCustomLayerIsSplit(t *testing.T) {
	_, data := newStepData()
	maxRowCount := 0
	gain := nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node {
		maxRowCount = max(maxRowCount, x.Shape()[0])
		return x.Mul(s.Param("gain", nn.Constant(1), 2))
	})
	model := must(nn.New(data.Shape(), nn.Embedding(2, 2), nn.Flatten(), gain, nn.Dropout(0.5), nn.Dense(1)))
	must(nn.Trainer{Method: optim.NewGD(0), Batch: 1, Epochs: 1, Test: data, Threads: 1}.Fit(t.Context(), model, data))
	if maxRowCount != 1024 {
		t.Errorf("the layer got at most %d rows, expected 1024", maxRowCount)
	}
}

func TestModelBoundInLayerIsSaved(t *testing.T) {
	build := func(seed uint64) *nn.Model {
		backbone := newModel(nn.Config{Seed: seed}, []int{3}, "dense(4) batchnorm tanh")
		applyBackbone := nn.LayerFunc(func(_ *nn.Scope, x graph.Node) graph.Node {
			return backbone.Bind(x.Graph()).Forward(x).Add(backbone.Bind(x.Graph()).Forward(x.Neg()))
		})
		return must(nn.Config{Seed: seed}.New([]int{3}, applyBackbone, nn.Dense(2)))
	}
	saved, loaded, x := build(1), build(2), newRandomTensor(1, 5, 3)
	if err := loaded.LoadWeights(bytes.NewReader(encodeModel(saved))); err != nil {
		t.Fatal(err)
	}
	expectClose(t, "prediction", getValues(must(loaded.Predict(x))), getValues(must(saved.Predict(x))), 0)
}

func TestSharedLayersLoad(t *testing.T) {
	for _, name := range []string{"tied", "custom", "a (b), c=d"} {
		tied := nn.Shared(name, nn.Residual(nn.Dense(3), nn.Tanh()))
		saved, x := must(nn.Config{Seed: 1}.New([]int{3}, tied, nn.ReLU(), tied)), newRandomTensor(1, 5, 3)
		loaded := must(nn.Load(bytes.NewReader(encodeModel(saved))))
		expectClose(t, name, getValues(must(loaded.Predict(x))), getValues(must(saved.Predict(x))), 0)
		if loaded.Weights().Len() != 12 {
			t.Errorf("%s: got %d weights, expected 12", name, loaded.Weights().Len())
		}
	}
}

func TestModelsWithOneKeyGetIndependentDropout(t *testing.T) {
	const size = 4000
	g := graph.New(tensor.Float64)
	key, ones := g.Const(newRandomTensor(1, 2)), g.Const(dense.Wrap(slices.Repeat([]float64{1}, size), []int{1, size}))
	var masks []graph.Node
	for range 2 {
		net := must(float64Config.New([]int{size}, nn.Dropout(0.5))).Bind(g)
		net.Train(key)
		masks = append(masks, net.Forward(ones))
	}
	results := must(graph.Eval(masks...))
	if correlation := stat.Correlation(getValues(results[0]), getValues(results[1]), nil); !(math.Abs(correlation) < 0.06) {
		t.Errorf("the masks have correlation %v, expected about 0", correlation)
	}
}

func TestPairwiseLossOnLargeTestSetUsesTrainingBatches(t *testing.T) {
	pairwise := nn.LossFunc(func(output, _ graph.Node) graph.Node { return output.MatMul(output.T()).Abs().Mean() })
	for _, rowCount := range []int{30_000, 50_000} { // The second has more pairs than a tensor can hold.
		// Each batch of 100 has 50 values of 2, so a quarter of its products are 4.
		inputs := dense.Wrap(slices.Repeat([]float64{0, 2}, rowCount/2), []int{rowCount, 1})
		test, model := must(datasets.FromTensors(inputs, inputs)), must(identityInit.New([]int{1}, nn.Dense(1)))
		epoch := must(nn.Trainer{Method: optim.NewSGD(0), Loss: pairwise, Batch: 100, Epochs: 1, Test: test}.Fit(t.Context(), model, test.Head(200)))
		expectClose(t, "test loss", []float64{epoch.Test.Loss}, []float64{1}, 1e-12)
	}
}
