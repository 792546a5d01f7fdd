package cpu_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/cpu"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

type node = graph.Node

func toExprs(nodes ...node) (all []op.Expr) {
	for _, x := range nodes {
		all = append(all, exprgraph.Wrap((*op.Builder)(x.Graph()), x.Unwrap()))
	}
	return all
}

func getData[T kernel.Float](x node) []T { return dense.Data[T](exprgraph.Tensor(x.Unwrap().Value())) }

// A boundPlan reads the values of the graph's parameters and writes results.
type boundPlan[T kernel.Float] struct {
	*cpu.Plan[T]
	results [][]T
}

func compile[T kernel.Float](t *testing.T, signature exprgraph.Signature, disabledPasses ...string) boundPlan[T] {
	t.Helper()
	if err := signature.Outputs[0].Builder.Err(); err != nil {
		t.Fatal(err)
	}
	program, variables, err := exprgraph.ToIR(signature)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := cpu.CompileWithout[T](program, disabledPasses...)
	if err != nil {
		t.Fatal(err)
	}
	if err := plan.Allocate(); err != nil {
		t.Fatal(err)
	}
	b := boundPlan[T]{Plan: plan}
	for i, x := range variables {
		plan.BindInput(i, dense.Data[T](exprgraph.Tensor(exprgraph.Unwrap(x).Value())))
	}
	for i, x := range signature.Outputs {
		b.results = append(b.results, make([]T, x.Size()))
		plan.BindOutput(i, b.results[i])
	}
	return b
}

// collectResults fills the outputs with NaN, calls run and returns a copy of all outputs.
func (b boundPlan[T]) collectResults(t *testing.T, run func() error) []T {
	t.Helper()
	for _, result := range b.results {
		for i := range result {
			result[i] = T(math.NaN())
		}
	}
	if err := run(); err != nil {
		t.Fatal(err)
	}
	return slices.Concat(b.results...)
}

// A generator builds a random graph whose values stay moderate in magnitude.
type generator struct {
	*rand.Rand
	g             *graph.Graph
	nodes, params []node
}

func newGenerator(seed, stream uint64, dtype tensor.Dtype) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, stream)), g: graph.New(dtype)}
}

func (r *generator) newTensor(shape []int) *tensor.Dense {
	data := make([]float64, shapes.Size(shape))
	for i := range data {
		data[i] = 2*r.Float64() - 1
	}
	return dense.FromFloat64s(r.g.Dtype(), data, shape)
}

func (r *generator) newParam(shape ...int) node { return r.g.Param("p", r.newTensor(shape)) }

// newLeaf returns a constant, or a parameter that it appends to r.params.
func (r *generator) newLeaf(shape ...int) node {
	value := r.newTensor(shape)
	if len(r.params) > 0 && r.IntN(4) == 0 {
		return r.g.Const(value)
	}
	r.params = append(r.params, r.g.Param("p", value))
	return r.params[len(r.params)-1]
}

func (r *generator) drawLength() int { return []int{1, 2, 3, 5, 8, 17}[r.IntN(6)] }

// drawOperand returns a node that broadcasts with x, an existing one if possible.
func (r *generator) drawOperand(x node) node {
	shape := x.Shape()
	for _, i := range r.Perm(len(r.nodes)) {
		if slices.Equal(r.nodes[i].Shape(), shape) && r.IntN(2) == 0 {
			return r.nodes[i]
		}
	}
	shape = shape[r.IntN(len(shape)+1):]
	if len(shape) > 0 {
		shape[r.IntN(len(shape))] = 1
	}
	return r.newLeaf(shape...)
}

