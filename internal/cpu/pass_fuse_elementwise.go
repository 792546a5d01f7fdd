package cpu

import (
	"cmp"
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// An elementwiseFusion has a body of element-wise nodes, which run as one loop.
type elementwiseFusion struct{ body *ir.Graph }

func (f elementwiseFusion) String() string { return formatFusion(f.body) }

// fuseElementwise fuses each element-wise node whose users all belong to one loop into
// that loop, so its output is never stored. A node that is cheaper to recompute than
// to store is duplicated into the loop of every user. Nodes of different stages are not fused.
func fuseElementwise(g *ir.Graph) {
	fusionRoots := findFusionRoots(g)
	getFusedInputs := func(n *ir.Node) (fused []*ir.Node) {
		for _, v := range n.Inputs {
			if fusionRoots[v.Node] != nil {
				fused = append(fused, v.Node)
			}
		}
		return fused
	}
	g.Rewrite(func(n *ir.Node) []*ir.Value {
		if fusionRoots[n] != nil || getFusedInputs(n) == nil {
			return nil
		}
		body, arguments := g.Outline(op.PostOrder([]*ir.Node{n}, getFusedInputs))
		return g.AddNode(elementwiseFusion{body}, arguments, n.OutputShapes()...)
	})
}

// findFusionRoots maps each node that need not be stored to the root of the loop
// that computes it, or to itself if it is duplicated.
func findFusionRoots(g *ir.Graph) map[*ir.Node]*ir.Node {
	roots, users := map[*ir.Node]*ir.Node{}, g.FindUsers()
	isDuplicated := func(n *ir.Node) bool { return roots[n] == n }
	getLoop := func(n *ir.Node) *ir.Node { return cmp.Or(roots[n], n) }
	for _, n := range slices.Backward(g.Nodes) {
		v := n.Outputs[0]
		preventsFusion := func(user *ir.Node) bool {
			if user == nil || isDuplicated(user) {
				return true
			}
			out := user.Outputs[0]
			return !ir.Is[op.Elementwise](out) || out.Size() != v.Size() || out.Stage != v.Stage
		}
		if !ir.Is[op.Elementwise](v) || len(users[v.ID]) == 0 || slices.ContainsFunc(users[v.ID], preventsFusion) {
			continue
		}
		loop := getLoop(users[v.ID][0])
		if !slices.ContainsFunc(users[v.ID], func(user *ir.Node) bool { return getLoop(user) != loop }) {
			roots[n] = loop
		} else if x := findAffineOperand(n); x != nil && (len(users[x.ID]) > 1 || !ir.Is[op.Elementwise](x)) {
			roots[n] = n // x is likely to be stored in any case.
		}
	}
	return roots
}

// findAffineOperand returns the one tensor that n negates, scales or shifts, or nil.
func findAffineOperand(n *ir.Node) *ir.Value {
	tensors := slices.DeleteFunc(slices.Clone(n.Inputs), ir.Is[op.Scalar])
	if len(tensors) != 1 || !slices.Contains([]op.Elementwise{op.Neg, op.Add, op.Sub, op.Mul}, n.Op.(op.Elementwise)) {
		return nil
	}
	return tensors[0]
}
