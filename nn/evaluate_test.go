package nn_test

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestEvaluationIsIndependentOfThreadCount(t *testing.T) {
	for _, rows := range []int{100, 256, 2304, 2400} {
		data := loadDigits(rows)
		model := newModel(nn.Config{}, data.Shape(), "flatten dense(10)")
		parallel := must(model.Evaluate(t.Context(), data, nil))
		model.SetThreads(1)
		exampleCount := 0
		for _, count := range slices.Concat(parallel.Confusion...) {
			exampleCount += count
		}
		if serial := must(model.Evaluate(t.Context(), data, nil)); !reflect.DeepEqual(parallel, serial) || exampleCount != rows {
			t.Errorf("%d rows: got %+v in parallel and %+v on 1 thread", rows, parallel, serial)
		}
	}
}

func TestEvaluationMemoryPerThreadIsBounded(t *testing.T) {
	const threads = 32
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	data := must(datasets.FromTensors(newRandomTensor(1, 1024*threads, 64), newRandomTensor(2, 1024*threads, 2)))
	model := newModel(nn.Config{}, data.Shape(), "dense(512) relu dense(2)")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(model.Evaluate(t.Context(), data, nil))
	runtime.ReadMemStats(&after)
	if bytesPerThread := (after.TotalAlloc - before.TotalAlloc) / threads; bytesPerThread > 2<<20 {
		t.Errorf("allocated %d bytes per thread, expected at most 2 MiB", bytesPerThread)
	}
}

func TestOneHotTargetsGiveClassificationMetrics(t *testing.T) {
	const rowCount, classCount = 60, 3
	inputs, labels, oneHot := newRandomTensor(1, rowCount, classCount), make([]int, rowCount), make([]int, rowCount*classCount)
	for i := range labels {
		labels[i] = floats.MaxIdx(inputs.Float64s()[i*classCount:][:classCount])
		oneHot[i*classCount+labels[i]] = 1
	}
	train := func(targets any, shape ...int) (*nn.Metrics, []nn.Answer) {
		data := must(datasets.FromTensors(inputs, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(targets))))
		model := must(float64Config.New(data.Shape(), nn.Dense(classCount)))
		epoch := must(nn.Trainer{Method: optim.NewAdam(0.05), Loss: nn.CrossEntropy{}, Batch: 20, Epochs: 5, Test: data}.Fit(t.Context(), model, data))
		return epoch.Test, must(model.Answers(inputs))
	}
	expected, expectedAnswers := train(labels, rowCount)
	var squaredErrorSum float64
	for i, label := range oneHot {
		squaredErrorSum += math.Pow(expectedAnswers[i/classCount].Probabilities[i%classCount]-float64(label), 2)
	}
	for _, targets := range []any{oneHot, dense.Convert[float64](oneHot)} {
		actual, answers := train(targets, rowCount, classCount)
		if !reflect.DeepEqual(actual.Confusion, expected.Confusion) || answers[0].Class != expectedAnswers[0].Class {
			t.Errorf("%T: got %+v and %+v, expected %+v and %+v", targets, actual, answers[0], expected, expectedAnswers[0])
		}
		expectClose(t, "accuracy and RMSE", []float64{actual.Accuracy, actual.RMSE}, []float64{expected.Accuracy, math.Sqrt(squaredErrorSum / float64(len(oneHot)))}, 1e-9)
	}
}

func TestPrecisionAndRecall(t *testing.T) {
	metrics := nn.Metrics{Confusion: [][]int{{3, 1}, {2, 4}}}
	actual := []float64{metrics.Precision(0), metrics.Recall(0), metrics.Precision(1), metrics.Recall(1)}
	expectClose(t, "precision and recall", actual, []float64{3.0 / 5, 3.0 / 4, 4.0 / 5, 4.0 / 6}, 1e-15)
}
