package nn_test

import (
	"bytes"
	"testing"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestRejectedFirstOnlineStepDoesNotConstrainLaterOnes(t *testing.T) {
	inputs, valid := newRandomTensor(1, 8, 4), newNoiseSet(1, 8)
	train := func(rejected *datasets.Set) []byte {
		model := newModel(nn.Config{}, []int{4}, "dense(2)")
		learner := must(nn.Trainer{Method: optim.NewAdam(0.01)}.Online(model))
		if rejected != nil {
			_, err := learner.Step(t.Context(), rejected)
			expectError(t, err, "do not match targets")
		}
		must(learner.Step(t.Context(), valid))
		return encodeModel(model)
	}
	if !bytes.Equal(train(must(datasets.FromTensors(inputs, newRandomTensor(2, 8, 5)))), train(nil)) {
		t.Error("the rejected step changed the result of the next one")
	}
}

func TestOnlineStepDoesNotAllocateOptimizerState(t *testing.T) {
	data := must(datasets.FromTensors(newRandomTensor(1, 4, 200), newRandomTensor(2, 4, 500)))
	learner := must(nn.Trainer{Method: optim.NewAdam(1e-3)}.Online(newModel(nn.Config{}, data.Shape(), "dense(500)")))
	step := func() { must(learner.Step(t.Context(), data)) }
	step()
	step()
	if allocated := measureAllocatedBytes(step); allocated > 100_000 { // Adam's state is 800 kB.
		t.Errorf("a step allocated %d bytes, expected at most 100,000", allocated)
	}
}
