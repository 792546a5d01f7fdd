package nn_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestCloneIsAnIndependentCopy(t *testing.T) {
	data := readLineTable(t, "y", 2, 0.1)
	model, trainer := newModel(nn.Config{}, data.Shape(), "dense(3) batchnorm dense(1)"), nn.Trainer{Method: optim.NewAdam(0.1), Batch: 8, Epochs: 2}
	must(trainer.Fit(t.Context(), model, data))
	clone, saved, record := must(model.Clone()), encodeModel(model), map[string]string{"x": "5"}
	expected := must(model.AnswerRecords(record))[0].Values

	must(trainer.Fit(t.Context(), model, data))
	expectClose(t, "the clone's prediction", must(clone.AnswerRecords(record))[0].Values, expected, 0)
	if !bytes.Equal(encodeModel(clone), saved) || bytes.Equal(encodeModel(model), saved) {
		t.Error("expected training to change the model and not its clone")
	}
}

func TestModelSizeLimits(t *testing.T) {
	_, err := nn.New([]int{1}, slices.Repeat([]nn.Layer{nn.Tanh()}, 1001)...)
	expectError(t, err, "more than the limit of 1000 layers")

	const stepCount = 20_000
	shift := nn.LayerFunc(func(_ *nn.Scope, x graph.Node) graph.Node { return x.Shift(1) })
	unrolled := nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node {
		for range stepCount {
			x = s.Apply("cell", shift, x)
		}
		return x
	})
	output := must(must(nn.New([]int{1}, unrolled)).Predict(dense.Wrap([]float32{0}, []int{1, 1})))
	expectClose(t, "the output of a long custom layer", getValues(output), []float64{stepCount}, 0)

	var recursive nn.LayerFunc
	recursive = func(s *nn.Scope, x graph.Node) graph.Node { return s.Apply("a", recursive, x) }
	_, err = nn.New([]int{1}, recursive)
	expectError(t, err, "nested deeper than the limit of 1000")
}
