package optim

// A Problem is a function to minimize.
type Problem interface {
	// Eval returns the loss at w and stores its gradient in grad. Within one
	// optimizer step, every call must use the same batch and the same random values.
	Eval(w, grad Vector) (loss float64, err error)
}

// A DeterministicProblem reports whether it is the same function at every step,
// as a full-batch loss without dropout is. If so, the optimizer reuses the last
// evaluation of a line search at the start of the next step.
type DeterministicProblem interface {
	Problem
	IsDeterministic() bool
}

// Func is a Problem written as a plain Go function, which returns the loss at
// w and fills grad.
type Func func(w, grad []float64) (loss float64)

// Eval implements [Problem].
func (f Func) Eval(w, grad Vector) (float64, error) {
	if w.data64 == nil {
		return 0, errNeedsFloat64
	}
	return f(w.data64, grad.data64), nil
}

func isDeterministic(p Problem) bool {
	d, ok := p.(DeterministicProblem)
	return ok && d.IsDeterministic()
}
