package exprgraph

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/descent/descent/internal/op"
)

// A StateUpdate describes how a variable, such as a running mean, changes with each
// optimizer step on a loss that depends on any of Triggers.
type StateUpdate struct {
	// Variable has a value, which the update overwrites.
	Variable *gorgonia.Node
	Triggers []op.Node
	// BuildNext returns the new value, given the value after any earlier updates of the same step.
	BuildNext func(current *gorgonia.Node) *gorgonia.Node
	// IsManual reports whether the program applies the update itself.
	IsManual func() bool
}

// AddStateUpdate appends to the graph's updates.
func (g *Graph) AddStateUpdate(update StateUpdate) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stateUpdates = append(g.stateUpdates, update)
}

// ListStateUpdates returns the automatic updates that a step on loss triggers, in the order of their addition.
func (g *Graph) ListStateUpdates(loss op.Node) []StateUpdate {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.stateUpdates) == 0 {
		return nil
	}
	isAncestor := map[op.Node]bool{}
	for stack := []op.Node{loss}; len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if !isAncestor[node] {
			isAncestor[node], stack = true, append(stack, node.Inputs()...)
		}
	}
	return slices.DeleteFunc(slices.Clone(g.stateUpdates), func(u StateUpdate) bool {
		return u.IsManual() || !slices.ContainsFunc(u.Triggers, func(trigger op.Node) bool { return isAncestor[trigger] })
	})
}