func (r *generator) applyRandomOp(x node) node {
	shape := x.Shape()
	if len(shape) == 0 {
		return x.BroadcastTo(r.drawLength(), r.drawLength())
	}
	axis := r.IntN(len(shape))
	if x.Size() > 1500 {
		return x.Mean(axis)
	}
	n, y := shape[axis], r.drawOperand(x)
	start := r.IntN(n)
	if len(shape) == 4 && r.IntN(3) > 0 {
		return r.applyRandomImageOp(x)
	}
	ops := []func() node{
		x.Tanh, x.Sin, x.Neg, x.ReLU, x.Softplus, x.Sigmoid, x.StopGradient, x.T,
		func() node { return x.Add(y) },
		func() node { return y.Neg().Add(x).Scale(1).Shift(0) },
		func() node { return x.Mul(y).Sub(x).Tanh() },
		func() node { return x.Div(y.Square().Shift(1)) },
		func() node { return x.Tanh().Pow(float64(r.IntN(5))) },
		func() node { return graph.Where(r.newLeaf(shape...).ReLU(), x, y) },
		func() node { return x.Mean(r.Perm(len(shape))[:1+r.IntN(len(shape))]...) },
		func() node { return x.Sub(x.Mul(r.newLeaf(shape...)).Max(axis).Unsqueeze(axis).StopGradient()) },
		func() node { return x.Softmax(axis) },
		func() node { return x.Transpose(r.Perm(len(shape))...) },
		func() node { return x.Reshape(-1, n) },
		func() node { return x.Unsqueeze(axis).Mul(r.newLeaf(r.drawLength(), 1).Mean(0)) },
		func() node { return x.BroadcastTo(append([]int{2}, shape...)...) },
		func() node { return x.SliceStep(axis, start, start+1+r.IntN(n-start), 1+r.IntN(3)) },
		func() node {
			inputs := []node{x.Slice(axis, start, n).Sin(), x.Slice(axis, 0, max(1, start)), x.Slice(axis, 0, 1).Tanh()}
			return graph.Concat(axis, inputs[0], inputs[1:2+r.IntN(2)]...)
		},
		func() node { return graph.Concat(axis, x, y.BroadcastTo(shape...), x) },
		func() node {
			return x.Gather(axis, r.g.Const(tensor.New(tensor.WithBacking([]int{start, r.IntN(n), start}))))
		},
		func() node { return x.MatMul(r.newLeaf(r.drawLength(), shape[len(shape)-1]).T()).Tanh() },
		func() node { return x.T().MatMul(x).Scale(1 / float64(x.Size())) },
	}
	return ops[r.IntN(len(ops))]()
}

func (r *generator) applyRandomImageOp(x node) node {
	shape := x.Shape()
	size := [2]int{1 + r.IntN(min(shape[2], 3)), 1 + r.IntN(min(shape[3], 3))}
	window := graph.Window{Stride: [2]int{r.IntN(3), r.IntN(3)}, Pad: [2]int{r.IntN(size[0]), r.IntN(size[1])}}
	switch outputs := r.drawLength(); r.IntN(5) {
	case 0:
		return []node{x, x.ReLU()}[r.IntN(2)].MaxPool2D(size, window).Tanh()
	case 1:
		return x.AvgPool2D(size, window)
	case 2:
		return x.Dropout(0.25, r.newLeaf(2), 0).Sub(x.Mean(0, 2, 3).Reshape(-1, 1, 1))
	default:
		return x.Conv2D(r.newLeaf(outputs, shape[1], size[0], size[1]), window).Add(r.newLeaf(outputs, 1, 1)).Scale(0.3)
	}
}

// newRandomGraph returns some nodes, with first and second derivatives among them.
func newRandomGraph(seed uint64, dtype tensor.Dtype) (outputs, params []node) {
	r := newGenerator(seed, 0, dtype)
	r.nodes = []node{r.newLeaf(r.drawLength(), r.drawLength(), r.drawLength())}
	if seed%2 == 0 {
		r.nodes[0] = r.newLeaf(1+r.IntN(3), 1+r.IntN(3), r.drawLength(), r.drawLength())
	}
	for range 14 {
		r.nodes = append(r.nodes, r.applyRandomOp(r.nodes[max(0, len(r.nodes)-1-r.IntN(3))]))
	}
	loss := r.nodes[14].Sin().Mean().Add(r.nodes[13].Mean())
	grads := graph.Grads(loss, r.params...)
	second := graph.Grad(grads[0].Square().Sum(), r.params[0])
	return append(grads, loss, loss, second, r.nodes[r.IntN(15)]), r.params
}

func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			checkRandomGraph[float64](t, seed, tensor.Float64, 1e-11)
			checkRandomGraph[float32](t, seed+1000, tensor.Float32, 1e-4)
		})
	}
}

func checkRandomGraph[T kernel.Float](t *testing.T, seed uint64, dtype tensor.Dtype, tolerance float64) {
	outputs, params := newRandomGraph(seed, dtype)
	checkOutputs[T](t, outputs, params, tolerance)
}

