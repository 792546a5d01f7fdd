package graph_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
)

func TestRandomNormalDistribution(t *testing.T) {
	const count = 100_000
	key := newConstant(graph.New(tensor.Float32).Scalar(0), shape{2}, 1, 2)
	draws := compile(t, graph.RandomNormal(key, 1, count), graph.RandomNormal(key, 2, count), graph.RandomNormal(key.Shift(1), 1, count))()
	x := draws[0]
	for name, other := range map[string][]float64{"the next element": x[1:], "another stream": draws[1], "another key": draws[2]} {
		if r := stat.Correlation(x[:count-1], other[:count-1], nil); math.Abs(r) > 4/math.Sqrt(count) {
			t.Errorf("the correlation with %s is %v, expected about 0", name, r)
		}
	}
	if kurtosis := stat.ExKurtosis(x, nil); math.Abs(kurtosis) > 4*math.Sqrt(24.0/count) {
		t.Errorf("the excess kurtosis is %v, expected about 0", kurtosis)
	}
	slices.Sort(x)
	for i, quantile := range x { // The Kolmogorov–Smirnov test, at a significance of 0.001.
		if p := math.Erfc(-quantile/math.Sqrt2) / 2; !(math.Abs(p-float64(i)/count) < 1.95/math.Sqrt(count)) {
			t.Fatalf("%d of %d numbers are below %v, expected the fraction %v", i, count, quantile, p)
		}
	}
}
