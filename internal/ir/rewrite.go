package ir

import "slices"

// Rewrite calls rule for each node in order, after replacing the node's inputs as
// earlier calls specified. The rule returns a replacement for each output, of the same
// shape, or nil to keep the node. Nodes that it adds are inserted at the current
// position and are not visited. Rewrite ends with dead code elimination.
func (g *Graph) Rewrite(rule func(n *Node) []*Value) {
	replacements := make([]*Value, g.valueCount)
	substitute := func(values []*Value) {
		for i, v := range values {
			if replacement := replacements[v.ID]; replacement != nil {
				values[i] = replacement
			}
		}
	}
	nodes := g.Nodes
	g.Nodes = make([]*Node, 0, len(nodes))
	for _, n := range nodes {
		substitute(n.Inputs)
		n.inferStage()
		for i, replacement := range rule(n) {
			replacements[n.Outputs[i].ID] = replacement
		}
		g.Nodes = append(g.Nodes, n)
	}
	substitute(g.Outputs)
	g.RemoveDeadNodes()
}

// RewriteValues is Rewrite for a rule that applies to nodes with one output.
func (g *Graph) RewriteValues(rule func(v *Value) *Value) {
	g.Rewrite(func(n *Node) []*Value {
		if len(n.Outputs) != 1 {
			return nil
		}
		if replacement := rule(n.Outputs[0]); replacement != nil {
			return []*Value{replacement}
		}
		return nil
	})
}

// RemoveDeadNodes removes the nodes that no output of the graph depends on.
func (g *Graph) RemoveDeadNodes() {
	live := make([]bool, g.valueCount)
	markLive := func(values []*Value) {
		for _, v := range values {
			live[v.ID] = true
		}
	}
	isDead := func(n *Node) bool {
		return !slices.ContainsFunc(n.Outputs, func(v *Value) bool { return live[v.ID] })
	}
	markLive(g.Outputs)
	for _, n := range slices.Backward(g.Nodes) {
		if !isDead(n) {
			markLive(n.Inputs)
		}
	}
	g.Nodes = slices.DeleteFunc(g.Nodes, isDead)
}

// Outline copies nodes of g, given in topological order, into a subgraph that
// returns the outputs of the last one. It also returns the arguments: for each input
// of the subgraph, the value of g that it represents.
func (g *Graph) Outline(nodes []*Node) (subgraph *Graph, arguments []*Value) {
	subgraph = &Graph{Dtype: g.Dtype}
	copies := map[*Value]*Value{}
	for _, n := range nodes {
		inputs := make([]*Value, len(n.Inputs))
		for i, v := range n.Inputs {
			if copies[v] == nil {
				copies[v], arguments = subgraph.AddInput(v.Shape...), append(arguments, v)
			}
			inputs[i] = copies[v]
		}
		subgraph.Outputs = subgraph.AddNode(n.Op, inputs, n.OutputShapes()...)
		for i, v := range n.Outputs {
			copies[v] = subgraph.Outputs[i]
		}
	}
	subgraph.Outputs = slices.Clone(subgraph.Outputs)
	return subgraph, arguments
}

// OutputShapes returns the shape of each output.
func (n *Node) OutputShapes() [][]int {
	outputShapes := make([][]int, len(n.Outputs))
	for i, v := range n.Outputs {
		outputShapes[i] = v.Shape
	}
	return outputShapes
}
