// Package migrate runs programs that were written for stock Gorgonia on this
// library's derivatives, optimizers and compiler.
//
// [Import] replaces gorgonia.Grad and the tape machine, and [NewSolver] replaces
// a stock solver. Either works without the other.
package migrate

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/optim"
)

// A Machine is a [gorgonia.VM] for an imported graph.
//
// Each run reads the variables' current values, as set by gorgonia.Let. It
// then sets the values of the cost, the watched nodes and every gorgonia.Read,
// and adds to the gradients of the learnables. As on a tape machine with
// BindDualValues, gradients accumulate over runs until a solver's Step zeroes
// them. Other nodes get no value: the plan never stores most of them.
type Machine struct {
	translator
	variables    gorgonia.Nodes
	watchedNodes gorgonia.Nodes // the cost first
	reads        []readBinding
	learnables   gorgonia.Nodes
	grads        []graph.Node
	// trainingGrads holds the gradients from before the runs with training off.
	trainingGrads map[*gorgonia.Node]optim.Vector

	dropoutKey, trainingFlag *tensor.Dense
	runCount                 int

	plan *graph.Plan
}

// A readBinding holds the operand and the destination of a gorgonia.Read.
type readBinding struct {
	node        *gorgonia.Node
	destination *gorgonia.Value
}

var _ gorgonia.VM = (*Machine)(nil)

// Import translates the subgraph that cost depends on. If learnables are given, cost
// must be a scalar, and each run computes its gradient with respect to them.
//
// A custom op is evaluated by its Do method and differentiated by its SymDiff method.
// An unsupported op gives an error that names it.
func Import(cost *gorgonia.Node, learnables ...*gorgonia.Node) (*Machine, error) {
	if cost == nil || cost.Graph() == nil {
		return nil, errors.New("the node to import is nil or belongs to no graph")
	}
	g := graph.New(cost.Dtype())
	if err := g.Err(); err != nil {
		return nil, err
	}
	m := &Machine{trainingGrads: map[*gorgonia.Node]optim.Vector{}, dropoutKey: dense.Zeros(g.Dtype(), []int{2}), trainingFlag: dense.Zeros(g.Dtype(), nil)}
	m.SetTraining(true)
	key, training, stream := g.Param("key", m.dropoutKey), g.Param("training", m.trainingFlag), uint64(0)
	m.translator = translator{graph: g, nodes: map[*gorgonia.Node]graph.Node{}, translateVariable: m.newVariable}
	m.applyDropout = func(x graph.Node, p float64) graph.Node {
		stream++
		return graph.Where(training, x.Dropout(p, key, stream), x)
	}

	m.Watch(cost)
	for _, n := range cost.Graph().AllNodes() {
		switch name, fields := inspectOp(n); name {
		case "readOp":
			if hasFreedOperand(n) {
				m.translate(n) // records the error
				continue
			}
			r := readBinding{getOperands(n)[0], (*gorgonia.Value)(fields.FieldByName("into").UnsafePointer())}
			m.reads = append(m.reads, r)
			m.Watch(r.node)
		case "letOp":
			return nil, fmt.Errorf("gorgonia.Set, in %s, cannot be imported; use a solver", n.Name())
		}
	}
	var params []graph.Node
	for i, n := range learnables {
		if n == nil || !n.IsVar() || n.Graph() != cost.Graph() {
			return nil, fmt.Errorf("learnable %d is not a variable of the cost's graph", i)
		}
		if !slices.Contains(m.learnables, n) {
			m.learnables, params = append(m.learnables, n), append(params, m.translate(n))
		}
	}
	if params != nil {
		m.grads = graph.Grads(m.translate(cost), params...)
	}
	if err := g.Err(); err != nil {
		return nil, err
	}
	return m, nil
}

// newVariable shares a variable's memory if it can, so that Eval and Objective
// use the variable's current value.
func (m *Machine) newVariable(n *gorgonia.Node) graph.Node {
	m.variables = append(m.variables, n)
	if value := exprgraph.Tensor(n.Value()); dense.CheckShared(value, n.Dtype()) == nil && slices.Equal(value.Shape(), n.Shape()) {
		return m.graph.Param(n.Name(), value)
	}
	return m.graph.Input(n.Name(), n.Shape()...)
}

