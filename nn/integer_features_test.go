package nn_test

import (
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestIntegerFeaturesAreNotScaledAsPixels(t *testing.T) {
	for _, shape := range [][]int{{1, 256}, {1, 64, 4}} {
		data := must(datasets.FromTensors(dense.Wrap(slices.Repeat([]float64{0.25, 0.75}, 128), shape), newRandomTensor(1, 1, 1)))
		model := newModel(float64Config, data.Shape(), "flatten dense(1)")
		must(nn.Trainer{Method: optim.NewSGD(0.01), Batch: 1, Epochs: 1}.Fit(t.Context(), model, data))
		integers := tensor.New(tensor.WithShape(shape...), tensor.WithBacking(slices.Repeat([]int{2}, 256)))
		expected := must(model.Predict(dense.Wrap(getValues(integers), shape)))
		expectClose(t, "prediction", getValues(must(model.Predict(integers))), getValues(expected), 0)
	}
}
