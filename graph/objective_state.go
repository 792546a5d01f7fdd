package graph

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/optim"
)

var errStateNotFinite = fmt.Errorf("%w: the batch statistics contain NaN or Inf", optim.ErrNotFinite)

// objectiveState holds the running statistics that a step on an [Objective] updates.
type objectiveState struct {
	isInitialized bool
	// awaitsEvaluation is set from BeginStep until the step's first evaluation, whose
	// statistics are those that count, whatever other points the method evaluates.
	awaitsEvaluation bool
	variables        []stateVariable
}

// A stateVariable has a current value, and the next values of the latest and of the step's first evaluation.
type stateVariable struct{ current, latest, pending optim.Vector }

// BeginStep implements [optim.StatefulProblem].
func (o *Objective) BeginStep() error {
	if !o.state.isInitialized {
		if err := o.watchState(); err != nil {
			return err
		}
	}
	o.state.awaitsEvaluation = true
	return nil
}

// CommitStep implements [optim.StatefulProblem]. It updates the running statistics of each layer
// in training mode that the loss depends on, once for each time that the layer is applied.
func (o *Objective) CommitStep() {
	if o.state.awaitsEvaluation {
		return
	}
	for _, v := range o.state.variables {
		v.current.Copy(v.pending)
	}
}

// watchState makes each evaluation compute the next values of the state.
func (o *Objective) watchState() error {
	var targets []*tensor.Dense
	var nextValues []*gorgonia.Node
	for _, update := range o.graph.getStorage().ListStateUpdates(o.watched[0].expr.Node) {
		// A model that is bound twice has two variables with the same memory.
		target := exprgraph.Tensor(update.Variable.Value())
		index := slices.IndexFunc(targets, func(t *tensor.Dense) bool { return t.Uintptr() == target.Uintptr() })
		if index < 0 {
			index, targets, nextValues = len(targets), append(targets, target), append(nextValues, update.Variable)
		}
		nextValues[index] = update.BuildNext(nextValues[index])
	}
	var variables []stateVariable
	for i, target := range targets {
		latest, err := o.Watch(o.graph.Wrap(nextValues[i]))
		if err != nil {
			return err
		}
		variables = append(variables, stateVariable{dense.Vector(target), dense.Vector(latest), dense.Vector(latest).Clone()})
	}
	o.state = objectiveState{isInitialized: true, variables: variables}
	return nil
}

// recordEvaluation is called after each successful evaluation.
func (s *objectiveState) recordEvaluation(loss float64) error {
	if !s.awaitsEvaluation || math.IsNaN(loss) || math.IsInf(loss, 0) {
		return nil
	}
	s.awaitsEvaluation = false
	for _, v := range s.variables {
		if !v.latest.IsFinite() {
			return errStateNotFinite
		}
		v.pending.Copy(v.latest)
	}
	return nil
}
