package exprgraph

import (
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// A Signature says which part of a graph to convert to IR.
type Signature struct {
	// Outputs lists at least one node. All are valid and belong to one graph.
	Outputs []op.Expr
	// Tangents lists the variables of [ir.TangentStage]. Each becomes an input, even if it is unused.
	Tangents []op.Expr
	// Trainable lists the variables that an optimizer updates after each run.
	Trainable []op.Expr
}

// ToIR converts the outputs and all that they depend on. It also returns the
// variable that corresponds to each input of the IR graph.
func ToIR(signature Signature) (*ir.Graph, []op.Expr, error) {
	b := signature.Outputs[0].Builder
	result := &ir.Graph{Dtype: b.Dtype()}
	order := op.TopologicalSort(slices.Concat(signature.Outputs, signature.Tangents)...)
	values := make(map[op.Node]*ir.Value, len(order))
	tangents, trainable := newSet(signature.Tangents), newSet(signature.Trainable)
	var variables []op.Expr
	var inputs []*ir.Value
	for _, x := range order {
		if err := op.CheckOutsideBody(x); err != nil {
			return nil, nil, err
		}
		switch p := x.Primitive().(type) {
		case nil:
			v := result.AddInput(x.Shape()...)
			v.Trainable, v.Finite = trainable[x], GraphOf(b).isFinite(x.Node)
			v.Dtype = x.Node.Dtype()
			if tangents[x] {
				v.Stage = ir.TangentStage
			}
			values[x.Node], variables = v, append(variables, x)
		case stockOp:
			return nil, nil, p.newError("compile")
		default:
			inputs = inputs[:0]
			for _, input := range x.Node.Inputs() {
				inputs = append(inputs, values[input])
			}
			values[x.Node] = result.AddNode(p, inputs, x.Shape())[0]
		}
	}
	for _, x := range signature.Outputs {
		result.Outputs = append(result.Outputs, values[x.Node])
	}
	return result, variables, nil
}

func newSet(list []op.Expr) map[op.Expr]bool {
	set := make(map[op.Expr]bool, len(list))
	for _, x := range list {
		set[x] = true
	}
	return set
}
