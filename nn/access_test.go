package nn_test

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"testing"

	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// hookedMethod calls hook in the middle of each step.
type hookedMethod struct {
	optim.Method
	hook func()
}

func (h hookedMethod) Step(s *optim.Step) error {
	h.hook()
	return h.Method.Step(s)
}

func listModelOperations(t *testing.T, model *nn.Model) map[string]func() error {
	file, x, data := encodeModel(model), newRandomTensor(1, 2, 4), newNoiseSet(1, 4)
	getError := func(_ any, err error) error { return err }
	return map[string]func() error{
		"Predict":     func() error { return getError(model.Predict(x)) },
		"Answers":     func() error { return getError(model.Answers(x)) },
		"Clone":       func() error { return getError(model.Clone()) },
		"Evaluate":    func() error { return getError(model.Evaluate(t.Context(), data, nil)) },
		"Eigenvalues": func() error { return getError(model.Eigenvalues(t.Context(), data, nil)) },
		"WriteTo":     func() error { return getError(model.WriteTo(io.Discard)) },
		"LoadWeights": func() error { return model.LoadWeights(bytes.NewReader(file)) },
	}
}

func TestModelRejectsUseDuringAStep(t *testing.T) {
	data := newNoiseSet(1, 4)
	model := newModel(float64Config, data.Shape(), "dense(2)")
	operations := listModelOperations(t, model)
	expectResults := func(when string, expected error) {
		for name, operation := range operations {
			if err := operation(); !errors.Is(err, expected) {
				t.Errorf("%s %s: got error %v, expected %v", name, when, err, expected)
			}
		}
	}
	second := nn.Trainer{Method: optim.NewSGD(0.1), Batch: 4, Epochs: 1}
	secondLearner := must(second.Online(model))
	expectNoSecondTrainer := func() {
		_, fitErr := second.Fit(t.Context(), model, data)
		_, stepErr := secondLearner.Step(t.Context(), data)
		if !errors.Is(fitErr, nn.ErrInUse) || !errors.Is(stepErr, nn.ErrInUse) {
			t.Errorf("a second trainer got errors %v and %v, expected ErrInUse", fitErr, stepErr)
		}
	}
	trainer := second
	trainer.Method = hookedMethod{optim.NewSGD(0.1), func() {
		expectResults("during a step", nn.ErrInUse)
		expectNoSecondTrainer()
	}}
	trainer.OnStep = func(nn.Progress) { expectResults("in OnStep", nil) }
	for epoch, err := range trainer.Run(t.Context(), model, data) {
		must(epoch, err)
		expectResults("between epochs", nil)
		expectNoSecondTrainer()
	}
	must(must(trainer.Online(model)).Step(t.Context(), data))
	expectResults("after training", nil)
	must(second.Fit(t.Context(), model, data))
}

// The race detector checks the accesses that this test makes.
func TestConcurrentUseDuringTrainingFailsCleanly(t *testing.T) {
	data := newNoiseSet(1, 64)
	model := newModel(float64Config, data.Shape(), statefulSpec)
	var group sync.WaitGroup
	for name, operation := range listModelOperations(t, model) {
		group.Go(func() {
			for range 10 {
				_, _, _ = model.Classes(), model.IsClassifier(), model.Preparation()
				if err := operation(); err != nil && !errors.Is(err, nn.ErrInUse) {
					t.Errorf("%s: %v", name, err)
				}
			}
		})
	}
	trainer := nn.Trainer{Method: optim.NewAdam(0.01), Batch: 4, Epochs: 5, KeepBest: true, OnStep: func(nn.Progress) {}}
	must(trainer.Fit(t.Context(), model, data))
	group.Wait()
}
