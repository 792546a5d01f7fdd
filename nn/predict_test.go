package nn_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestConcurrentPredictionsMatchRowByRow(t *testing.T) {
	const maxRows, width = 5000, 16
	model := newModel(nn.Config{}, []int{1, 4, 4}, "conv(2,3) batchnorm relu dropout flatten dense(3)")
	inputs := dense.Convert[float32](getValues(newRandomTensor(1, maxRows, width)))
	predict := func(start, n int) []float32 {
		out := must(model.Predict(dense.Wrap(inputs[start*width:][:n*width], []int{n, width})))
		if !slices.Equal(out.Shape(), []int{n, 3}) {
			t.Errorf("%d rows give shape %v", n, out.Shape())
		}
		if n == 0 {
			return nil
		}
		return out.Float32s()
	}
	var expected []float32
	for i := range maxRows {
		expected = append(expected, predict(i, 1)...)
	}
	var group sync.WaitGroup
	for caller := range 64 {
		group.Go(func() {
			rng := rand.New(rand.NewPCG(uint64(caller), 0))
			for _, n := range []int{caller, rng.IntN(600), caller / 60 * maxRows} {
				start := rng.IntN(maxRows - n + 1)
				if !slices.Equal(predict(start, n), expected[3*start:][:3*n]) {
					t.Errorf("%d rows from index %d differ from their single-row predictions", n, start)
				}
			}
		})
	}
	group.Wait()
}

func TestPredictRejectsInvalidInput(t *testing.T) {
	model := newModel(nn.Config{}, []int{2}, "embedding(3,4)")
	_, err := model.Predict(newRandomTensor(1, 2))
	expectError(t, err, "the first axis is the batch axis")
	_, err = model.Predict(nil)
	expectError(t, err, "expected a batch")
	_, err = model.Predict(tensor.New(tensor.WithShape(1, 2), tensor.WithBacking([]int{1, 7})))
	expectError(t, err, "index 7")
	must(model.Predict(tensor.New(tensor.WithShape(1, 2), tensor.WithBacking([]int{1, 2}))))
}

func TestOnlineTrainingMemoryIsBounded(t *testing.T) {
	model, row := newModel(nn.Config{}, []int{4}, statefulSpec), newRandomTensor(1, 1, 4)
	learner := must(nn.Trainer{Method: optim.NewAdam(1e-3)}.Online(model))
	measureHeapAfter := func(start, end int) int64 {
		for i := start; i < end; i++ {
			must(learner.Step(t.Context(), newNoiseSet(1, 130-i))) // Every batch has a new size.
			for range 100 {
				must(model.Predict(row))
			}
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	if early, late := measureHeapAfter(0, 20), measureHeapAfter(20, 120); late-early > 500_000 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
	runtime.KeepAlive(learner)
}

// Skipping zero inputs must not hide a weight that is not finite.
func TestPredictPropagatesNonFiniteWeights(t *testing.T) {
	for _, rows := range []int{1, 600} {
		model := must(nn.New(tensor.Shape{64}, nn.Dense(128)))
		model.Params()[0].Value.Float32s()[0] = float32(math.Inf(1))
		outputs := must(model.Predict(tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(rows, 64)))).Float32s()
		if last := outputs[(rows-1)*128]; !math.IsNaN(float64(last)) {
			t.Errorf("in %d rows, zero times infinity gave %v", rows, last)
		}
	}
}
