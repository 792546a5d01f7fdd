package graph_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
)

// unrepresentable is the smallest positive integer that float32 rounds.
const unrepresentable = 1<<24 + 1

func TestIntegerOpsOnBothExecutors(t *testing.T) {
	// As float32 bits, signalingNaN and −7 are NaNs, which no copy may alter.
	const large, signalingNaN = unrepresentable, 0x7f800001
	for _, dtype := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		g := graph.New(dtype)
		x := g.Param("x", dense.Wrap([]int64{large, -7, 0, signalingNaN}, shape{2, 2}))
		row, three := x.At(0), g.Param("three", dense.Wrap([]uint8{3}, nil))
		indices := g.Const(dense.Wrap([]int32{1, 0}, shape{2}))
		floats := g.Param("floats", dense.FromFloat64s(dtype, []float64{-1.75, 2.5}, shape{2}))
		cases := map[string]struct {
			result   node
			dtype    tensor.Dtype
			expected []float64
		}{
			"transpose":       {x.T(), tensor.Int, []float64{large, 0, -7, signalingNaN}},
			"flip":            {x.Flip(), tensor.Int, []float64{signalingNaN, 0, -7, large}},
			"pad":             {row.Pad(0, 1, 0, large), tensor.Int, []float64{large, large, -7}},
			"stack":           {graph.Stack(1, row, indices), tensor.Int, []float64{large, 1, -7, 0}},
			"broadcast":       {three.BroadcastTo(2), tensor.Int, []float64{3, 3}},
			"gather":          {x.Gather(1, indices), tensor.Int, []float64{-7, large, signalingNaN, 0}},
			"float indices":   {row.Gather(0, g.Scalar(0)), tensor.Int, []float64{large}},
			"arithmetic":      {row.Scale(3).Shift(2).Sub(indices).Neg(), tensor.Int, []float64{-3*large - 1, 19}},
			"abs":             {row.Abs(), tensor.Int, []float64{large, 7}},
			"floor-div":       {row.FloorDiv(three), tensor.Int, []float64{large / 3, -3}},
			"mod":             {row.Mod(g.Scalar(-3)), tensor.Int, []float64{-1, -1}},
			"clamp":           {x.Clamp(-1, large), tensor.Int, []float64{large, -1, 0, large}},
			"maximum":         {row.Maximum(three).Minimum(g.Scalar(4)), tensor.Int, []float64{4, 3}},
			"where":           {graph.Where(indices, x, three), tensor.Int, []float64{large, 3, 0, 3}},
			"to-int":          {floats.ToInt(), tensor.Int, []float64{-1, 2}},
			"scalar to-int":   {g.Scalar(large).ToInt(), tensor.Int, []float64{large}},
			"argmax":          {floats.ArgMax(0), tensor.Int, []float64{1}},
			"equal":           {row.Equal(g.Scalar(large - 1)), dtype, []float64{0, 0}},
			"greater":         {row.Greater(g.Scalar(large - 1)), dtype, []float64{1, 0}},
			"to-float":        {three.ToFloat().Scale(0.5), dtype, []float64{1.5}},
			"gather floats":   {floats.Gather(0, indices), dtype, []float64{2.5, -1.75}},
			"gather gradient": {graph.Grad(floats.Gather(0, three.Shift(-2)), floats), dtype, []float64{0, 1}},
			"one-hot":         {three.OneHot(4), dtype, []float64{0, 0, 0, 1}},
			"constant":        {indices.Shift(1).Mul(floats), dtype, []float64{-3.5, 2.5}},
			"constant mean":   {indices.Mean(), dtype, []float64{0.5}},
		}
		if err := gorgonia.NewTapeMachine(g.ExprGraph()).RunAll(); err != nil {
			t.Fatal(err)
		}
		for name, c := range cases {
			compiled, err := graph.Eval(c.result)
			if err != nil {
				t.Fatal(name, err)
			}
			for executor, got := range map[string]*tensor.Dense{"plan": compiled[0], "tape machine": exprgraph.Tensor(c.result.Unwrap().Value())} {
				expectClose(t, fmt.Sprint(dtype, " ", name, " on the ", executor), copyElements(t, got), c.expected, 0)
				if got.Dtype() != c.dtype || c.result.Dtype() != c.dtype {
					t.Errorf("%s on the %s holds %v, and its node %v; expected %v", name, executor, got.Dtype(), c.result.Dtype(), c.dtype)
				}
			}
		}
	}
}

