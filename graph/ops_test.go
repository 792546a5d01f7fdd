package graph_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/shapes"
)

type (
	node  = graph.Node
	shape = []int
)

// An opCase applies an op to operands of the given shapes.
type opCase struct {
	name   string
	shapes []shape
	build  func(x []node) node
}

func makePositive(x node) node { return x.Square().Shift(0.5) }

func newConstant(x node, shape shape, values ...float64) node {
	return x.Graph().Const(dense.Wrap(values, shape))
}

// listOpCases lists every op, with scalars, axes of length one and odd sizes.
func listOpCases() (cases []opCase) {
	addUnary := func(name string, f func(node) node, shapes ...shape) {
		for _, s := range shapes {
			cases = append(cases, opCase{name, []shape{s}, func(x []node) node { return f(x[0]) }})
		}
	}
	addBinary := func(name string, f func(x, y node) node, pairs ...[]shape) {
		for _, pair := range pairs {
			cases = append(cases, opCase{name, pair, func(x []node) node { return f(x[0], x[1]) }})
		}
	}
	for name, f := range map[string]func(node) node{
		"neg": node.Neg, "abs": node.Abs, "sign": node.Sign, "square": node.Square, "exp": node.Exp, "expm1": node.Expm1,
		"sin": node.Sin, "cos": node.Cos, "tan": node.Tan, "atan": node.Atan, "erf": node.Erf,
		"relu": node.ReLU, "tanh": node.Tanh, "sigmoid": node.Sigmoid, "softplus": node.Softplus,
		"elu": node.ELU, "silu": node.SiLU, "gelu": node.GELU, "t": node.T,
		"leaky-relu":  func(x node) node { return x.LeakyReLU(0.1) },
		"sqrt":        func(x node) node { return makePositive(x).Sqrt() },
		"log":         func(x node) node { return makePositive(x).Log() },
		"log1p":       func(x node) node { return makePositive(x).Log1p() },
		"cube":        func(x node) node { return x.Pow(3) },
		"pow-0":       func(x node) node { return x.Pow(0) },
		"pow--2":      func(x node) node { return makePositive(x).Pow(-2) },
		"pow-1.7":     func(x node) node { return makePositive(x).Pow(1.7) },
		"sum":         func(x node) node { return x.Sum() },
		"mean":        func(x node) node { return x.Mean() },
		"max":         func(x node) node { return x.Max() },
		"min":         func(x node) node { return x.Min() },
		"log-sum-exp": func(x node) node { return x.LogSumExp() },
		"norm":        func(x node) node { return x.Norm() },
		"clamp":       func(x node) node { return x.Clamp(-0.5, 0.25) },
		"flip":        func(x node) node { return x.Flip() },
		"squeeze":     func(x node) node { return x.Squeeze() },
		"normal":      func(x node) node { return x.Mul(graph.RandomNormal(newConstant(x, shape{2}, 1, 2), 3, x.Shape()...)) },
		"flatten":     func(x node) node { return x.Transpose().Reshape(-1) },
		"broadcast":   func(x node) node { return x.BroadcastTo(slices.Concat(shape{2}, x.Shape())...) },
	} {
		addUnary(name, f, shape{}, shape{1}, shape{1, 1}, shape{19}, shape{3, 1, 5})
	}
	for name, f := range map[string]func(x, y node) node{
		"add": node.Add, "sub": node.Sub, "mul": node.Mul, "maximum": node.Maximum, "minimum": node.Minimum,
		"less": node.Less, "less-equal": node.LessEqual, "greater": node.Greater, "greater-equal": node.GreaterEqual,
		"equal": node.Equal, "not-equal": node.NotEqual,
		"div":   func(x, y node) node { return x.Div(makePositive(y)) },
		"power": func(x, y node) node { return makePositive(x).Power(y) },
		"where": func(x, y node) node { return graph.Where(x.Less(y), x.Square(), y) },
	} {
		addBinary(name, f, []shape{{}, {}}, []shape{{}, {3}}, []shape{{1}, {}}, []shape{{3, 1}, {1, 5}}, []shape{{2, 3, 5}, {3, 1}})
	}
	for axis := -1; axis < 4; axis++ {
		for name, f := range map[string]func(node) node{
			"sum":         func(x node) node { return x.Sum(axis) },
			"mean":        func(x node) node { return x.Mean(axis, (axis+2)%4) },
			"max":         func(x node) node { return x.Max(axis, (axis+1)%4) },
			"softmax":     func(x node) node { return x.Softmax(axis) },
			"log-softmax": func(x node) node { return x.LogSoftmax(axis) },
			"log-sum-exp": func(x node) node { return x.LogSumExp(axis) },
			"norm":        func(x node) node { return x.Norm(axis) },
			"cumsum":      func(x node) node { return x.CumSum(axis) },
			"flip":        func(x node) node { return x.Flip(axis) },
			"pad":         func(x node) node { return x.Pad(axis, 1, 2, 0.5) },
			"stack":       func(x node) node { return graph.Stack(axis, x, x.Exp()) },
			"slice":       func(x node) node { return x.Slice(axis, 0, 1) },
			"concat":      func(x node) node { return graph.Concat(axis, x, x.Exp(), x.StopGradient().Scale(0)) },
			"gather":      func(x node) node { return x.Gather(axis, newConstant(x, shape{2}, 0, 0)) },
		} {
			addUnary(fmt.Sprint(name, "-axis", axis), f, shape{2, 1, 3, 3}, shape{1, 1, 1, 1})
		}
	}
	addUnary("transpose", func(x node) node { return x.Transpose(1, -1, 0) }, shape{2, 3, 5}, shape{1, 3, 1})
	addUnary("slice-step", func(x node) node { return x.SliceStep(1, 1, 7, 2) }, shape{2, 7, 3}, shape{1, 8})
	addUnary("at", func(x node) node { return x.At(1) }, shape{2}, shape{3, 2})
	addUnary("gather-matrix", func(x node) node { return x.Gather(0, newConstant(x, shape{2, 2}, 2, 0, 2, 1)) }, shape{3}, shape{4, 5})
	addUnary("gather-scalar", func(x node) node { return x.Gather(0, x.Graph().Scalar(1)) }, shape{3}, shape{2, 3})
	addUnary("one-hot", func(x node) node { return x.Mul(newConstant(x, shape{2}, 2, 0).OneHot(3)) }, shape{}, shape{3})
	addBinary("matmul", node.MatMul,
		[]shape{{3, 5}, {5, 7}}, []shape{{1, 1}, {1, 1}}, []shape{{3, 1}, {1, 4}}, []shape{{1, 5}, {5, 1}},
		[]shape{{5}, {5}}, []shape{{3, 5}, {5}}, []shape{{5}, {5, 3}}, []shape{{5}, {2, 5, 3}}, []shape{{2, 3, 5}, {5}},
		[]shape{{2, 3, 5}, {5, 2}}, []shape{{3, 5}, {2, 5, 2}}, []shape{{2, 1, 3, 2}, {3, 2, 3}})
	addBinary("solve", func(a, b node) node {
		return graph.Solve(a.Add(newConstant(a, shape{3}, 2, 0, 1).OneHot(3).Scale(4)), b)
	}, []shape{{3, 3}, {3}}, []shape{{2, 3, 3}, {3}}, []shape{{3, 3}, {2, 3, 2}}, []shape{{2, 3, 3}, {2, 1, 3, 1}})
	addBinary("custom-op", applyHypot, []shape{{}, {}}, []shape{{2, 3}, {2, 3}})
	addUnary("custom-op-in-gradient", func(x node) node { return applyRotation(x, 1) }, shape{}, shape{2, 3})
	addUnary("custom-gradient", applyExpWithGradient, shape{}, shape{2, 3})
	addBinary("matmul-transposed", func(x, y node) node { return x.T().MatMul(y.T()) }, []shape{{5, 3}, {2, 5}}, []shape{{2, 5, 3}, {2, 4, 5}})
	for _, w := range []graph.Window{{}, {Stride: [2]int{2, 1}, Pad: [2]int{1, 0}}, {Stride: [2]int{3, 2}, Pad: [2]int{1, 1}}} {
		addBinary(fmt.Sprint("conv", w), func(x, y node) node { return x.Conv2D(y, w) },
			[]shape{{2, 2, 4, 3}, {3, 2, 3, 2}}, []shape{{1, 1, 5, 4}, {2, 1, 2, 3}}, []shape{{1, 1, 1, 1}, {1, 1, 1, 1}})
		addUnary(fmt.Sprint("max-pool", w), func(x node) node { return x.MaxPool2D([2]int{3, 2}, w) }, shape{2, 2, 5, 3}, shape{1, 1, 3, 4})
		addUnary(fmt.Sprint("avg-pool", w), func(x node) node { return x.AvgPool2D([2]int{3, 2}, w) }, shape{2, 2, 5, 3}, shape{1, 1, 3, 4})
	}
	grouped := graph.Window{Stride: [2]int{2, 1}, Pad: [2]int{1, 0}, Dilation: [2]int{1, 2}, Groups: 2}
	addBinary("conv-grouped", func(x, y node) node { return x.Conv2D(y, grouped) }, []shape{{1, 4, 3, 3}, {4, 2, 2, 2}}, []shape{{2, 2, 2, 4}, {2, 1, 3, 2}})
	addBinary("conv-transpose", func(x, y node) node { return x.ConvTranspose2D(y, grouped, [2]int{1, 1}) }, []shape{{1, 4, 2, 2}, {4, 2, 2, 2}})
	addUnary("dropout", func(x node) node { return x.Dropout(0.3, newConstant(x, shape{2}, 1, 2), 3) }, shape{}, shape{19}, shape{2, 3, 1, 2})
	slices.SortStableFunc(cases, func(a, b opCase) int { return slices.Compare([]byte(a.name), []byte(b.name)) })
	return cases
}

