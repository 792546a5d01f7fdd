package nn_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestRecurrentLayersRejectInvalidArguments(t *testing.T) {
	_, err := nn.New([]int{4}, nn.LSTM{Hidden: 3})
	expectError(t, err, "lstm needs sequences, of shape (length, features), not (4)")
	_, err = nn.New([]int{4, 2}, nn.GRU{})
	expectError(t, err, "gru needs a hidden size from 1")
	_, err = nn.New([]int{4, 2}, nn.RNN{Hidden: 1 << 20, Bidirectional: true, ReturnSequences: true})
	expectError(t, err, "more than the limit")
}

func TestRecurrentParamsAreInitializedAsInPyTorch(t *testing.T) {
	const bound = 0.2
	for _, p := range newModel(float64Config, []int{3, 2}, "lstm(25,bidirectional)").Params() {
		if largest := floats.Norm(getValues(p.Value), math.Inf(1)); largest > bound || largest < 0.9*bound {
			t.Errorf("the largest magnitude in %s is %v, expected nearly %v", p.Name, largest, bound)
		}
	}
}

func TestL2PenaltyExcludesRecurrentBiases(t *testing.T) {
	model := newModel(float64Config, []int{3, 2}, "gru(2,bidirectional)")
	var expected []float64
	for _, p := range model.Params() {
		values := getValues(p.Value)
		if strings.HasPrefix(p.Name, "0.weight") {
			floats.Scale(0.5, values)
		}
		expected = append(expected, values...)
	}
	zeroLoss := nn.LossFunc(func(output, _ graph.Node) graph.Node { return output.Mean().Scale(0) })
	data := must(datasets.FromTensors(newRandomTensor(1, 2, 3, 2), newRandomTensor(2, 2)))
	must(nn.Trainer{Method: optim.NewSGD(1), Batch: 2, Epochs: 1, L2: 0.5, Loss: zeroLoss}.Fit(t.Context(), model, data))
	expectClose(t, "the weights", model.Weights().Float64s(), expected, 1e-15)
}

// PyTorch's packed sequences cover only trailing padding.
func TestRecurrentLayersSkipPaddingAnywhere(t *testing.T) {
	for _, name := range []string{"lstm", "gru", "rnn"} {
		predict := func(sequence ...float64) []float64 {
			model := newModel(float64Config, []int{len(sequence), 1}, "masking(9) "+name+"(3,bidirectional)")
			return getValues(must(model.Predict(dense.Wrap(sequence, []int{1, len(sequence), 1}))))
		}
		expectClose(t, name, predict(9, 1, 9, 9, -2, 0.5, 9), predict(1, -2, 0.5), 0)
		expectClose(t, name+" of only padding", predict(9, 9), make([]float64, 6), 0)
	}
}

func TestRecurrentGradientsDoNotDependOnRowBlocks(t *testing.T) {
	const rowCount = 35
	for _, name := range []string{"lstm", "gru", "rnn"} {
		model := newModel(float64Config, []int{4, 3}, "masking(0) "+name+"(19,bidirectional,return_sequences)")
		g := graph.New(tensor.Float64)
		net, inputs := model.Bind(g), g.Param("inputs", newRandomTensor(1, rowCount, 4, 3)).ReLU()
		computeGradients := func(rowsPerCall int) (gradients []float64, blockedLoopCount int) {
			loss := g.Scalar(0)
			for start := 0; start < rowCount; start += rowsPerCall {
				loss = loss.Add(net.Forward(inputs.Slice(0, start, start+rowsPerCall)).Sin().Sum())
			}
			plan := must(graph.Compile(graph.Grads(loss, append(slices.Clone(net.Params()), inputs)...)...))
			for _, gradient := range must(plan.Run()) {
				gradients = append(gradients, getValues(gradient)...)
			}
			return gradients, strings.Count(plan.String(), "blocks")
		}
		actual, blockedLoopCount := computeGradients(rowCount)
		expected, smallBlockedLoopCount := computeGradients(7)
		if blockedLoopCount != 4 || smallBlockedLoopCount != 0 {
			t.Errorf("%s has %d and %d loops in row blocks, expected 4 and 0", name, blockedLoopCount, smallBlockedLoopCount)
		}
		expectClose(t, name, actual, expected, 1e-12)
	}
}

func TestLayerInsideScanHasNoMask(t *testing.T) {
	cell := nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node {
		_, outputs := graph.Scan(nil, []graph.Node{x.Transpose(1, 0, 2)}, func(_, inputs []graph.Node) (_, _ []graph.Node) {
			if _, ok := s.Mask(inputs[0]); ok {
				t.Error("the input of a step has a mask")
			}
			return nil, []graph.Node{s.Apply("dense", nn.Dense(2), inputs[0])}
		})
		return outputs[0].Transpose(1, 0, 2)
	})
	model := must(nn.New([]int{3, 5}, nn.Masking(0), cell))
	if actual := model.Params()[0].Name; actual != "1.dense.weight" {
		t.Errorf("the first parameter is %s, expected 1.dense.weight", actual)
	}
}
