package nn_test

import (
	"sync"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// newSequenceSet returns random sequences of 3 features, with 2 regression targets per position.
func newSequenceSet(length int) *datasets.Set {
	return must(datasets.FromTensors(newRandomTensor(1, 5, length, 3), newRandomTensor(2, 5, length, 2)))
}

// The reference model is created for another length, and has the same initial weights.
func TestEveryEntryPointAcceptsOtherLengths(t *testing.T) {
	const spec = "dense(4) attention(2) dense(2)"
	for _, method := range []string{"adam", "newton"} {
		model := newModel(float64Config, []int{6, 3}, spec)
		learner := must(nn.Trainer{Method: must(optim.Parse(method))}.Online(model))
		reference := newModel(float64Config, []int{1, 3}, spec)
		referenceLearner := must(nn.Trainer{Method: must(optim.Parse(method))}.Online(reference))
		for _, length := range []int{1, 9, 6, 9} {
			inputs, data := newRandomTensor(1, 5, length, 3), newSequenceSet(length)
			outputs := must(model.Predict(inputs))
			if !outputs.Shape().Eq(tensor.Shape{5, length, 2}) {
				t.Fatalf("length %d: got outputs of shape %v", length, outputs.Shape())
			}
			expectClose(t, "outputs", getValues(outputs), getValues(must(reference.Predict(inputs))), 1e-12)
			expectClose(t, "answer", must(model.Answers(inputs))[4].Values, getValues(outputs)[4*length*2:], 1e-12)

			g := graph.New(tensor.Float64)
			results := must(must(graph.Compile(model.Bind(g).Forward(g.Const(inputs)))).Run())
			expectClose(t, "Net.Forward", getValues(results[0]), getValues(outputs), 1e-12)

			expectedLoss := 0.0
			for i, target := range getValues(newRandomTensor(2, 5, length, 2)) {
				residual := getValues(outputs)[i] - target
				expectedLoss += residual * residual / float64(outputs.Size())
			}
			losses := []float64{must(model.Evaluate(t.Context(), data, nil)).Loss, must(learner.Step(t.Context(), data)), must(referenceLearner.Step(t.Context(), data))}
			expectClose(t, "losses", losses, []float64{expectedLoss, expectedLoss, expectedLoss}, 1e-12)
		}
	}
}

func TestPositionsAcceptsShorterSequences(t *testing.T) {
	model := newModel(float64Config, []int{6, 3}, "positions attention(1,causal)")
	full := getValues(must(model.Predict(newRandomTensor(1, 1, 6, 3))))
	expectClose(t, "prefix", getValues(must(model.Predict(newRandomTensor(1, 1, 4, 3)))), full[:12], 1e-12)
	_, err := model.Predict(newRandomTensor(1, 1, 7, 3))
	expectError(t, err, "positions accepts a length of at most 6, got 7")
}

func TestFixedLengthHeadRejectsOtherLengths(t *testing.T) {
	model := newModel(float64Config, []int{6, 3}, "flatten dense(2)")
	_, err := model.Predict(newRandomTensor(1, 5, 4, 3))
	expectError(t, err, "the layers do not accept a length of 4 instead of 6: layer 1")
	_, err = model.Evaluate(t.Context(), newSequenceSet(4), nil)
	expectError(t, err, "the layers do not accept a length of 4 instead of 6: layer 1")
}

func TestPlansOfRecentLengthsAreCached(t *testing.T) {
	var mu sync.Mutex
	buildCounts := map[int]int{}
	model := must(nn.New(tensor.Shape{1, 3}, nn.LayerFunc(func(_ *nn.Scope, x graph.Node) graph.Node {
		mu.Lock()
		defer mu.Unlock()
		buildCounts[x.Shape()[1]]++
		return x.Sum(1)
	})))
	countBuilds := func(length int) int {
		before := buildCounts[length]
		must(model.Predict(newRandomTensor(1, 1, length, 3)))
		return buildCounts[length] - before
	}
	if countBuilds(2) == 0 || countBuilds(3) == 0 || countBuilds(2) != 0 {
		t.Errorf("expected only the first prediction of a length to build a graph, got %v", buildCounts)
	}
	var group sync.WaitGroup
	for length := 4; length < 40; length++ {
		group.Go(func() { must(model.Predict(newRandomTensor(1, 1, length, 3))) })
	}
	group.Wait()
	if countBuilds(2) == 0 {
		t.Error("the plans of length 2 were not evicted after 36 other lengths")
	}
}