// Node returns the translation of any stock node, for use with package graph.
// Translated variables share the values that gorgonia.Let had bound at the
// latest call of Node or RunAll.
func (m *Machine) Node(n *gorgonia.Node) graph.Node {
	x := m.translate(n)
	if err := m.bindVariables(); err != nil {
		return m.graph.Errorf("%w", err)
	}
	return x
}

// bindVariables binds each translated variable to the current value of its stock node.
func (m *Machine) bindVariables() error {
	if err := m.graph.Err(); err != nil {
		return err
	}
	for _, n := range m.variables {
		if n.Value() == nil {
			continue // A plan returns an error if it needs the value.
		}
		if err := m.bindVariable(n); err != nil {
			return fmt.Errorf("variable %s: %w", n.Name(), err)
		}
	}
	return nil
}

// Watch makes later runs set the values of more nodes.
func (m *Machine) Watch(nodes ...*gorgonia.Node) {
	for _, n := range nodes {
		m.translate(n)
		if n != nil && !n.IsVar() && !slices.Contains(m.watchedNodes, n) {
			m.watchedNodes, m.plan = append(m.watchedNodes, n), nil
		}
	}
}

// SetTraining enables or disables dropout, which is initially enabled. Enabling it again
// discards the gradients of the runs in between, so that evaluation data does not
// affect the next solver step.
func (m *Machine) SetTraining(on bool) {
	if on {
		m.discardEvaluationGradients()
	}
	dense.Vector(m.trainingFlag).SetAt(0, map[bool]float64{true: 1}[on])
}

// Reset does nothing: a run needs no preparation.
func (m *Machine) Reset() {}

// Close does nothing: a machine holds only memory.
func (m *Machine) Close() error { return nil }

// RunAll runs the graph once.
func (m *Machine) RunAll() (err error) {
	if m.plan == nil {
		outputs := slices.Clone(m.grads)
		for _, n := range m.watchedNodes {
			outputs = append(outputs, m.nodes[n])
		}
		m.plan, err = graph.Compile(outputs...)
		if err != nil {
			return err
		}
	}
	for _, s := range m.slices {
		if bounds := getSliceBounds(s.node); bounds != s.bounds {
			return fmt.Errorf("the start, end and step of a Slice changed from %v to %v after Import; Let the sliced data into a variable instead", s.bounds, bounds)
		}
	}
	if err := m.bindVariables(); err != nil {
		return err
	}
	m.runCount++
	dense.Vector(m.dropoutKey).SetAt(0, float64(m.runCount%(1<<24)))
	dense.Vector(m.dropoutKey).SetAt(1, float64(m.runCount>>24))
	results, err := m.plan.Run()
	if err != nil {
		return err
	}
	return m.storeResults(results)
}

func (m *Machine) bindVariable(n *gorgonia.Node) error {
	value, err := dense.As(n.Dtype(), exprgraph.Tensor(n.Value()))
	if err != nil {
		return err
	}
	if shape := n.Shape(); !slices.Equal(value.Shape(), shape) && value.Size() == shapes.Size(shape) {
		value = value.ShallowClone()
		if err := value.Reshape(shape...); err != nil {
			return err
		}
	}
	return gorgonia.UnsafeLet(m.nodes[n].Unwrap(), exprgraph.Value(value))
}

func (m *Machine) storeResults(results []*tensor.Dense) (err error) {
	defer recoverAsError(&err)
	for i, n := range m.learnables {
		if err := m.accumulateGradient(n, results[i]); err != nil {
			return fmt.Errorf("the gradient of %s: %w", n.Name(), err)
		}
	}
	for i, n := range m.watchedNodes {
		if err := gorgonia.UnsafeLet(n, exprgraph.Value(results[len(m.grads)+i])); err != nil {
			return err
		}
	}
	for _, r := range m.reads {
		*r.destination, err = gorgonia.CloneValue(r.node.Value())
		if err != nil {
			return err
		}
	}
	return nil
}
