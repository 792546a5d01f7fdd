package graph

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/cpu"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/optim"
)

// An executable is a compiled plan of either element type, with the variables that it reads.
type executable struct {
	backendPlan
	graph     *Graph
	variables []*variable
	byNode    map[Node]*variable
}

// A variable is an input of a backendPlan.
type variable struct {
	node       Node
	inputIndex int
	// isOverridden is set if the plan is bound to other memory than the node's value.
	isOverridden bool
	// boundValue is the node's value that the plan is bound to.
	boundValue gorgonia.Value
	// integers is the tensor of an integer variable, which each run converts into staging.
	integers *tensor.Dense
	staging  optim.Vector
}

// A backendPlan is a cpu.Plan without its type parameter.
type backendPlan interface {
	fmt.Stringer
	SetThreads(n int)
	Bytes() int
	Allocate() error
	ReadsInput(i int) bool
	Run() error
	RunTangent() error
	Profile(runCount int) (string, error)
	bindInput(i int, data optim.Vector)
	bindOutput(i int, data optim.Vector)
}

type typedPlan[T kernel.Float] struct {
	*cpu.Plan[T]
	getElements func(optim.Vector) []T
}

func (p *typedPlan[T]) bindInput(i int, data optim.Vector)  { p.BindInput(i, p.getElements(data)) }
func (p *typedPlan[T]) bindOutput(i int, data optim.Vector) { p.BindOutput(i, p.getElements(data)) }

func compileIR(program *ir.Graph, dtype tensor.Dtype) (backendPlan, error) {
	if dtype == tensor.Float32 {
		plan, err := cpu.Compile[float32](program)
		return &typedPlan[float32]{plan, optim.Vector.Float32s}, err
	}
	plan, err := cpu.Compile[float64](program)
	return &typedPlan[float64]{plan, optim.Vector.Float64s}, err
}

// newExecutable compiles outputs, and allocates no memory for any value.
// The other parameters are those of [exprgraph.Signature].
func newExecutable(outputs, tangents, trainable []Node) (*executable, error) {
	if len(outputs) == 0 {
		return nil, errors.New("compile: expected at least 1 output, got 0")
	}
	g := outputs[0].Graph()
	if !g.getBuilder().CheckOperands("compile", toExprs(outputs)...) {
		return nil, g.Err()
	}
	program, inputs, err := exprgraph.ToIR(exprgraph.Signature{Outputs: toExprs(outputs), Tangents: toExprs(tangents), Trainable: toExprs(trainable)})
	if err != nil {
		return nil, err
	}
	plan, err := compileIR(program, g.Dtype())
	if err != nil {
		return nil, err
	}
	e := &executable{backendPlan: plan, graph: g, byNode: map[Node]*variable{}}
	for i, x := range toNodes(inputs) {
		if plan.ReadsInput(i) {
			e.byNode[x] = &variable{node: x, inputIndex: i}
			e.variables = append(e.variables, e.byNode[x])
		}
	}
	return e, nil
}

// overrideValue makes the plan read v from data instead of from the node's value.
// v is nil for a variable that the plan does not read.
func (e *executable) overrideValue(v *variable, data optim.Vector) {
	if v != nil {
		v.isOverridden = true
		e.bindInput(v.inputIndex, data)
	}
}

// overrideWithTensor is like overrideValue, for a tensor that checkValue accepts.
func (e *executable) overrideWithTensor(v *variable, value *tensor.Dense) {
	if v != nil {
		v.isOverridden = true
		e.bindTensor(v, value)
	}
}

// prepareRun binds each variable that is not overridden to the current value of its node,
// which gorgonia.Let may have replaced, and allocates the arena before the first run.
func (e *executable) prepareRun() error {
	for _, v := range e.variables {
		if v.isOverridden {
			continue
		}
		value := v.node.Unwrap().Value()
		if value == nil {
			return fmt.Errorf("input %q has no value; call Set first", v.node.Unwrap().Name())
		}
		if value == v.boundValue {
			continue
		}
		t := exprgraph.Tensor(value)
		if err := e.graph.checkValue(v.node, t); err != nil {
			return err
		}
		e.bindTensor(v, t)
		v.boundValue = value
	}
	if err := e.stageIntegers(); err != nil {
		return err
	}
	return e.Allocate()
}

func (g *Graph) checkVariable(x Node) error {
	if x.Graph() != g || x.Unwrap() == nil || !x.Unwrap().IsVar() {
		return errors.New("the node is not an Input or a Param of this graph")
	}
	return nil
}

func (g *Graph) checkValue(x Node, value *tensor.Dense) error {
	if err := g.checkVariable(x); err != nil {
		return err
	}
	dtype := x.Dtype()
	if x.expr.IsInteger() && dense.IsInteger(value) {
		dtype = value.Dtype()
	}
	err := dense.CheckShared(value, dtype)
	if err == nil && !slices.Equal(value.Shape(), x.Shape()) {
		err = fmt.Errorf("the tensor has shape %v, not %v", value.Shape(), x.Shape())
	}
	if err != nil {
		return fmt.Errorf("setting %q: %w", x.Unwrap().Name(), err)
	}
	return nil
}
