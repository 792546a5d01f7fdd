package optim

// A StatefulProblem has state besides the point that changes once per step, such as the
// running statistics of batch normalization. A problem that wraps one must forward both methods.
type StatefulProblem interface {
	Problem
	// BeginStep is called before the first evaluation of each step.
	BeginStep() error
	// CommitStep is called after each step that succeeds.
	CommitStep()
}