func newRandomTensor(rng *rand.Rand, dtype tensor.Dtype, s shape) *tensor.Dense {
	data := make([]float64, shapes.Size(s))
	for i := range data {
		data[i] = 2*rng.Float64() - 1
	}
	return dense.FromFloat64s(dtype, data, s)
}

func copyElements(t testing.TB, x *tensor.Dense) []float64 {
	t.Helper()
	data, err := dense.Copy[float64](x)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func compile(t testing.TB, outputs ...node) func() [][]float64 {
	t.Helper()
	plan, err := graph.Compile(outputs...)
	if err != nil {
		t.Fatal(err)
	}
	return func() (all [][]float64) {
		results, err := plan.Run()
		if err != nil {
			t.Fatal(err)
		}
		for _, x := range results {
			all = append(all, copyElements(t, x))
		}
		return all
	}
}

func eval(t testing.TB, x node) []float64 {
	t.Helper()
	return compile(t, x)()[0]
}

func expectClose(t testing.TB, name string, got, expected []float64, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(got, expected, func(g, w float64) bool { return g == w || math.Abs(g-w) <= tolerance*(1+math.Abs(w)) }) {
		t.Fatalf("%s is %v, expected %v", name, got, expected)
	}
}

// buildLoss returns a case's operands, its result, and a scalar that is nonlinear in the result.
func (c opCase) buildLoss(dtype tensor.Dtype) (params []node, result, loss node, rng *rand.Rand) {
	g, rng := graph.New(dtype), rand.New(rand.NewPCG(7, uint64(len(c.name))))
	for _, s := range c.shapes {
		params = append(params, g.Param("x", newRandomTensor(rng, dtype, s)))
	}
	result = c.build(params)
	return params, result, result.Add(g.Const(newRandomTensor(rng, dtype, result.Shape()))).Sin().Sum(), rng
}

// computeCentralDifferences returns the central difference of f for each element of the parameters.
func computeCentralDifferences(params []node, f func() []float64) (rows [][]float64) {
	const h = 1e-6
	for _, x := range params {
		data := exprgraph.Tensor(x.Unwrap().Value()).Float64s()
		for i, at := range data {
			data[i] = at + h
			row := f()
			data[i] = at - h
			for j, below := range f() {
				row[j] = (row[j] - below) / (2 * h)
			}
			data[i], rows = at, append(rows, row)
		}
	}
	return rows
}

func TestOpsMatchFiniteDifferences(t *testing.T) {
	for _, c := range listOpCases() {
		t.Run(fmt.Sprint(c.name, c.shapes), func(t *testing.T) {
			params, result, loss, rng := c.buildLoss(tensor.Float64)
			f, gradient := compile(t, loss), compile(t, graph.Grads(loss, params...)...)
			expected := computeCentralDifferences(params, func() []float64 { return f()[0] })
			expectClose(t, "the gradient", slices.Concat(gradient()...), slices.Concat(expected...), 1e-7)

			expected = computeCentralDifferences(params, func() []float64 { return slices.Concat(gradient()...) })
			expectClose(t, "the Hessian", eval(t, graph.Hessian(loss, params...)), slices.Concat(expected...), 1e-6)

			var v []node
			for _, x := range params {
				v = append(v, x.Graph().Const(newRandomTensor(rng, tensor.Float64, x.Shape())))
			}
			direction, product := slices.Concat(compile(t, v...)()...), make([]float64, len(expected))
			for i, row := range expected {
				product[i] = floats.Dot(row, direction)
			}
			expectClose(t, "the HVP", slices.Concat(compile(t, graph.HVPs(loss, params, v)...)()...), product, 1e-6)

			y := compile(t, result)
			expected = computeCentralDifferences(params, func() []float64 { return y()[0] })
			expectClose(t, "the Jacobian", eval(t, graph.Jacobian(result, params...).T()), slices.Concat(expected...), 1e-7)
		})
	}
}

func TestOpsMatchTheTapeMachine(t *testing.T) {
	for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float32: 2e-5, tensor.Float64: 1e-13} {
		for _, c := range listOpCases() {
			t.Run(fmt.Sprint(dtype, c.name, c.shapes), func(t *testing.T) {
				params, result, loss, _ := c.buildLoss(dtype)
				outputs := append(graph.Grads(loss, params...), result, graph.Hessian(loss, params...))
				got := compile(t, outputs...)()
				if err := gorgonia.NewTapeMachine(loss.Graph().ExprGraph()).RunAll(); err != nil {
					t.Fatal(err)
				}
				for i, x := range outputs {
					expectClose(t, fmt.Sprint("output ", i), got[i], copyElements(t, exprgraph.Tensor(x.Unwrap().Value())), tolerance)
				}
			})
		}
	}
}

