package optim

import (
	"fmt"
	"slices"
)

// A Tensor is a named, contiguous range of a point, such as one layer's weights.
type Tensor struct {
	Name  string
	Shape []int
}

func (t Tensor) equal(other Tensor) bool {
	return t.Name == other.Name && slices.Equal(t.Shape, other.Shape)
}

func (t Tensor) size() int {
	size := 1
	for _, n := range t.Shape {
		size *= max(n, 0)
	}
	return size
}

// A Layout is a problem that lists the tensors of its point, in memory order.
// For any other problem, the point is a single one-dimensional tensor.
type Layout interface {
	Tensors() []Tensor
}

// getLayout returns the layout of p, or nil if it has none.
func getLayout(p Problem) []Tensor {
	if l, ok := p.(Layout); ok {
		return l.Tensors()
	}
	return nil
}

// SplitByTensor returns one step for each tensor of the point, each with separate state.
// Evaluate on a tensor step reuses the loss and gradient of the last Evaluate on s.
func (s *Step) SplitByTensor() ([]*Step, error) {
	if s.tensorSteps == nil {
		if err := s.createTensorSteps(); err != nil {
			return nil, err
		}
	}
	for i, p := range s.tensorSteps {
		from := s.offsets[i]
		p.W, p.Grad = s.W.Slice(from, from+p.Tensor.size()), s.Grad.Slice(from, from+p.Tensor.size())
		p.Problem, p.Loss, p.T, p.Rate, p.threadCount, p.stateStore = (*tensorProblem)(p), s.Loss, s.T, s.Rate, s.threadCount, s.stateStore
	}
	return s.tensorSteps, s.distributeTables()
}

func (s *Step) createTensorSteps() error {
	tensors := getLayout(s.Problem)
	if tensors == nil {
		tensors = []Tensor{{Shape: []int{s.W.Len()}}}
	}
	var tensorSteps []*Step
	offsets := []int{0}
	for i, t := range tensors {
		tensorSteps = append(tensorSteps, &Step{Tensor: t, prefix: fmt.Sprint(s.prefix, i, "/")})
		offsets = append(offsets, offsets[i]+t.size())
	}
	if total := offsets[len(tensors)]; total != s.W.Len() || len(slices.Compact(slices.Clone(offsets))) < len(offsets) {
		return fmt.Errorf("the problem's tensors have %d elements in total, expected non-empty tensors with a total of %d", total, s.W.Len())
	}
	s.tensorSteps, s.offsets = tensorSteps, offsets
	return nil
}

// A tensorProblem is the problem of a tensor step, whose loss and gradient the parent step has computed.
type tensorProblem Step

func (e *tensorProblem) Tensors() []Tensor       { return []Tensor{e.Tensor} }
func (e *tensorProblem) HasSparseGradient() bool { return len(e.parentTables) > 0 }

func (e *tensorProblem) EvalSparse(_, _ Vector) (float64, []RowGradient, error) {
	return e.Loss, e.parentTables, nil
}

func (e *tensorProblem) Eval(_, _ Vector) (float64, error) {
	if !e.hasDenseGradient {
		for i := range e.parentTables {
			e.parentTables[i].storeDense(e.Grad)
		}
		e.hasDenseGradient = true
	}
	return e.Loss, nil
}

// updateEachTensor evaluates the problem, applies any weight decay, and then updates each tensor in turn.
func (s *Step) updateEachTensor(method Method, update func(tensorStep *Step) error) error {
	if err := s.Evaluate(s.W); err != nil {
		return err
	}
	tensorSteps, err := s.prepareTensorSteps(method)
	if err != nil {
		return err
	}
	s.applyWeightDecay()
	for i := 0; i < len(tensorSteps) && err == nil; i++ {
		err = update(tensorSteps[i])
	}
	return err
}

// prepareTensorSteps follows an evaluation. It does the checks and allocations of
// every tensor step, so that none fails after an earlier one has been updated.
func (s *Step) prepareTensorSteps(method Method) ([]*Step, error) {
	if s.schemas == nil {
		schemas, err := s.listSchemas(method, State{})
		if err != nil {
			return nil, err
		}
		for _, schema := range schemas {
			schema.allocate()
		}
		s.schemas = schemas
	}
	for _, schema := range s.schemas {
		if err := checkFloor(schema.method, s.Loss); err != nil {
			return nil, err
		}
		if schema.isCustom {
			s.backUpVectors()
		}
	}
	return s.SplitByTensor()
}
