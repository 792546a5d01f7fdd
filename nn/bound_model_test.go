package nn_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// newOuterModel returns a model whose first layer binds inner.
func newOuterModel(seed uint64, inner *nn.Model) *nn.Model {
	applyInner := nn.LayerFunc(func(_ *nn.Scope, x graph.Node) graph.Node { return inner.Bind(x.Graph()).Forward(x) })
	return must(nn.Config{Seed: seed}.New([]int{4}, applyInner, nn.Dense(2)))
}

func TestCloneCopiesBoundModels(t *testing.T) {
	newNestedModel := func(seed uint64) (outer, inner *nn.Model) {
		inner = newModel(nn.Config{Seed: seed}, []int{4}, "dense(3) tanh")
		return newOuterModel(seed, newOuterModel(seed+10, inner)), inner
	}
	original, inner := newNestedModel(1)
	other, _ := newNestedModel(2)
	inputs := newRandomTensor(1, 5, 4)
	predict := func(model *nn.Model) []float64 { return getValues(must(model.Predict(inputs))) }
	expected, clone := predict(original), must(original.Clone())

	must(0, clone.LoadWeights(bytes.NewReader(encodeModel(other))))
	expectClose(t, "the original", predict(original), expected, 0)
	inner.Weights().Clear()
	for _, model := range []*nn.Model{clone, must(clone.Clone())} {
		expectClose(t, "the clone", predict(model), predict(other), 0)
		if !bytes.Equal(encodeModel(model), encodeModel(other)) {
			t.Error("the clone saves other tensors than it loaded")
		}
	}
	if slices.Equal(predict(original), expected) {
		t.Error("the original does not share the weights of the model that it binds")
	}
}

func TestOuterModelRejectsUseWhileBoundModelTrains(t *testing.T) {
	data, inner := newNoiseSet(1, 4), newModel(nn.Config{}, []int{4}, "dense(2)")
	outer := newOuterModel(1, inner)
	operations, trainer := listModelOperations(t, outer), nn.Trainer{Method: optim.NewSGD(0.1), Batch: 4, Epochs: 1}
	operations["Fit"] = func() error {
		_, err := trainer.Fit(t.Context(), outer, data)
		return err
	}
	innerTrainer := trainer
	innerTrainer.Method = hookedMethod{optim.NewSGD(0.1), func() {
		for name, operation := range operations {
			if err := operation(); !errors.Is(err, nn.ErrInUse) {
				t.Errorf("%s: got error %v, expected ErrInUse", name, err)
			}
		}
	}}
	// The two models may train alternately.
	for epoch, err := range trainer.Run(t.Context(), outer, data) {
		must(epoch, err)
		must(innerTrainer.Fit(t.Context(), inner, data))
	}
	for name, operation := range operations {
		if err := operation(); err != nil {
			t.Errorf("%s after training: %v", name, err)
		}
	}
}

func TestBoundModelStandardizationIsSaved(t *testing.T) {
	saved := newOuterModel(1, newModel(nn.Config{Standardize: &nn.Standardization{Mean: 3, StdDev: 5}}, []int{4}, "dense(3)"))
	loaded, inputs := newOuterModel(2, newModel(nn.Config{Seed: 2}, []int{4}, "dense(3)")), newRandomTensor(1, 5, 4)
	must(loaded.Predict(inputs)) // The compiled plan must not outlive the standardization.
	must(0, loaded.LoadWeights(bytes.NewReader(encodeModel(saved))))
	expectClose(t, "prediction", getValues(must(loaded.Predict(inputs))), getValues(must(saved.Predict(inputs))), 0)
}
