package graph_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
)

func TestFullyMaskedRowsHaveZeroDerivatives(t *testing.T) {
	inf := math.Inf(1)
	for dtype, lowest := range map[tensor.Dtype]float64{tensor.Float32: -math.MaxFloat32, tensor.Float64: -math.MaxFloat64} {
		g := graph.New(dtype)
		x := g.Param("x", newRandomTensor(rand.New(rand.NewPCG(1, 2)), dtype, shape{2, 3}))
		masked := x.Add(newConstant(x, shape{2, 3}, -inf, -inf, -inf, 0, -inf, 0))
		for name, c := range map[string]struct {
			result   node
			expected float64
		}{
			"softmax":     {masked.Softmax(1), 0},
			"log-softmax": {masked.LogSoftmax(1), lowest},
			"log-sum-exp": {masked.LogSumExp(1), -inf},
		} {
			loss := c.result.Exp().Square().Sum().Add(c.result.At(0).Sum())
			got := compile(t, c.result, graph.Grad(loss, x), graph.Hessian(loss, x))()
			if got[0][0] != c.expected {
				t.Errorf("%v %s of a masked row is %v, expected %v", dtype, name, got[0][0], c.expected)
			}
			expectClose(t, name+" gradient", got[1][:3], make([]float64, 3), 0)
			expectClose(t, name+" Hessian", got[2][:18], make([]float64, 18), 0)
			if got[1][3] == 0 || slices.ContainsFunc(slices.Concat(got[1:]...), math.IsNaN) {
				t.Errorf("%v %s has the derivatives %v, expected nonzero numbers for the second row", dtype, name, got[1:])
			}
		}
	}
}

func TestMaskHandlingKeepsTheBitsOfOrdinaryRows(t *testing.T) {
	for _, dtype := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		g, rng := graph.New(dtype), rand.New(rand.NewPCG(3, 4))
		x := g.Param("x", newRandomTensor(rng, dtype, shape{5, 19}))
		maximum := x.Max(1).Unsqueeze(1).StopGradient()
		shifted := x.Sub(maximum)
		e := shifted.Exp()
		sum := e.Sum(1).Unsqueeze(1)
		for name, pair := range map[string][2]node{
			"softmax":     {x.Softmax(1), e.Div(sum)},
			"log-softmax": {x.LogSoftmax(1), shifted.Sub(sum.Log())},
			"log-sum-exp": {x.LogSumExp(1), sum.Log().Add(maximum)},
		} {
			var results [2][]float64
			for i, y := range pair {
				loss := y.Sin().Sum()
				results[i] = slices.Concat(compile(t, y, graph.Grad(loss, x), graph.HVP(loss, x, x.Cos().StopGradient()))()...)
			}
			expectClose(t, fmt.Sprint(dtype, " ", name), results[0], results[1], 0)
		}
	}
}

func TestSoftmaxPropagatesNaN(t *testing.T) {
	x := newConstant(graph.New(tensor.Float32).Scalar(0), shape{2}, math.Inf(-1), math.NaN())
	for _, y := range compile(t, x.Softmax(0), x.LogSoftmax(0), x.LogSumExp(), x.Norm())() {
		if !math.IsNaN(y[0]) {
			t.Errorf("got %v, expected NaN", y)
		}
	}
}
