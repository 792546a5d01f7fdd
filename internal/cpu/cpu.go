// Package cpu is the back end that runs IR graphs on the CPU.
//
// [Compile] runs the passes (package passes, then pass_*.go), lowers each node to
// views and steps (lower.go), and assigns buffers to offsets in one arena
// (memory.go). A [Plan] executes the steps.
package cpu

import (
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/passes"
)

// pipeline lists the general passes and then the CPU-specific ones, in order.
var pipeline = slices.Concat(passes.Pipeline, []passes.Pass{
	{Name: "pack-loop-weights", Run: packLoopWeights},
	// Before the fusions, whose shapes it could not change.
	{Name: "block-loop-rows", Run: blockLoopRows},
	{Name: "split-k", Run: splitK},
	// Before fuse-elementwise, which would absorb the addition.
	{Name: "fuse-conv-bias", Run: fuseConvBias},
	{Name: "max-pool-indices", Run: materializeArgmaxIndices, Required: true},
	// The fusions are last, because other passes do not look inside them.
	{Name: "fuse-conv-pool", Run: fuseConvPool},
	{Name: "fuse-elementwise", Run: fuseElementwise},
})

// Compile rewrites g, whose element type is T, and returns a plan for it.
func Compile[T kernel.Float](g *ir.Graph) (*Plan[T], error) {
	passes.Run(g, pipeline)
	return newPlan[T](g)
}
