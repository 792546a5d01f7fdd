package ir

import "github.com/descent/descent/internal/op"

// A Loop is an op.Scan with one output for each result.
type Loop struct {
	op.LoopSignature
	Body *Graph
}

func (l Loop) String() string { return op.Scan{LoopSignature: l.LoopSignature}.String() }

// ListBodies implements [ControlFlow].
func (l Loop) ListBodies() []*Graph { return []*Graph{l.Body} }

// ControlFlow is an Op whose subgraphs are optimized like the graph that holds it.
type ControlFlow interface {
	Op
	// ListBodies returns the subgraphs, which no other node shares.
	ListBodies() []*Graph
}

// AddLoop appends a Loop, and returns its results.
func (g *Graph) AddLoop(l Loop, operands []*Value) []*Value {
	resultShapes := make([][]int, len(l.Body.Outputs))
	for i, v := range l.Body.Outputs {
		resultShapes[i] = l.GetResultShape(i, v.Shape)
	}
	return g.AddNode(l, operands, resultShapes...)
}
