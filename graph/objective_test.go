package graph_test

import (
	"runtime"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/optim"
)

// newCubicObjective returns Σw³ over two elements, whose Hessian is diag(6w).
func newCubicObjective(t *testing.T) (*graph.Objective, node) {
	t.Helper()
	w := graph.New(tensor.Float64).Input("w", 2)
	objective, err := graph.NewObjective(w.Square().Mul(w).Sum(), w)
	if err != nil {
		t.Fatal(err)
	}
	return objective, w
}

func TestInterleavedHessiansKeepTheirPoints(t *testing.T) {
	objective, _ := newCubicObjective(t)
	var hessians []optim.Hessian
	for _, point := range [][]float64{{1, 2}, {10, 20}} {
		hessian, err := objective.HessianAt(optim.VectorOf(point))
		if err != nil {
			t.Fatal(err)
		}
		hessians = append(hessians, hessian)
	}
	for _, i := range []int{0, 1, 0, 0, 1} {
		product := make([]float64, 2)
		if err := hessians[i].MulVec(optim.VectorOf(product), optim.VectorOf([]float64{1, 1})); err != nil {
			t.Fatal(err)
		}
		expectClose(t, "the product", product, [][]float64{{6, 12}, {60, 120}}[i], 0)
	}
}

// The second product reruns only the steps that depend on v, and a zero block does not.
func TestMulVecOverwritesZeroBlocks(t *testing.T) {
	for name, c := range map[string]struct {
		buildLoss func(a, b node) node
		expected  []float64
	}{
		"linear in one parameter":  {func(a, b node) node { return a.Square().Add(b) }, []float64{2, 0}},
		"linear in all parameters": {node.Add, []float64{0, 0}},
		"simplified to a primal value": {func(a, b node) node {
			return a.Square().Add(graph.Where(b.Graph().Scalar(0), b.Exp(), a))
		}, []float64{2, 0}},
	} {
		g := graph.New(tensor.Float64)
		a, b := g.Input("a"), g.Input("b")
		objective, err := graph.NewObjective(c.buildLoss(a, b), a, b)
		if err != nil {
			t.Fatal(err)
		}
		hessian, err := objective.HessianAt(objective.Point())
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			product := []float64{7, 7}
			if err := hessian.MulVec(optim.VectorOf(product), optim.VectorOf([]float64{1, 1})); err != nil {
				t.Fatal(err)
			}
			expectClose(t, name, product, c.expected, 0)
		}
	}
}

func TestObjectiveRejectsIgnoredAndAliasedArguments(t *testing.T) {
	objective, w := newCubicObjective(t)
	expectError(t, objective.Set(w, dense.Zeros(tensor.Float64, shape{2})), `"w"`, "parameter")
	memory := optim.VectorOf([]float64{1, 2, 3})
	_, err := objective.Eval(memory.Slice(0, 2), memory.Slice(1, 3))
	expectError(t, err, "overlaps")
}

func TestBytesIsKnownBeforeAllocation(t *testing.T) {
	const side, matrixBytes = 1 << 13, 4 << 26
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	w := graph.New(tensor.Float32).Input("w", side, side)
	y := w.MatMul(w).Tanh().MatMul(w)
	plan, err := graph.Compile(y)
	if err != nil {
		t.Fatal(err)
	}
	objective, err := graph.NewObjective(y.Square().Sum(), w)
	if err != nil {
		t.Fatal(err)
	}
	if got := plan.Bytes(); got != 2*matrixBytes {
		t.Errorf("Plan.Bytes is %d, expected %d for the hidden layer and the output", got, 2*matrixBytes)
	}
	if got := objective.Bytes(); got < 2*matrixBytes {
		t.Errorf("Objective.Bytes is %d, expected at least %d", got, 2*matrixBytes)
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > matrixBytes/16 {
		t.Errorf("%d bytes were allocated before any run", allocated)
	}
}
