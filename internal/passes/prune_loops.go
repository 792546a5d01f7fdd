package passes

import (
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// pruneLoops is dead code elimination for the results, carries and operands of loops.
// It removes the values that a scan saves for a gradient which is not computed, and the
// gradients of the operands that no output depends on.
func pruneLoops(g *ir.Graph) {
	if !slices.ContainsFunc(g.Nodes, func(n *ir.Node) bool { return ir.Is[ir.Loop](n.Outputs[0]) }) {
		return
	}
	isLive := findLiveValues(g.Nodes, g.Outputs)
	g.Rewrite(func(n *ir.Node) []*ir.Value {
		loop, ok := n.Op.(ir.Loop)
		if !ok {
			return nil
		}
		results, operands := findLiveLoopIndices(loop, n, isLive)
		if len(results) == 0 {
			return nil
		}
		loop.Body.Inputs, loop.Body.Outputs = op.SelectValues(loop.Body.Inputs, operands), op.SelectValues(loop.Body.Outputs, results)
		carryCount, _ := slices.BinarySearch(operands, loop.CarryCount)
		inputEnd, _ := slices.BinarySearch(operands, loop.CarryCount+loop.InputCount)
		loop.CarryCount, loop.InputCount = carryCount, inputEnd-carryCount
		loop.Body.RemoveDeadNodes()
		replacements := make([]*ir.Value, len(n.Outputs))
		for i, v := range g.AddLoop(loop, op.SelectValues(n.Inputs, operands)) {
			replacements[results[i]] = v
		}
		return replacements
	})
}

// findLiveValues returns the values that roots depend on, through the loops among nodes too.
func findLiveValues(nodes []*ir.Node, roots []*ir.Value) map[*ir.Value]bool {
	isLive := map[*ir.Value]bool{}
	markLive := func(values []*ir.Value) {
		for _, v := range values {
			isLive[v] = true
		}
	}
	markLive(roots)
	for _, n := range slices.Backward(nodes) {
		if loop, ok := n.Op.(ir.Loop); ok {
			_, operands := findLiveLoopIndices(loop, n, isLive)
			markLive(op.SelectValues(n.Inputs, operands))
		} else if slices.ContainsFunc(n.Outputs, func(v *ir.Value) bool { return isLive[v] }) {
			markLive(n.Inputs)
		}
	}
	return isLive
}

// findLiveLoopIndices returns the indices of the results and the operands that the live
// outputs of n need, in increasing order. A carry is in both lists or in neither.
func findLiveLoopIndices(loop ir.Loop, n *ir.Node, isLive map[*ir.Value]bool) (results, operands []int) {
	var isLiveInBody map[*ir.Value]bool
	for previousCount := -1; len(results) > previousCount; {
		previousCount, results = len(results), nil
		for i, v := range n.Outputs {
			if isLive[v] || i < loop.CarryCount && isLiveInBody[loop.Body.Inputs[i]] {
				results = append(results, i)
			}
		}
		isLiveInBody = findLiveValues(loop.Body.Nodes, op.SelectValues(loop.Body.Outputs, results))
	}
	for i, v := range loop.Body.Inputs {
		if isLiveInBody[v] || i < loop.CarryCount && slices.Contains(results, i) {
			operands = append(operands, i)
		}
	}
	return results, operands
}
