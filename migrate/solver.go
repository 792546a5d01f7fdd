package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"gorgonia.org/gorgonia"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/optim"
)

// A Solver adapts an [optim.Method] to [gorgonia.Solver]. It works with any [gorgonia.VM].
type Solver struct {
	method    optim.Method
	cost      *gorgonia.Node
	optimizer *optim.Optimizer
	w         optim.Vector
	// The memory of the learnables in the current step.
	values, grads []optim.Vector
	tensors       []optim.Tensor
}

var _ gorgonia.Solver = (*Solver)(nil)

// NewSolver returns a solver. cost may be nil unless the method reads the loss,
// as Eve does. A method that evaluates the loss at points other than the weights
// is rejected; give it a [graph.Objective] of the imported nodes instead.
func NewSolver(method optim.Method, cost *gorgonia.Node) (*Solver, error) {
	if err := optim.Validate(method); err != nil {
		return nil, err
	}
	switch d := method.Describe(); {
	case d.EvaluatesOtherPoints:
		return nil, fmt.Errorf("%s evaluates the loss at points other than the weights, which a Gorgonia solver does not support; use graph.NewObjective", d.Name)
	case d.UsesLoss && cost == nil:
		return nil, fmt.Errorf("%s needs the cost node", d.Name)
	case d.UsesLoss && shapes.Size(cost.Shape()) != 1:
		return nil, fmt.Errorf("%s needs a scalar cost, got shape %v", d.Name, cost.Shape())
	}
	return &Solver{method: method, cost: cost}, nil
}

// Step updates the learnables, which must be the same at each step, and zeroes
// their gradients as the stock solvers do. If the method rejects the step, as for
// a NaN gradient, the learnables keep their values and the gradients are zeroed
// too, so that the rejected batch does not affect the next one.
func (s *Solver) Step(model []gorgonia.ValueGrad) error {
	if err := s.collectLearnables(model); err != nil {
		return err
	}
	forEachSegment(s.w, s.values, optim.Vector.Copy)
	_, err := s.optimizer.Step((*precomputedProblem)(s))
	if err == nil {
		forEachSegment(s.w, s.values, func(segment, value optim.Vector) { value.Copy(segment) })
	}
	for _, grad := range s.grads {
		grad.Clear()
	}
	return err
}

func (s *Solver) collectLearnables(model []gorgonia.ValueGrad) (err error) {
	s.values, s.grads = s.values[:0], s.grads[:0]
	size := 0
	for i, learnable := range model {
		grad, err := learnable.Grad()
		if err != nil {
			return fmt.Errorf("learnable %d: %w", i, err)
		}
		w, g, first := exprgraph.Tensor(learnable.Value()), exprgraph.Tensor(grad), exprgraph.Tensor(model[0].Value())
		if err := dense.CheckFloat(first); err != nil {
			return fmt.Errorf("learnable 0: %w", err)
		}
		g, err = dense.As(first.Dtype(), g)
		if err := cmp.Or(err, dense.CheckShared(w, first.Dtype())); err != nil {
			return fmt.Errorf("learnable %d: %w", i, err)
		}
		if g.Size() != w.Size() {
			return fmt.Errorf("learnable %d has shape %v, but its gradient has %v", i, w.Shape(), g.Shape())
		}
		var name string
		if n, ok := learnable.(*gorgonia.Node); ok {
			name = n.Name()
		}
		if s.optimizer == nil {
			s.tensors = append(s.tensors[:i], optim.Tensor{Name: name, Shape: w.Shape().Clone()})
		} else if i < len(s.tensors) && name != s.tensors[i].Name {
			return fmt.Errorf("learnable %d is %q, but was %q in the first step", i, name, s.tensors[i].Name)
		}
		s.values, s.grads, size = append(s.values, dense.Vector(w)), append(s.grads, dense.Vector(g)), size+w.Size()
	}
	switch {
	case size == 0:
		return errors.New("expected at least 1 learnable, got 0")
	case s.optimizer == nil:
		s.w = s.values[0].Zeros(size)
		s.optimizer, err = optim.New(s.method, s.w)
	case size != s.w.Len() || (s.w.Float32s() == nil) != (s.values[0].Float32s() == nil):
		err = fmt.Errorf("the learnables have %d elements, expected %d of the same element type as in the first step", size, s.w.Len())
	}
	return err
}

// forEachSegment calls visit with each tensor and the corresponding segment of flat.
func forEachSegment(flat optim.Vector, tensors []optim.Vector, visit func(segment, t optim.Vector)) {
	for _, t := range tensors {
		visit(flat.Slice(0, t.Len()), t)
		flat = flat.Slice(t.Len(), flat.Len())
	}
}

// A precomputedProblem returns the loss and the gradients of the machine's latest run.
type precomputedProblem Solver

func (p *precomputedProblem) Tensors() []optim.Tensor { return p.tensors }

func (p *precomputedProblem) Eval(w, grad optim.Vector) (float64, error) {
	if !sharesMemory(w.Float32s(), p.w.Float32s()) || !sharesMemory(w.Float64s(), p.w.Float64s()) {
		return 0, fmt.Errorf("%s evaluates the loss at points other than the weights, which a Gorgonia solver does not support", p.method.Describe().Name)
	}
	forEachSegment(grad, p.grads, optim.Vector.Copy)
	if p.cost == nil {
		return 0, nil
	}
	loss, err := dense.Copy[float64](exprgraph.Tensor(p.cost.Value()))
	if err != nil {
		return 0, fmt.Errorf("the cost has no value; run the machine first: %w", err)
	}
	return loss[0], nil
}

func sharesMemory[T any](a, b []T) bool { return unsafe.SliceData(a) == unsafe.SliceData(b) }
