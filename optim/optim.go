// Package optim minimizes functions, from gradient descent to Adam, Eve and Newton.
//
// A [Method] holds only settings (hyperparameters), so many runs can share one.
// An [Optimizer] combines it with a parameter vector, called the point, and with
// the method's state. The optimizer evaluates the [Problem] itself, so a method
// can read the loss, evaluate a look-ahead point or run a line search.
//
// In the methods' equations g is the gradient at the point w, η is the
// learning rate, t counts steps from 1, and state starts at zero.
package optim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/descent/descent/internal/parallel"
)

// A Method is an optimization algorithm with its settings. Package optimtest
// checks that an implementation satisfies this contract.
type Method interface {
	// Describe returns the method's name and pointers to its settings.
	Describe() Description
	// Step updates s.W once. It must keep all of its state in s, and return
	// any error before it writes to s.W or to a state vector. The optimizer
	// reverts scalars and removes new vectors after an error.
	Step(s *Step) error
}

// ErrNotFinite is the error of a step whose loss, gradient or curvature is NaN or infinite.
var ErrNotFinite = errors.New("the loss is not finite")

var (
	errNeedsFloat64 = errors.New("optim.Func requires float64 parameters, got float32")
	errNoParameters = errors.New("there are no parameters to optimize")
)

// An Optimizer applies a method to a point, and holds the method's state.
// It is not safe for concurrent use.
type Optimizer struct {
	method      Method
	description Description
	rate        *float64
	rateFactor  float64
	step        Step

	tensors          []Tensor // the layout of per-tensor state
	needsLayoutCheck bool     // whether restored state is yet to be compared with a problem's layout
	hasStepped       bool     // whether a step has succeeded since New or Restore
}

// New validates the settings of method and returns an optimizer that updates w in place.
func New(method Method, w Vector) (*Optimizer, error) {
	if err := Validate(method); err != nil {
		return nil, err
	}
	if w.Len() == 0 {
		return nil, errNoParameters
	}
	if err := w.checkAllocation("the gradient", w.Len()); err != nil {
		return nil, err
	}
	o := &Optimizer{method: method, description: method.Describe(), rateFactor: 1}
	o.rate = o.description.findRate()
	o.step = Step{W: w, Grad: w.Zeros(w.Len()), method: method, cachesEvaluations: o.description.UsesLineSearch}
	o.step.stateStore = &stateStore{vectors: map[string]Vector{}, scalars: map[string]*float64{}, undo: undoLog{point: w}}
	o.SetThreads(0)
	return o, nil
}

// SetThreads limits the threads that a step uses. Zero means GOMAXPROCS.
// Results do not depend on it.
func (o *Optimizer) SetThreads(n int) { o.step.threadCount = parallel.ResolveThreadCount(n) }

// SetRateFactor sets the multiplier of the learning rate for later steps, such as
// a [Schedule]'s factor. It replaces the previous factor, which is initially 1.
func (o *Optimizer) SetRateFactor(factor float64) { o.rateFactor = factor }

// Scalars returns a copy of the method's scalar state.
func (o *Optimizer) Scalars() map[string]float64 { return o.step.copyScalars() }

// Steps returns the number of completed steps.
func (o *Optimizer) Steps() int { return o.step.T }

// Step takes one step on p, and returns the loss before the update.
// It reads the method's settings at each call, so they may change between steps.
//
// A step that returns an error leaves the point, the state and the step count
// unchanged. A loss or gradient that is not finite is such an error.
func (o *Optimizer) Step(p Problem) (loss float64, err error) { return o.takeStep(p, false, nil) }

func (o *Optimizer) takeStep(p Problem, isVerified bool, verify func() error) (loss float64, err error) {
	s := &o.step
	s.Problem, s.Rate, s.tables = p, *o.rate*o.rateFactor, nil
	if !AtLeast(0).contains(s.Rate) {
		return 0, fmt.Errorf("the learning rate is %v times a factor of %v, expected a finite product of at least 0", *o.rate, o.rateFactor)
	}
	if o.needsLayoutCheck {
		state := State{Method: o.description.Name, Steps: s.T, Vectors: s.vectors, Scalars: s.copyScalars(), Tensors: getLayout(p)}
		if _, err := o.checkEntries(state); err != nil {
			return 0, fmt.Errorf("the restored state does not fit the problem: %w", err)
		}
	}
	stateful, isStateful := p.(StatefulProblem)
	if isStateful {
		if err := stateful.BeginStep(); err != nil {
			return 0, err
		}
	}
	// A cached evaluation carries over between steps only on a deterministic problem.
	canReuseCache := isDeterministic(p)
	s.cache.isValid = s.cache.isValid && canReuseCache
	s.T++
	s.beginStep()
	err = o.tryStep(isVerified)
	if err == nil && verify != nil {
		err = verify()
	}
	if err != nil {
		s.T--
		s.rollBack()
		s.dropCaches()
		return s.Loss, err
	}
	if isStateful {
		stateful.CommitStep()
	}
	s.cache.isValid = s.cache.isValid && canReuseCache
	if !o.hasStepped {
		o.tensors, o.needsLayoutCheck, o.hasStepped = nil, false, true
		for _, p := range s.tensorSteps {
			o.tensors = append(o.tensors, p.Tensor)
		}
		s.undo.releaseBackups()
	}
	return s.Loss, nil
}

func (o *Optimizer) tryStep(isVerified bool) (err error) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case stepAbort:
			err = recovered.error
		default:
			panic(recovered)
		}
	}()
	s := &o.step
	if !o.hasStepped {
		schemas, err := s.listSchemas(o.method, State{})
		if err != nil {
			return err
		}
		if slices.ContainsFunc(schemas, stateSchema.canFailAfterWrite) {
			s.backUpVectors()
		}
		s.hasCustomMethod = slices.ContainsFunc(schemas, func(schema stateSchema) bool { return schema.isCustom })
		s.hasLazyMethod = slices.ContainsFunc(schemas, func(schema stateSchema) bool { return schema.isLazy })
	}
	if isVerified {
		s.prepareVerifiedStep()
	}
	err = o.method.Step(s)
	if err == nil && isVerified && !s.undo.isPointFinite() {
		return errPointNotFinite
	}
	return err
}
