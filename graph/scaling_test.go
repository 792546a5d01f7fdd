package graph_test

import (
	"fmt"
	"math"
	"runtime/debug"
	"testing"
	"time"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
)

// A graphBuilder returns a loss of about nodeCount nodes, and its gradients.
type graphBuilder func(nodeCount int) []node

// buildChain returns xₙ and dxₙ/dx₀ for xᵢ₊₁ = sin xᵢ and x₀ = 1. It compiles to long fused loops.
func buildChain(nodeCount int) []node {
	x := graph.New(tensor.Float64).Param("x", tensor.New(tensor.FromScalar(1.0)))
	y := x
	for range nodeCount {
		y = y.Sin()
	}
	return []node{y, graph.Grad(y, x)}
}

// buildRNN unrolls a recurrent network, in which one weight has many users and many variables exist.
func buildRNN(nodeCount int) []node {
	g := graph.New(tensor.Float32)
	weight, state := g.Param("weight", dense.Zeros(tensor.Float32, shape{4, 4})), g.Input("state", 2, 4)
	for i := range nodeCount / 4 {
		state = state.MatMul(weight).Add(g.Input(fmt.Sprint("x", i), 2, 4)).Tanh()
	}
	loss := state.Sum()
	return []node{loss, graph.Grad(loss, weight)}
}

// buildConcat differentiates one Concat with respect to each of its many inputs.
func buildConcat(nodeCount int) []node {
	g := graph.New(tensor.Float32)
	inputs := make([]node, nodeCount)
	for i := range inputs {
		inputs[i] = g.Input(fmt.Sprint("x", i), 2)
	}
	return graph.Grads(graph.Concat(0, inputs[0], inputs[1:]...).Sin().Sum(), inputs...)
}

var graphBuilders = map[string]graphBuilder{"chain": buildChain, "rnn": buildRNN, "concat": buildConcat}

func TestLongChainNeedsNoDeepStack(t *testing.T) {
	const length = 70_000 // With its gradient, the graph has 210,000 nodes.
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	value, derivative := 1.0, 1.0
	for range length {
		value, derivative = math.Sin(value), derivative*math.Cos(value)
	}
	results := compile(t, buildChain(length)...)()
	expectClose(t, "the value and its relative derivative", []float64{results[0][0], results[1][0] / derivative}, []float64{value, 1}, 1e-9)
}

func TestBuildAndCompileTimeIsLinear(t *testing.T) {
	for _, name := range []string{"rnn", "concat"} {
		t.Run(name, func(t *testing.T) { checkLinearTime(t, graphBuilders[name]) })
	}
}

func checkLinearTime(t *testing.T, build graphBuilder) {
	measure := func(nodeCount int) time.Duration {
		start := time.Now()
		if _, err := graph.Compile(build(nodeCount)...); err != nil {
			t.Fatal(err)
		}
		return time.Since(start)
	}
	// Quadratic time would give a ratio of 1,024. The retries allow for a busy machine.
	const small, factor, maxRatio = 1000, 32, 160
	var ratio float64
	for range 3 {
		ratio = measure(factor*small).Seconds() / measure(small).Seconds()
		if ratio <= maxRatio {
			return
		}
	}
	t.Errorf("%d times the nodes take %.0f times as long, expected at most %d", factor, ratio, maxRatio)
}

func BenchmarkBuildAndDifferentiate(b *testing.B) {
	runAtEachSize(b, func(b *testing.B, build graphBuilder, nodeCount int) {
		for b.Loop() {
			build(nodeCount)
		}
	})
}

func BenchmarkCompile(b *testing.B) {
	runAtEachSize(b, func(b *testing.B, build graphBuilder, nodeCount int) {
		outputs := build(nodeCount)
		for b.Loop() {
			if _, err := graph.Compile(outputs...); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func runAtEachSize(b *testing.B, run func(b *testing.B, build graphBuilder, nodeCount int)) {
	for name, build := range graphBuilders {
		for _, nodeCount := range []int{20_000, 200_000} {
			b.Run(fmt.Sprint(name, "/", nodeCount), func(b *testing.B) { run(b, build, nodeCount) })
		}
	}
}