func TestIntegerIndicesAreExactInFloat32(t *testing.T) {
	table := dense.Zeros(tensor.Float32, shape{unrepresentable + 1})
	table.Float32s()[unrepresentable] = 5
	g := graph.New(tensor.Float32)
	x := g.Param("table", table)
	argmax := x.ArgMax(0)
	got := compile(t, argmax, x.Gather(0, argmax), x.Gather(0, argmax.Shift(-1)))()
	expectClose(t, "the argmax and its neighborhood", slices.Concat(got...), []float64{unrepresentable, 5, 0}, 0)
}

func TestPlanRereadsIntegersWithoutAllocating(t *testing.T) {
	const count = 5000 // several tiles
	g := graph.New(tensor.Float32)
	tokens, data := g.IntInput("tokens", count), make([]int32, count)
	plan, err := graph.Compile(tokens.Shift(1))
	if err != nil {
		t.Fatal(err)
	}
	expectError(t, plan.Set(tokens, dense.Zeros(tensor.Float32, shape{count})), "holds float32, not int")
	if err := plan.Set(tokens, dense.Wrap(data, shape{count})); err != nil {
		t.Fatal(err)
	}
	var results []*tensor.Dense
	allocations := testing.AllocsPerRun(3, func() {
		data[count-1]++
		results, err = plan.Run()
	})
	if allocations != 0 || err != nil || results[0].Ints()[count-1] != int(data[count-1])+1 {
		t.Fatalf("got %v allocations and error %v, expected none, and the last token plus 1", allocations, err)
	}
}

func TestObjectiveReadsAndWatchesIntegers(t *testing.T) {
	g := graph.New(tensor.Float32)
	w, label := g.Param("w", dense.Wrap([]float32{1, 3, 2}, shape{3})), g.IntInput("label")
	objective, err := graph.NewObjective(w.Gather(0, label).Square(), w)
	if err != nil {
		t.Fatal(err)
	}
	argmax, err := objective.Watch(w.ArgMax(0))
	if err != nil {
		t.Fatal(err)
	}
	if err := objective.Set(label, dense.Wrap([]int{2}, nil)); err != nil {
		t.Fatal(err)
	}
	grad := objective.Point()
	loss, err := objective.Eval(objective.Point(), grad)
	if err != nil || loss != 4 || !slices.Equal(grad.Float32s(), []float32{0, 0, 4}) || argmax.Ints()[0] != 1 {
		t.Errorf("got the loss %v, gradient %v, argmax %v and error %v; expected 4, [0 0 4] and 1", loss, grad.Float32s(), argmax, err)
	}
	_, tables, err := objective.EvalSparse(objective.Point(), grad)
	if err != nil || !slices.Equal(tables[0].Rows(), []int{2}) {
		t.Errorf("got the sparse gradients %v and error %v, expected row 2", tables, err)
	}
}

func TestArgMaxSelectsFirstMaximum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	candidates := []float64{math.Inf(-1), math.Inf(-1), -1, 0, 0, 2, math.Inf(1), math.NaN()}
	for trial := range 64 {
		rows, cols := 1+rng.IntN(20), 1+rng.IntN(300)
		data := make([]float64, rows*cols)
		for i := range data {
			data[i] = candidates[rng.IntN(1+trial%len(candidates))]
		}
		dtype := []tensor.Dtype{tensor.Float32, tensor.Float64}[rng.IntN(2)]
		x := graph.New(dtype).Param("x", dense.FromFloat64s(dtype, data, shape{rows, cols}))
		expected := make([]float64, rows)
		for i := range expected {
			row := data[i*cols:][:cols]
			expected[i] = float64(max(slices.IndexFunc(row, math.IsNaN), slices.Index(row, slices.Max(row))))
		}
		for _, got := range compile(t, x.ArgMax(1), x.T().ArgMax(0))() {
			expectClose(t, "the argmax", got, expected, 0)
		}
	}
}

