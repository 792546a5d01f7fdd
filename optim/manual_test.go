package optim_test

import (
	"math"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/optim"
)

// This compatibility test belongs with those of internal/manualtest, but go vet
// accepts the snippet's unkeyed fields only in this package.
func TestManualGroupsSnippet(t *testing.T) {
	method := optim.Groups{{"*.bias", optim.NewAdam(1e-3)}, {"*", optim.NewMuon(0.01)}}

	g := graph.New(tensor.Float64)
	weight := g.Param("0.weight", tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{1, 0, 0, 1})))
	bias := g.Param("0.bias", tensor.New(tensor.WithBacking([]float64{1, 1})))
	objective, err := graph.NewObjective(weight.Square().Sum().Add(bias.Square().Sum()), weight, bias)
	if err != nil {
		t.Fatal(err)
	}
	w := objective.Point()
	optimizer, err := optim.New(method, w)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := optimizer.Step(objective); err != nil {
		t.Fatal(err)
	}
	// Muon's orthogonalization leaves singular values between 0.6 and 1.3.
	if math.Abs(1-w.At(0)-0.01) > 0.004 || math.Abs(1-w.At(4)-1e-3) > 1e-9 {
		t.Errorf("w = %v, expected steps of about 0.01 for the weight and 0.001 for the bias", w)
	}
}
