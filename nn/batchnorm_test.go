package nn_test

import (
	"bytes"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// computeColumnMoments returns the mean and unbiased variance of each column of a row-major matrix.
func computeColumnMoments(matrix []float64, columnCount int) (means, variances []float64) {
	for j := range columnCount {
		var column []float64
		for row := range slices.Chunk(matrix, columnCount) {
			column = append(column, row[j])
		}
		mean, variance := stat.MeanVariance(column, nil)
		means, variances = append(means, mean), append(variances, variance)
	}
	return means, variances
}

func TestBatchNormStatisticsMatchTheSavedWeights(t *testing.T) {
	x := newRandomTensor(1, 100, 4)
	data := must(datasets.FromTensors(x, newRandomTensor(2, 100, 2)))
	for spec, batchSize := range map[string]int{
		"newton": 100, "lbfgs": 30, "schedulefree(lr=0.1)": 30, "adam(lr=0.1,average=0.9)": 30, "nag": 30, "rprop": 30, "gd": 1, "adam(lr=0.1)": 100,
	} {
		trainer := nn.Trainer{Method: must(optim.Parse(spec)), Batch: batchSize, Epochs: 3, Checkpoint: filepath.Join(t.TempDir(), "model")}
		must(trainer.Fit(t.Context(), newModel(float64Config, data.Shape(), "dense(3) dropout(0.3) batchnorm tanh dense(2)"), data))
		model := must(nn.LoadFile(trainer.Checkpoint))
		g := graph.New(model.Dtype())
		hidden := must(graph.Eval(g.Const(x).MatMul(g.Const(model.Params()[0].Value)).Add(g.Const(model.Params()[1].Value))))[0]
		means, variances := computeColumnMoments(getValues(hidden), 3)
		expectClose(t, spec+": running mean", getValues(model.Buffers()[0].Value), means, 1e-12)
		expectClose(t, spec+": running variance", getValues(model.Buffers()[1].Value), variances, 1e-12)
	}
}

func TestOnlineStatisticsFollowTheAveragedWeights(t *testing.T) {
	data := newNoiseSet(1, 20)
	model := newModel(float64Config, data.Shape(), "dense(2) batchnorm")
	must(must(nn.Trainer{Method: optim.NewScheduleFree(0.5)}.Online(model)).Step(t.Context(), data))
	g := graph.New(model.Dtype())
	mean := g.Const(newRandomTensor(1, 20, 4)).MatMul(g.Const(model.Params()[0].Value)).Add(g.Const(model.Params()[1].Value)).Mean(0)
	expectClose(t, "running mean", getValues(model.Buffers()[0].Value), getValues(must(graph.Eval(mean.Scale(0.1)))[0]), 1e-12)
}

func TestBatchNormNormalizesEachFeatureOfASequence(t *testing.T) {
	x := newRandomTensor(1, 6, 5, 3)
	model := must(float64Config.New(x.Shape()[1:], nn.BatchNorm()))
	g := graph.New(model.Dtype())
	net := model.Bind(g)
	net.Train(g.Const(newRandomTensor(1, 2)))
	means, variances := computeColumnMoments(getValues(x), 3)
	var expected []float64
	for i, value := range getValues(x) {
		expected = append(expected, (value-means[i%3])/math.Sqrt(variances[i%3]*29/30+1e-5))
	}
	expectClose(t, "output", getValues(must(graph.Eval(net.Forward(g.Const(x))))[0]), expected, 1e-12)
	if loaded := must(nn.Load(bytes.NewReader(encodeModel(model)))); loaded.Buffers()[0].Value.Size() != 3 {
		t.Errorf("the loaded model has %d running means, expected 3", loaded.Buffers()[0].Value.Size())
	}
}

func TestRepeatedBatchNormChainsItsUpdates(t *testing.T) {
	model := must(float64Config.New([]int{1}, nn.BatchNorm()))
	g := graph.New(model.Dtype())
	net := model.Bind(g)
	net.Train(g.Const(newRandomTensor(1, 2)))
	net.Forward(g.Const(dense.Wrap([]float64{9, 11}, []int{2, 1})))
	net.Forward(g.Const(dense.Wrap([]float64{19, 21}, []int{2, 1})))
	expectClose(t, "running mean", getValues(must(graph.Eval(net.Updates()[2].Next))[0]), []float64{0.9*1 + 2}, 1e-12)
}

func TestRejectedOnlineStepChangesNothing(t *testing.T) {
	huge := newRandomTensor(3, 8, 4)
	for i := range huge.Float64s() {
		huge.Float64s()[i] *= 1e25 // The variance overflows float32, and the loss does not.
	}
	for name, c := range map[string]struct {
		batch *datasets.Set
		rate  float64
	}{
		"statistics overflow": {must(datasets.FromTensors(huge, newRandomTensor(4, 8, 2))), 0.01},
		"loss overflows":      {must(datasets.FromTensors(newRandomTensor(4, 8, 4), dense.Wrap(huge.Float64s()[:16], []int{8, 2}))), 0.01},
		"weights overflow":    {newNoiseSet(5, 8), 1e300},
	} {
		train := func(includesBadStep bool) []byte {
			model, method := newModel(nn.Config{}, []int{4}, statefulSpec), optim.NewAdam(0.01)
			learner := must(nn.Trainer{Method: method}.Online(model))
			for step := range uint64(3) {
				if includesBadStep {
					before := encodeModel(model)
					method.Rate = c.rate
					_, err := learner.Step(t.Context(), c.batch)
					if !errors.Is(err, optim.ErrNotFinite) || !bytes.Equal(encodeModel(model), before) {
						t.Fatalf("%s, step %d: got error %v, or the model changed", name, step, err)
					}
					method.Rate = 0.01
				}
				must(learner.Step(t.Context(), newNoiseSet(step, 8)))
			}
			return encodeModel(model)
		}
		if !bytes.Equal(train(true), train(false)) {
			t.Errorf("%s: the rejected steps changed later steps", name)
		}
	}
}