func TestIntegerErrorsNameTheCause(t *testing.T) {
	for expected, build := range map[string]func(n, x node) node{
		"exp of (2): operand 0 holds integers":          func(n, _ node) node { return n.Exp() },
		"add of (2) and (2): operand 1 holds integers":  func(n, x node) node { return x.Add(n) },
		"mul of (2) and (): operand 0 holds integers":   func(n, _ node) node { return n.Scale(0.5) },
		"div of (2) and (2): operand 0 holds integers":  func(n, _ node) node { return n.Div(n) },
		"sum[0] of (2): operand 0 holds integers":       func(n, _ node) node { return n.Sum() },
		"concat[0] of (2) and (2): operand 1 holds int": func(n, x node) node { return graph.Concat(0, x, n) },
		"operand 0 holds floating-point numbers":        func(n, x node) node { return x.Mod(n) },
		"cannot differentiate integers":                 func(n, _ node) node { return graph.Grad(n.ToFloat().Sum(), n) },
		"floor-div: integer division by zero":           func(n, _ node) node { return n.FloorDiv(n) },
		"int-mul: 4294967296 is outside the range":      func(n, _ node) node { return n.Mul(n) },
		"to-int: NaN is outside the range":              func(_, x node) node { return x.Div(x).ToInt() },
		"index 65536 is not an integer from 0 to 1":     func(n, x node) node { return x.Gather(0, n) },
		`input "wide": 2147483648 is outside the range`: func(n, _ node) node {
			return n.Graph().Param("wide", dense.Wrap([]int64{1 << 31}, nil))
		},
		"constant: 2.147483648e+09 is outside the range": func(n, _ node) node {
			return n.Graph().Const(dense.Wrap([]int64{1 << 31}, nil))
		},
	} {
		g := graph.New(tensor.Float32)
		_, err := graph.Eval(build(g.Param("n", dense.Wrap([]int{0, 1 << 16}, shape{2})), g.Param("x", dense.Zeros(tensor.Float32, shape{2}))))
		expectError(t, err, expected)
	}
}

func TestScanWithIntegers(t *testing.T) {
	const length, batch, width = 3, 16, 32 // large enough for blocks of rows
	g, rng := graph.New(tensor.Float32), rand.New(rand.NewPCG(1, 2))
	data := make([]int, length*batch)
	for i := range data {
		data[i] = rng.IntN(4)
	}
	tokens, offset := g.Param("tokens", dense.Wrap(data, shape{length, batch})), g.Param("offset", dense.Wrap([]int{-unrepresentable}, nil))
	table := g.Param("table", newRandomTensor(rng, tensor.Float32, shape{4, width}))
	for name, step := range map[string]graph.StepFunc{
		"integer inputs": func(carries, inputs []node) (_, _ []node) {
			hidden := carries[0].Add(table.Gather(0, inputs[0])).Tanh()
			return []node{hidden, carries[1]}, []node{inputs[0]}
		},
		"computed indices": func(carries, inputs []node) (_, _ []node) {
			index := carries[0].ArgMax(1).Add(carries[1]).Mod(g.Scalar(4))
			return []node{carries[0].Add(table.Gather(0, index)).Tanh(), carries[1].Add(offset)}, []node{index.Add(inputs[0])}
		},
	} {
		carries := []node{g.Scalar(0).BroadcastTo(batch, width), tokens.At(0)}
		final, stacked := graph.Scan(carries, []node{tokens}, step)
		var outputs []node
		for i := range length {
			var stepOutputs []node
			carries, stepOutputs = step(carries, []node{tokens.At(i)})
			outputs = append(outputs, stepOutputs[0])
		}
		expectClose(t, name+": the carry", eval(t, final[1]), eval(t, carries[1]), 0)
		expectClose(t, name+": the outputs", eval(t, stacked[0]), eval(t, graph.Stack(0, outputs[0], outputs[1:]...)), 0)
		evalDerivatives := func(hidden node) []float64 {
			return slices.Concat(compile(t, graph.Grad(hidden.Sum(), table), graph.Hessian(hidden.Sum(), table))()...)
		}
		expectClose(t, name+": the derivatives", evalDerivatives(final[0]), evalDerivatives(carries[0]), 1e-4)
	}
}
