package optim

// A Step holds the inputs and the state of one [Method.Step] call. The optimizer
// saves and restores the named vectors and scalars that a method keeps here.
type Step struct {
	Problem Problem
	W       Vector  // the parameters, updated in place
	Grad    Vector  // set by Evaluate
	Loss    float64 // set by Evaluate
	T       int     // the step number, starting at 1
	Rate    float64 // the learning rate: the "lr" setting times the rate factor
	Tensor  Tensor  // set only in the steps that SplitByTensor returns

	*stateStore
	prefix      string // prepended to the state names of a tensor step
	scratch     []Vector
	workspace   Vector // scratch memory that may be longer than W
	threadCount int
	// Controlled sets these for one step. Apply applies weightDecay and resets it to 0.
	clipNorm, weightDecay float64
	task                  updateTask

	// tables holds the row-sparse part of the last gradient, whose segments of Grad are not set.
	tables []RowGradient
	// In a tensor step, parentTables is that part of the parent step's gradient, and
	// hasDenseGradient is set once it has been stored in Grad.
	parentTables     []RowGradient
	hasDenseGradient bool

	tensorSteps []*Step
	offsets     []int
	schemas     []stateSchema // of a per-tensor method, once their vectors are allocated
	// method is the optimizer's method, or the one that Groups assigned to this
	// tensor step. rate points to that method's "lr" setting.
	method Method
	rate   *float64

	cache evaluationCache
	// cachesEvaluations enables the cache within a step, even if the problem is not deterministic.
	cachesEvaluations bool
}

// A stateStore holds the memory that a step shares with its tensor steps.
type stateStore struct {
	vectors        map[string]Vector
	scalars        map[string]*float64
	undo           undoLog
	packingBuffers []Vector
	matMulTask     matMulTask

	normAccumulator normAccumulator
	// These summarize the optimizer's schemas.
	hasCustomMethod, hasLazyMethod bool
}

func (s *Step) copyScalars() map[string]float64 {
	values := make(map[string]float64, len(s.scalars))
	for name, p := range s.scalars {
		values[name] = *p
	}
	return values
}

// stepAbort is the panic that ends a step whose state does not fit in memory or has
// the wrong length. [Optimizer.Step] returns it as an error, so that methods need not check.
type stepAbort struct{ error }

// allocateVector returns n zeros, or aborts the step if they do not fit in memory.
func (s *Step) allocateVector(n int) Vector {
	if err := s.W.checkAllocation("the optimizer's state", n); err != nil {
		panic(stepAbort{err})
	}
	return s.W.Zeros(n)
}

// Vector returns the named state vector, which has the length of W and is initially zero.
func (s *Step) Vector(name string) Vector { return s.Buffer(name, s.W.Len()) }

// Buffer is like Vector, for a state vector of n elements. n must be the same at every step.
func (s *Step) Buffer(name string, n int) Vector {
	v, ok := s.vectors[s.prefix+name]
	if ok && v.Len() != n {
		panic(stepAbort{newLengthError(s.prefix+name, v.Len(), n)})
	}
	if !ok && n != 0 {
		v = s.allocateVector(n)
		if len(s.tables) > 0 {
			v.Clear() // This maps every page now. Otherwise later steps would fault on each new row.
		}
		s.vectors[s.prefix+name] = v
		s.undo.newVectors = append(s.undo.newVectors, s.prefix+name)
	}
	return v
}

// Scalar returns a pointer to the named state scalar, which is initially zero.
func (s *Step) Scalar(name string) *float64 {
	p, ok := s.scalars[s.prefix+name]
	if !ok {
		p = new(float64)
		s.scalars[s.prefix+name] = p
	}
	return p
}

// Scratch returns temporary vector i, which has the length of W. Its contents are not saved.
func (s *Step) Scratch(i int) Vector {
	for len(s.scratch) <= i {
		s.scratch = append(s.scratch, s.allocateVector(s.W.Len()))
	}
	return s.scratch[i]
}

// growWorkspace makes s.workspace at least n elements long.
func (s *Step) growWorkspace(n int) {
	if s.workspace.Len() < n {
		s.workspace = s.allocateVector(n)
	}
}
