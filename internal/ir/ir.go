// Package ir is the compiler's intermediate representation: a dataflow graph in
// static single-assignment form, with static shapes.
package ir

import (
	"fmt"
	"slices"

	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/shapes"
)

// A Stage says how often a value changes. That of a node's output is the maximum over its inputs.
type Stage uint8

// The stages, in the order in which they run.
const (
	// ConstantStage values are computed once.
	ConstantStage Stage = iota
	// PrimalStage values are computed by every full run.
	PrimalStage
	// TangentStage values depend on the vector of a Hessian-vector product. They
	// can be recomputed for another vector without the primal stage.
	TangentStage
)

// An Op is the operation of a node: an op.Primitive, or an operation that a back
// end's passes introduce. An Op with a subgraph holds it in a field of type *Graph.
type Op fmt.Stringer

// A Value is a tensor: an input of a graph or an output of a node.
type Value struct {
	// ID is unique in the graph.
	ID    int
	Dtype op.Dtype
	Shape []int
	Stage Stage
	// Node computes the value. It is nil for an input.
	Node *Node
	// Trainable marks an input that an optimizer updates between runs.
	Trainable bool
	// Finite marks an input that is known to hold no NaN or infinity.
	Finite bool
}

// Size returns the number of elements.
func (v *Value) Size() int { return shapes.Size(v.Shape) }

// Op returns the operation that computes v, or nil for an input.
func (v *Value) Op() Op {
	if v.Node == nil {
		return nil
	}
	return v.Node.Op
}

// Operand returns input i of the node that computes v.
func (v *Value) Operand(i int) *Value { return v.Node.Inputs[i] }

// Is reports whether an operation of type O computes v.
func Is[O Op](v *Value) bool {
	_, ok := v.Op().(O)
	return ok
}

// A Node applies an operation to its inputs.
type Node struct {
	Op              Op
	Inputs, Outputs []*Value
}

// inferStage sets the stage of the outputs from that of the inputs.
func (n *Node) inferStage() {
	stage := ConstantStage
	for _, v := range n.Inputs {
		stage = max(stage, v.Stage)
	}
	for _, v := range n.Outputs {
		v.Stage = stage
	}
}

// A Graph is a function from its Inputs to its Outputs.
type Graph struct {
	// Dtype is the floating-point type of the values.
	Dtype           op.Dtype
	Inputs, Outputs []*Value
	// Nodes is in topological order.
	Nodes []*Node

	valueCount int
}

func (g *Graph) newValue(shape []int) *Value {
	g.valueCount++
	return &Value{ID: g.valueCount - 1, Dtype: g.Dtype, Shape: shape}
}

// AddInput appends a floating-point input of the primal stage.
func (g *Graph) AddInput(shape ...int) *Value {
	v := g.newValue(shape)
	v.Stage = PrimalStage
	g.Inputs = append(g.Inputs, v)
	return v
}

// AddNode appends a node, and returns its outputs, one for each of outputShapes.
func (g *Graph) AddNode(o Op, inputs []*Value, outputShapes ...[]int) []*Value {
	n := &Node{Op: o, Inputs: slices.Clone(inputs), Outputs: make([]*Value, len(outputShapes))}
	dtype := op.InferDtype(o, g.Dtype, inputs, func(v *Value) op.Dtype { return v.Dtype })
	for i, shape := range outputShapes {
		n.Outputs[i] = g.newValue(shape)
		n.Outputs[i].Node, n.Outputs[i].Dtype = n, dtype
	}
	n.inferStage()
	g.Nodes = append(g.Nodes, n)
	return n.Outputs
}

// Apply appends a primitive, and returns its output. Inputs that violate the
// primitive's shape rule are a bug in the calling pass, so Apply panics.
func (g *Graph) Apply(p op.Primitive, inputs ...*Value) *Value {
	inputShapes := make([][]int, len(inputs))
	for i, v := range inputs {
		inputShapes[i] = v.Shape
	}
	shape, err := p.InferShape(inputShapes)
	if err != nil {
		panic(fmt.Sprintf("ir: %v of %v: %v", p, inputShapes, err))
	}
	return g.AddNode(p, inputs, shape)[0]
}

// FindUsers returns, indexed by value ID, the nodes that read each value, once for
// each use. A use as an output of the graph is a nil node.
func (g *Graph) FindUsers() [][]*Node {
	users := make([][]*Node, g.valueCount)
	for _, n := range g.Nodes {
		for _, v := range n.Inputs {
			users[v.ID] = append(users[v.ID], n)
		}
	}
	for _, v := range g.Outputs {
		users[v.ID] = append(users[v.ID], nil)
	}
	return users
}
