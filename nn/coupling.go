package nn

import (
	"math"
	"math/rand/v2"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
)

// detectCoupling reports whether the output for one example depends on the other
// examples of its batch, in training or in inference. Such a batch must not be
// split or padded. A custom layer declares nothing, so the model is run on two
// batches that share only one example.
func (m *Model) detectCoupling(isTraining bool) bool {
	const rowCount, sharedRow = 7, 3
	rng := rand.New(rand.NewPCG(1, 2))
	// A parameter that starts at zero must not hide the dependency.
	weights := m.storage.Clone()
	for i := range weights.Len() {
		weights.SetAt(i, weights.At(i)+0.01*(1+rng.Float64()))
	}
	inputs, err := dense.New(m.Dtype(), shapes.Prepend(rowCount, m.inputShape))
	if err != nil {
		return false
	}
	g := graph.New(m.Dtype())
	net := m.bindValues(g, m.splitStorage(weights))
	if isTraining {
		net.Train(g.Const(m.newRandomKey()))
	}
	plan, err := graph.Compile(net.Forward(g.Param("input", inputs)).At(sharedRow))
	if err != nil {
		return false // The caller's own graph reports the error.
	}
	// computeSharedOutput resamples every row, or every row except the shared one.
	computeSharedOutput := func(sample func() float64, keepsSharedRow bool) ([]float64, error) {
		values := dense.Vector(inputs)
		for i := range values.Len() {
			if !keepsSharedRow || i/shapes.Size(m.inputShape) != sharedRow {
				values.SetAt(i, sample())
			}
		}
		results, err := plan.Run()
		if err != nil {
			return nil, err
		}
		return dense.Copy[float64](results[0])
	}
	sampleReal, sampleToken := func() float64 { return 0.5 + rng.Float64() }, func() float64 { return float64(rng.IntN(2)) }
	for _, sample := range []func() float64{sampleReal, sampleToken} {
		first, firstErr := computeSharedOutput(sample, false)
		second, secondErr := computeSharedOutput(sample, true)
		if firstErr != nil || secondErr != nil {
			continue // An embedding rejects real inputs.
		}
		for i, x := range first {
			if math.Abs(x-second[i]) > 0 {
				return true
			}
		}
	}
	return false
}
