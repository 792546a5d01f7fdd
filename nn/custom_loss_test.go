package nn_test

import (
	"bytes"
	"testing"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// trainWithCustomLoss returns a model whose outputs have three axes of one length, and its data.
// The class axis would be ambiguous, but a custom loss without labels needs none.
func trainWithCustomLoss(t *testing.T) (*nn.Model, *datasets.Set) {
	data := must(datasets.FromTensors(newRandomTensor(1, 6, 1, 4, 4), newRandomTensor(2, 6, 4, 4)))
	loss := nn.LossFunc(func(output, target graph.Node) graph.Node { return output.Mean(1).Sub(target).Square().Mean() })
	model := newModel(nn.Config{}, data.Shape(), "conv(4,1)")
	must(nn.Trainer{Method: optim.NewSGD(0.1), Batch: 6, Epochs: 1, Loss: loss}.Fit(t.Context(), model, data))
	return model, data
}

func TestMissingCustomLossIsTheOnlyReportedCause(t *testing.T) {
	model, data := trainWithCustomLoss(t)
	loaded := must(nn.Load(bytes.NewReader(encodeModel(model))))
	const expected = "the model was trained with a custom loss, which must be given again"
	for _, set := range []*datasets.Set{data, must(data.WithSampleWeights([]float64{1, 2, 3, 4, 5, 6}))} {
		_, err := loaded.Evaluate(t.Context(), set, nil)
		if err == nil || err.Error() != expected {
			t.Errorf("got error %q, expected %q", err, expected)
		}
	}
}
