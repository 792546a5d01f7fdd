package nn_test

import (
	"fmt"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
)

func TestBoundModelAcceptsIntegerTokensAndLabels(t *testing.T) {
	tokens := dense.Wrap([]int{3, 1, 0, 2, 2, 4}, []int{2, 3})
	for _, c := range []struct {
		loss       nn.Loss
		classCount int
		labels     []int
	}{
		{nn.CrossEntropy{}, 3, []int{2, 0}},
		{nn.CrossEntropy{Smoothing: 0.1, Weights: []float64{1, 2, 3}, IgnoreIndex: new(-100)}, 3, []int{2, -100}},
		{nn.BinaryCrossEntropy{IgnoreIndex: new(-1)}, 1, []int{1, -1}},
		{nn.SquaredError{}, 1, []int{5, -2}},
	} {
		model := newModel(nn.Config{}, []int{3}, fmt.Sprintf("embedding(5,4,padding_idx=0) flatten dense(%d)", c.classCount))
		computeGradient := func(convert func(graph.Node) graph.Node) []float64 {
			g := graph.New(model.Dtype())
			net := model.Bind(g)
			loss := c.loss.Mean(net.Forward(convert(g.Param("tokens", tokens))), convert(g.Param("labels", dense.Wrap(c.labels, []int{2}))))
			return getValues(must(graph.Eval(graph.Grad(loss, net.Params()[0])))[0])
		}
		expectClose(t, fmt.Sprint(c.loss), computeGradient(graph.Node.ToInt), computeGradient(graph.Node.ToFloat), 0)
	}
}

// Predict converts tokens to the model's type. One that float32 rounds must not select another row.
func TestTokensThatFloat32RoundsAreRejected(t *testing.T) {
	const maxExact = 1 << 24
	_, err := nn.New(tensor.Shape{1}, nn.Embedding(maxExact+2, 1))
	expectError(t, err, "float32 cannot represent every index")
	_, err = newModel(nn.Config{}, []int{1}, "embedding(5,2)").Predict(dense.Wrap([]int64{maxExact + 1}, []int{1, 1}))
	expectError(t, err, "is not an integer from 0 to 4")
}
