package optim_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/descent/descent/optim"
)

func TestProdigyDecaysWeightsAtItsEstimatedRate(t *testing.T) {
	// Ten steps of Optax's prodigy(1.0, estim_lr0=0.01, weight_decay=0.5) on |w − 3|², in float64.
	expected := []float64{1.3592157375706067, -1.5381653501960995}
	w := []float64{1, -2}
	method := &optim.Controlled{Method: &optim.Prodigy{Adam: *optim.NewAdam(1), InitialDistance: 0.01}, WeightDecay: 0.5}
	optimizer, err := optim.New(method, optim.VectorOf(w))
	if err != nil {
		t.Fatal(err)
	}
	quadratic := optim.Func(func(w, grad []float64) (loss float64) {
		for i, x := range w {
			loss, grad[i] = loss+(x-3)*(x-3), 2*(x-3)
		}
		return loss
	})
	for range 10 {
		if _, err := optimizer.Step(quadratic); err != nil {
			t.Fatal(err)
		}
	}
	if !floats.EqualApprox(w, expected, 1e-11) {
		t.Errorf("got weights %v, expected %v", w, expected)
	}
}
