package cpu

import (
	"slices"
	"time"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/passes"
)

// ListOptimizations returns the names of the passes that are not required.
func ListOptimizations() (names []string) {
	for _, pass := range pipeline {
		if !pass.Required {
			names = append(names, pass.Name)
		}
	}
	return names
}

// CompileWithout is Compile with the named passes disabled.
func CompileWithout[T kernel.Float](g *ir.Graph, disabled ...string) (*Plan[T], error) {
	passes.Run(g, slices.DeleteFunc(slices.Clone(pipeline), func(p passes.Pass) bool { return slices.Contains(disabled, p.Name) }))
	return newPlan[T](g)
}

// ForcePartitions divides every step into n partitions, however small it is.
func (p *Plan[T]) ForcePartitions(n int) { p.setPartitions(func(time.Duration) int { return n }) }
