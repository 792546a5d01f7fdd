package benchmarks_test

import (
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/descent/descent/benchmarks"
	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newXORDataset labels points by the sign of their coordinates' product.
func newXORDataset(seed uint64, rowCount int) *datasets.Set {
	rng, x, y := rand.New(rand.NewPCG(seed, 0)), make([][]float64, rowCount), make([]int, rowCount)
	for i := range x {
		x[i] = []float64{float64(rng.IntN(64)-32) / 16, float64(rng.IntN(64)-32) / 16}
		if x[i][0]*x[i][1] > 0 {
			y[i] = 1
		}
	}
	return must(datasets.Classification(x, y))
}

func newTestStudy(specs ...string) benchmarks.Study {
	return benchmarks.Study{Methods: must(benchmarks.Entries(specs...)), Seeds: 3, Problem: benchmarks.Problem{
		Name: "xor", Train: newXORDataset(1, 200), Test: newXORDataset(2, 100), Batch: 20, Epochs: 4,
		NewModel: func(seed uint64) (*nn.Model, error) {
			return nn.Config{Seed: seed, Dtype: tensor.Float64}.New([]int{2}, nn.Dense(8), nn.ReLU(), nn.Dense(2))
		},
	}}
}

// listTrialsWithoutTimes returns all trials, after setting their times to 0.
func listTrialsWithoutTimes(r *benchmarks.Results) (trials []benchmarks.Trial) {
	for _, m := range r.Methods {
		for _, t := range append(m.TuningTrials, m.Runs...) {
			for i := range t.Curve {
				t.Curve[i].Seconds = 0
			}
			trials = append(trials, *t)
		}
	}
	return trials
}
