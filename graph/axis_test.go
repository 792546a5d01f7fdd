package graph_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
)

func TestAxisAndIntegerOpsIgnoreTheThreadCount(t *testing.T) {
	x := graph.New(tensor.Float32).Param("x", newRandomTensor(rand.New(rand.NewPCG(1, 2)), tensor.Float32, shape{301, 19, 19}))
	outputs := []node{graph.Solve(x, x.Exp()), x.Scale(1e6).ToInt().T().Mod(x.Graph().Scalar(7)), graph.RandomNormal(x.At(0).At(0).Slice(0, 0, 2), 1, 100_001)}
	for axis := range 3 {
		outputs = append(outputs, x.Flip(axis), x.CumSum(axis), x.ArgMax(axis))
	}
	plan, err := graph.Compile(outputs...)
	if err != nil {
		t.Fatal(err)
	}
	var results [2][]float64
	for i, threadCount := range []int{3, 1} {
		plan.SetThreads(threadCount)
		values, err := plan.Run()
		if err != nil {
			t.Fatal(err)
		}
		for _, value := range values {
			results[i] = append(results[i], copyElements(t, value)...)
		}
	}
	if !slices.Equal(results[0], results[1]) {
		t.Error("the results on 3 threads differ from those on 1")
	}
}

// The first axis of x has more columns than a strip, so it is processed in several.
func TestAxisOpsAgreeAcrossLayouts(t *testing.T) {
	x := graph.New(tensor.Float64).Param("x", newRandomTensor(rand.New(rand.NewPCG(1, 2)), tensor.Float64, shape{7, 601}))
	expectClose(t, "the flip", eval(t, x.Flip(0)), eval(t, x.T().Flip(1).T()), 0)
	expectClose(t, "the cumulative sum", eval(t, x.CumSum(0)), eval(t, x.T().CumSum(1).T()), 0)
	expectClose(t, "the argmax", eval(t, x.ArgMax(0)), eval(t, x.T().ArgMax(1)), 0)
}