// checkOutputs compares plans with the tape machine, with each optimization disabled in
// turn. It also checks that the bits depend neither on the partitions nor on RunTangent.
func checkOutputs[T kernel.Float](t *testing.T, outputs, params []node, tolerance float64) {
	tangent := params[len(params)-1]
	signature := exprgraph.Signature{Outputs: toExprs(outputs...), Tangents: toExprs(tangent), Trainable: toExprs(params...)}
	plan := compile[T](t, signature)
	if err := gorgonia.NewTapeMachine(tangent.Graph().ExprGraph()).RunAll(); err != nil {
		t.Fatal(err)
	}
	var expected []T
	for _, x := range outputs {
		expected = append(expected, getData[T](x)...)
	}
	optimizations := cpu.ListOptimizations()
	for _, disabled := range slices.AppendSeq([][]string{nil, optimizations}, slices.Chunk(optimizations, 1)) {
		variant := compile[T](t, signature, disabled...)
		for i, got := range variant.collectResults(t, variant.Run) {
			if !(math.Abs(float64(got-expected[i])) <= tolerance*(1+math.Abs(float64(expected[i])))) {
				t.Fatalf("%T without passes %v: element %d is %v; the tape machine has %v\n%v", got, disabled, i, got, expected[i], variant)
			}
		}
	}

	serial := plan.collectResults(t, plan.Run)
	for _, partitions := range []int{2, 3, 4, 7} {
		plan.ForcePartitions(partitions)
		if !slices.Equal(plan.collectResults(t, plan.Run), serial) {
			t.Fatalf("the result with %d partitions differs from that with 1", partitions)
		}
	}
	for range 2 {
		getData[T](tangent)[0] /= 2
		if err := plan.RunTangent(); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(plan.collectResults(t, plan.RunTangent), plan.collectResults(t, plan.Run)) {
		t.Fatal("RunTangent differs from Run")
	}
}

// Large shapes cover the tiles, blocks and strips that the random graphs are too small for.
func TestLargeShapes(t *testing.T) {
	r := newGenerator(1, 1, tensor.Float64)
	x, wide := r.newLeaf(3, 301, 270), r.newLeaf(2, 9001)
	images, filter := r.newLeaf(3, 9, 40, 31), r.newLeaf(3, 9, 7, 6)
	convolved := images.Conv2D(filter, graph.Window{Pad: [2]int{2, 1}}).Scale(0.1).Sin()
	sparse := r.newLeaf(2, 9, 11, 13).Shift(-0.7).ReLU()
	outputs := []node{
		convolved, graph.Grad(convolved.Sum(), images), graph.Grad(convolved.Sum(), filter),
		r.newLeaf(2, 1, 40, 31).Conv2D(r.newLeaf(3, 1, 5, 4), graph.Window{Pad: [2]int{2, 1}}).Add(r.newLeaf(3, 1, 1)),
		sparse.Conv2D(r.newLeaf(37, 9, 3, 4), graph.Window{Pad: [2]int{2, 1}}).Add(r.newLeaf(37, 1, 1)),
		sparse.Conv2D(r.newLeaf(20, 9, 3, 4), graph.Window{Stride: [2]int{2, 3}}), sparse.Conv2D(r.newLeaf(20, 9, 2, 5), graph.Window{Stride: [2]int{3, 1}}),
		r.newLeaf(9, 16, 3, 4).Shift(-0.7).ReLU().Conv2D(r.newLeaf(20, 16, 3, 3), graph.Window{Pad: [2]int{1, 1}}),
		x.Sum(1), x.Max(0, 2), x.Sum(), wide.Max(1), x.Mul(x.Mean(1).Unsqueeze(1)).Add(x.Transpose(0, 2, 1).Reshape(3, 301, 270)),
		x.At(0).Slice(0, 0, 9).MatMul(x.At(1).T()), x.At(2).MatMul(x.At(0).At(0)),
	}
	plan := compile[float64](t, exprgraph.Signature{Outputs: toExprs(outputs...)})
	serial := plan.collectResults(t, plan.Run)
	if err := gorgonia.NewTapeMachine(r.g.ExprGraph()).RunAll(); err != nil {
		t.Fatal(err)
	}
	for i, y := range outputs {
		expected := getData[float64](y)
		if !slices.EqualFunc(plan.results[i], expected, func(a, b float64) bool { return math.Abs(a-b) < 1e-10 }) {
			t.Errorf("output %d differs from the tape machine's", i)
		}
	}
	plan.ForcePartitions(3)
	if !slices.Equal(plan.collectResults(t, plan.Run), serial) {
		t.Error("the result with 3 partitions differs from that with 1")
	}
}

// Networks of convolutions and pools cover the fusions and the row tiles.
func TestRandomConvolutions(t *testing.T) {
	fusedCount := 0
	for seed := range uint64(30) {
		r := newGenerator(seed, 2, tensor.Float64)
		x := r.newLeaf(7+r.IntN(4), []int{1, 1, 3}[r.IntN(3)], 6+r.IntN(9), 6+r.IntN(9))
		for range 2 {
			shape, outputs := x.Shape(), r.drawLength()
			window := graph.Window{Stride: [2]int{r.IntN(3), r.IntN(3)}, Pad: [2]int{1 + r.IntN(2), 1}}
			x = x.Conv2D(r.newLeaf(outputs, shape[1], 1+r.IntN(2), 1+r.IntN(2)), window).Add(r.newLeaf(outputs, 1, 1))
			pool := graph.Window{Stride: [2]int{r.IntN(3), r.IntN(3)}}
			if r.IntN(2) == 0 {
				x = x.ReLU().MaxPool2D([2]int{2, 1 + r.IntN(2)}, pool)
			} else {
				x = x.MaxPool2D([2]int{2, 1 + r.IntN(2)}, pool).ReLU()
			}
		}
		grads := graph.Grads(x.Sin().Mean(), r.params...)
		outputs := slices.Concat(grads, graph.Grads(grads[len(grads)-1].Square().Sum(), r.params[0]))
		fusedCount += strings.Count(compile[float64](t, exprgraph.Signature{Outputs: toExprs(grads...)}).String(), ", max-pool")
		checkOutputs[float64](t, outputs, r.params, 1e-11)
	}
	if fusedCount < 30 {
		t.Errorf("only %d of 60 convolutions were fused with their pools", fusedCount)
	}
}

func TestSplitK(t *testing.T) {
	r := newGenerator(2, 1, tensor.Float64)
	w, x := r.newLeaf(301, 70), r.newLeaf(301, 9)
	outputs := []node{x.T().MatMul(w), x.T().MatMul(w.Tanh()), x.T().ReLU().MatMul(w).Tanh()}
	signature := exprgraph.Signature{Outputs: toExprs(outputs...), Trainable: toExprs(w)}
	if plan := compile[float64](t, signature); strings.Count(plan.String(), "(2, 9, 70)") != 3 {
		t.Errorf("expected 3 split-K matmuls:\n%v", plan)
	}
	checkOutputs[float64](t, outputs, []node{w}, 1e-12)
}

func TestPoolsShareAConvolution(t *testing.T) {
	r := newGenerator(3, 1, tensor.Float32)
	y := r.newLeaf(8, 2, 8, 8).Conv2D(r.newLeaf(3, 2, 1, 1), graph.Window{})
	pools := toExprs(y.MaxPool2D([2]int{2, 2}, graph.Window{}), y.MaxPool2D([2]int{4, 4}, graph.Window{}))
	if plan := compile[float32](t, exprgraph.Signature{Outputs: pools}); strings.Count(plan.String(), "conv") != 1 {
		t.Errorf("expected 1 convolution:\n%v", plan)
	}
}

func TestBuffersAreReused(t *testing.T) {
	x := newGenerator(4, 1, tensor.Float32).newLeaf(32, 32)
	y := x
	for range 20 {
		y = y.MatMul(x).Tanh()
	}
	if got, expected := compile[float32](t, exprgraph.Signature{Outputs: toExprs(y)}).Bytes(), 2*4*x.Size(); got != expected {
		t.Errorf("a chain of matmuls has an arena of %d bytes, expected %d", got, expected)
	}
}

// Both layer orders must give the same bits, so that package nn need not reorder them.
func TestReLUBeforeMaxPoolMatchesReLUAfter(t *testing.T) {
	for _, window := range []graph.Window{{}, {Stride: [2]int{2, 1}, Pad: [2]int{1, 1}}} {
		var results [2][]float32
		var steps [2][]string
		for i, activateAndPool := range []func(node) node{
			func(x node) node { return x.ReLU().MaxPool2D([2]int{2, 2}, window) },
			func(x node) node { return x.MaxPool2D([2]int{2, 2}, window).ReLU() },
		} {
			r := newGenerator(5, 1, tensor.Float32)
			filter, bias := r.newParam(5, 2, 3, 3), r.newParam(5, 1, 1)
			loss := activateAndPool(r.newLeaf(9, 2, 12, 12).Conv2D(filter, graph.Window{}).Add(bias)).Sin().Mean()
			params := []node{filter, bias}
			outputs := slices.Concat(graph.Grads(loss, params...), graph.HVPs(loss, params, params))
			plan := compile[float32](t, exprgraph.Signature{Outputs: toExprs(outputs...)})
			results[i], steps[i] = plan.collectResults(t, plan.Run), slices.Sorted(strings.Lines(plan.String()))
		}
		if !slices.Equal(results[0], results[1]) || !slices.Equal(steps[0], steps[1]) {
			t.Errorf("with window %v the two orders differ:\n%v\n%v", window, steps[0], steps[1])
		}
	}
}
