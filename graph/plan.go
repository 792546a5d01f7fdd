package graph

import (
	"errors"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
)

// A Plan computes some nodes of a graph. After its first run it allocates nothing.
// It is not safe for concurrent use, but any number of plans can share a graph
// and its parameters.
type Plan struct {
	executable *executable
	nodes      []Node
	outputs    []output        // allocated by the first run
	results    []*tensor.Dense // the tensors of outputs
}

// Compile makes a plan for the given nodes, or returns the first error
// in building their graph. The compiler eliminates dead code and common
// subexpressions, evaluates constant expressions once, and fuses element-wise chains.
// Its memory is allocated by the first run; see [Plan.Bytes].
func Compile(outputs ...Node) (*Plan, error) {
	e, err := newExecutable(outputs, nil, nil)
	if err != nil {
		return nil, err
	}
	return &Plan{executable: e, nodes: slices.Clone(outputs)}, nil
}

// Eval compiles nodes that need no inputs and runs them once.
func Eval(outputs ...Node) ([]*tensor.Dense, error) {
	p, err := Compile(outputs...)
	if err != nil {
		return nil, err
	}
	return p.Run()
}

// Set makes the plan read a variable from a tensor of the same shape and
// element type. The tensor is not copied: refill it, and run again.
func (p *Plan) Set(variable Node, value *tensor.Dense) error {
	e := p.executable
	if err := e.graph.checkValue(variable, value); err != nil {
		return err
	}
	// Integers are copied before each run, so they may share the memory of an output.
	overlapsValue := func(out output) bool { return vectorsOverlap(out.buffer, dense.Vector(value)) }
	if !dense.IsInteger(value) && slices.ContainsFunc(p.outputs, overlapsValue) {
		return errors.New("a plan cannot read a tensor that it writes; Set a Clone of the output")
	}
	e.overrideWithTensor(e.byNode[variable], value)
	return nil
}

// SetThreads limits the threads that a run uses. Zero, the default, means
// GOMAXPROCS. Results do not depend on it.
func (p *Plan) SetThreads(n int) { p.executable.SetThreads(n) }

// Bytes returns the memory that the first run allocates for intermediate results
// and outputs. Each thread also has a scratch buffer, which is not counted.
func (p *Plan) Bytes() int {
	bytes := p.executable.Bytes()
	for _, x := range p.nodes {
		bytes += x.Size() * int(x.Graph().Dtype().Size())
		if x.expr.IsInteger() {
			bytes += x.Size() * int(x.Dtype().Size())
		}
	}
	return bytes
}

// prepareRun binds the variables, and allocates the outputs before the first run.
func (p *Plan) prepareRun() error {
	if err := p.executable.prepareRun(); err != nil {
		return err
	}
	for i := len(p.outputs); i < len(p.nodes); i++ {
		out, err := newOutput(p.nodes[i])
		if err != nil {
			return err
		}
		p.outputs, p.results = append(p.outputs, out), append(p.results, out.tensor)
		p.executable.bindOutput(i, out.buffer)
	}
	return nil
}

// Run returns the value of each output, in a tensor of its [Node.Dtype].
// The next run overwrites the tensors.
func (p *Plan) Run() ([]*tensor.Dense, error) {
	if err := p.prepareRun(); err != nil {
		return nil, err
	}
	if err := p.executable.Run(); err != nil {
		return nil, err
	}
	unstageIntegers(p.outputs)
	return p.results, nil
}

// String lists the plan's steps and the shapes of their results.
func (p *Plan) String() string { return p.executable.String() }

// Profile is like String, with the mean time of each step over the given number of runs.
func (p *Plan) Profile(runs int) (string, error) {
	if err := p.prepareRun(); err != nil {
		return "", err
	}
	return p.executable.Profile(max(runs, 1))
}
