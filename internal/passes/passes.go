// Package passes holds the IR-to-IR passes that do not depend on a back end.
//
// Each pass is correct on any graph, whichever passes ran before it. Dead code
// elimination is part of [ir.Graph.Rewrite], so it follows every pass.
package passes

import "github.com/descent/descent/internal/ir"

// A Pass rewrites a graph in place, preserving the function that it computes up to rounding.
type Pass struct {
	Name string
	Run  func(*ir.Graph)
	// Required marks a pass whose result lowering depends on. The others are optimizations.
	Required bool
}

// Pipeline lists the passes in the order in which they run. A back end appends its own.
var Pipeline = []Pass{
	// First, so that the other passes reach the bodies of loops.
	{Name: "expand-scans", Run: expandScans, Required: true},
	{Name: "prune-loops", Run: pruneLoops},
	// Early, because it matches the patterns that differentiation emits.
	{Name: "commute-relu-max-pool", Run: commuteReLUMaxPool},
	{Name: "decompose", Run: decompose, Required: true},
	// Before sink-transposes, which would otherwise transpose broadcast operands.
	{Name: "algebraic-simplification", Run: simplify},
	{Name: "sink-transposes", Run: sinkTransposes},
	// After sink-transposes, which makes the sum and the scatter adjacent.
	{Name: "fold-scatter-sum", Run: foldScatterSum},
	// Cancelled transposes expose more identities.
	{Name: "late-algebraic-simplification", Run: simplify},
	// Last, because the passes above create duplicates.
	{Name: "cse", Run: eliminateCommonSubexpressions},
}

// Run applies the passes of a pipeline to g and to the bodies of its loops, in order.
func Run(g *ir.Graph, pipeline []Pass) {
	for _, pass := range pipeline {
		pass.runRecursively(g)
	}
}

func (p Pass) runRecursively(g *ir.Graph) {
	p.Run(g)
	for _, n := range g.Nodes {
		if loop, ok := n.Op.(ir.ControlFlow); ok {
			for _, body := range loop.ListBodies() {
				p.runRecursively(body)
			}
		}
	}
}
