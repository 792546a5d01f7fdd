package graph

import "github.com/descent/descent/internal/op"

// A StepFunc builds one step of a [Scan]. It receives the current carries and one index
// of each input. It returns the next carries, in the same shapes and types, and any number of outputs.
type StepFunc func(carries, inputs []Node) (nextCarries, outputs []Node)

// Scan applies step to each index of the first axis of inputs in turn, starting from
// the given carries. It returns the final carries, and each output of step stacked along
// a new first axis. There must be at least one input.
//
// Scan calls step once, so the size of the graph and the time to compile it do not
// depend on the number of steps. step may use any other node of the graph, such as a
// weight, and derivatives of every order reach those nodes too. A node that depends on the
// arguments of step exists only inside the loop, and its Unwrap method returns nil.
//
// It is an error for step to call [Random] with a key that is the same at every step.
func Scan(carries, inputs []Node, step StepFunc) (finalCarries, outputs []Node) {
	return traceScan(carries, inputs, false, step)
}

// ScanReverse is like [Scan], but runs from the last index to the first.
// Index i of each output still belongs to index i of the inputs.
func ScanReverse(carries, inputs []Node, step StepFunc) (finalCarries, outputs []Node) {
	return traceScan(carries, inputs, true, step)
}

func traceScan(carries, inputs []Node, reverse bool, step StepFunc) (finalCarries, outputs []Node) {
	var invalid Node
	if len(carries) > 0 {
		invalid = carries[0].newInvalidNode()
	} else if len(inputs) > 0 {
		invalid = inputs[0].newInvalidNode()
	}
	if step == nil {
		invalid.Graph().Errorf("scan: the step function is nil")
		step = func(_, _ []Node) (_, _ []Node) { return nil, nil }
	}
	if len(inputs) == 0 {
		inputs = []Node{invalid.Graph().Errorf("scan: expected at least 1 input, got 0")}
	}
	final, stacked := op.TraceScan(toExprs(carries), toExprs(inputs), reverse, func(carries, inputs []op.Expr) (_, _ []op.Expr) {
		next, outputs := step(toNodes(carries), toNodes(inputs))
		return toExprs(next), toExprs(outputs)
	})
	return toNodes(final), toNodes(stacked)
}
