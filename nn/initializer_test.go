package nn_test

import (
	"math"
	"slices"
	"testing"

	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestInitializers(t *testing.T) {
	for name, c := range map[string]struct {
		init          nn.Initializer
		stdDev, bound float64
	}{
		"default":   {nil, 1 / math.Sqrt(3*200), 1 / math.Sqrt(200)},
		"glorot":    {nn.GlorotUniform(), math.Sqrt(2.0 / 300), math.Sqrt(6.0 / 300)},
		"he":        {nn.HeNormal(), 0.1, 1},
		"truncated": {nn.TruncatedNormal(1), 0.8796, 2},
	} {
		w := getValues(newModel(nn.Config{WeightInit: c.init}, []int{200}, "dense(100)").Params()[0].Value)
		stdDev := optim.VectorOf(w).Norm() / math.Sqrt(float64(len(w)))
		if math.Abs(stdDev/c.stdDev-1) > 0.02 || slices.Max(w) > c.bound {
			t.Errorf("%s: standard deviation %v and maximum %v, expected %v and at most %v", name, stdDev, slices.Max(w), c.stdDev, c.bound)
		}
	}
}