// The two executors could agree on a wrong definition, so some values are pinned.
func TestKnownValues(t *testing.T) {
	g, inf := graph.New(tensor.Float64), math.Inf(1)
	newTensor := func(s shape, data ...float64) node { return g.Const(dense.Wrap(data, s)) }
	m, zero := newTensor(shape{2, 3}, 1, 2, 3, 4, 5, 6), g.Scalar(0)
	tied := newTensor(shape{3}, 2, 1, 2)
	for name, c := range map[string]struct {
		x        node
		expected []float64
	}{
		"matmul":            {m.MatMul(m.T()), []float64{14, 32, 32, 77}},
		"sum":               {m.Sum(0), []float64{5, 7, 9}},
		"mean":              {m.Mean(-1), []float64{2, 5}},
		"min":               {m.Min(1), []float64{1, 4}},
		"transpose":         {m.Reshape(1, 2, 3).Transpose(2, 0, 1), []float64{1, 4, 2, 5, 3, 6}},
		"slice":             {m.SliceStep(1, 0, 3, 2), []float64{1, 3, 4, 6}},
		"concat":            {graph.Concat(1, m, m.Slice(1, 1, 2)), []float64{1, 2, 3, 2, 4, 5, 6, 5}},
		"gather":            {m.Gather(1, newTensor(shape{2}, 2, 0)), []float64{3, 1, 6, 4}},
		"flip":              {m.Flip(-1), []float64{3, 2, 1, 6, 5, 4}},
		"pad":               {m.Pad(1, 1, 0, 9), []float64{9, 1, 2, 3, 9, 4, 5, 6}},
		"stack":             {graph.Stack(-1, m.At(0), m.At(1)), []float64{1, 4, 2, 5, 3, 6}},
		"cumsum":            {m.CumSum(1), []float64{1, 3, 6, 4, 9, 15}},
		"norm":              {newTensor(shape{2, 2}, 3, 4, 0, 0).Norm(1), []float64{5, 0}},
		"clamp":             {m.Clamp(2, 4.5), []float64{2, 2, 3, 4, 4.5, 4.5}},
		"clamp at bounds":   {graph.Grad(m.Clamp(2, 4).Sum(), m), []float64{0, 1, 1, 1, 0, 0}},
		"norm' at 0":        {graph.Grad(zero.Norm(), zero), []float64{0}},
		"norm'' at 0":       {graph.Hessian(zero.Norm(), zero), []float64{0}},
		"greater":           {m.At(0).Greater(g.Scalar(2)), []float64{0, 0, 1}},
		"gelu":              {g.Scalar(1).GELU(), []float64{0.8413447460685429}},
		"elu":               {newTensor(shape{2}, -1, 1000).ELU(), []float64{1/math.E - 1, 1000}},
		"softplus":          {newTensor(shape{3}, -1000, 0, 1000).Softplus(), []float64{0, math.Ln2, 1000}},
		"softmax":           {newTensor(shape{3}, 1000, 1000, -inf).Softmax(0), []float64{0.5, 0.5, 0}},
		"log-softmax":       {newTensor(shape{2}, 1000, -1000).LogSoftmax(0), []float64{0, -2000}},
		"log-sum-exp":       {newTensor(shape{3, 2}, 1000, 1000, -inf, -inf, inf, 0).LogSumExp(1), []float64{1000 + math.Ln2, -inf, inf}},
		"tied max":          {graph.Grad(tied.Max(), tied), []float64{0.5, 0, 0.5}},
		"tied maximum":      {graph.Grad(tied.Maximum(g.Scalar(2)).Sum(), tied), []float64{0.5, 0, 0.5}},
		"stop-gradient":     {graph.Grad(tied.Mul(tied.StopGradient()).Sum(), tied), []float64{2, 1, 2}},
		"x² twice at 0":     {graph.Grad(graph.Grad(zero.Pow(2), zero), zero), []float64{2}},
		"x¹ twice at 0":     {graph.Grad(graph.Grad(zero.Pow(1), zero), zero), []float64{0}},
		"softplus'' at 0":   {graph.Grad(graph.Grad(zero.Softplus(), zero), zero), []float64{0.25}},
		"unused parameter":  {graph.Grad(m.Sum(), tied), []float64{0, 0, 0}},
		"constant's source": {g.Const(tensor.New(tensor.WithBacking([]int{3, 4}))), []float64{3, 4}},
	} {
		expectClose(t, name, eval(t, c.x), c.expected, 1e-15)
	}
}
