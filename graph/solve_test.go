package graph_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
)

func TestSolveHasSmallResidual(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float32: 1e-3, tensor.Float64: 1e-11} {
		for _, operands := range [][2]shape{{{1, 1}, {1, 1}}, {{70, 70}, {70, 3}}, {{4, 9, 9}, {3, 2, 1, 9, 17}}, {{3, 1, 5, 5}, {2, 5, 1}}} {
			g := graph.New(dtype)
			a, b := g.Param("a", newRandomTensor(rng, dtype, operands[0])), g.Param("b", newRandomTensor(rng, dtype, operands[1]))
			expectClose(t, fmt.Sprint(dtype, operands), eval(t, a.MatMul(graph.Solve(a, b)).Sub(b).Abs().Max()), []float64{0}, tolerance)
		}
	}
}

func TestSolvePivotsAndAcceptsScaledRows(t *testing.T) {
	x := graph.New(tensor.Float64).Scalar(0)
	a, b := newConstant(x, shape{2, 2}, 0, 1e-30, 1e30, 1e30), newConstant(x, shape{2}, 2e-30, 3e30)
	expectClose(t, "the solution", eval(t, graph.Solve(a, b)), []float64{1, 2}, 1e-15)
	if got := eval(t, graph.Solve(a.Shift(math.NaN()), b)); !math.IsNaN(got[0]) {
		t.Errorf("got %v for a matrix of NaN, expected NaN", got)
	}
}

func TestSingularMatrixIsAnError(t *testing.T) {
	for _, dtype := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		for column, singular := range [][]float64{{0, 1, 2, 0, 3, 4, 0, 5, 7}, {1, 2, 0, 2, 4, 1, 4, 8, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}} {
			g := graph.New(dtype)
			x := g.Param("x", newRandomTensor(rand.New(rand.NewPCG(1, 2)), dtype, nil))
			a := graph.Stack(0, newConstant(x, shape{3}, 0, 1, 2).OneHot(3), newConstant(x, shape{3, 3}, singular...))
			_, err := graph.Eval(graph.Solve(a, x.BroadcastTo(3)))
			expected := fmt.Sprintf("solve: matrix 1 is singular: column %d ", column)
			expectError(t, err, expected)
			expectError(t, gorgonia.NewTapeMachine(g.ExprGraph()).RunAll(), expected)
		}
	}
}

func TestSolveRejectsShapes(t *testing.T) {
	for expected, operands := range map[string][2]shape{
		"not square":                     {{2, 3}, {2}},
		"a right-hand side with 2 rows":  {{2, 2}, {3, 2}},
		"sizes 3 and 4 do not broadcast": {{3, 2, 2}, {4, 2, 1}},
	} {
		g := graph.New(tensor.Float32)
		graph.Solve(g.Input("a", operands[0]...), g.Input("b", operands[1]...))
		expectError(t, g.Err(), "solve of", expected)
	}
}
