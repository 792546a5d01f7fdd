package nn

import (
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/exprgraph"
	"github.com/descent/descent/internal/op"
)

// A bufferRule maps the value of a buffer to its value after one application of a layer.
type bufferRule struct {
	buffer    *Param
	buildNext func(current graph.Node) graph.Node
}

// Update sets the value that a buffer takes after this training step.
func (s *Scope) Update(name string, next graph.Node) {
	switch p := s.lookupParam(name); {
	case p == nil || !p.isBuffer || !slices.Equal(p.shape, next.Shape()):
		s.Errorf("there is no buffer %s of shape %v", name, next.Shape())
	case s.Training():
		s.addUpdate(bufferRule{p, func(graph.Node) graph.Node { return next }}, next)
	}
}

// addUpdate records a rule. next is its result after all earlier applications of the layer in the net.
func (s *Scope) addUpdate(rule bufferRule, next graph.Node) {
	s.net.updates = append(s.net.updates, Update{rule.buffer.Value, next})
	if rule.buffer.Value != nil {
		s.net.pendingRules = append(s.net.pendingRules, rule)
	}
}

// publishRules makes the rules from index start on, which belong to the layer that returned
// outputs, part of each optimizer step on a [graph.Objective] that depends on one of them.
func (n *Net) publishRules(start int, outputs ...graph.Node) {
	g, rules := n.graph, n.pendingRules[start:]
	n.pendingRules = n.pendingRules[:start]
	if len(rules) == 0 || g.Err() != nil || slices.Contains(outputs, graph.Node{}) {
		return
	}
	var triggers []op.Node
	for _, output := range outputs {
		triggers = append(triggers, unwrapNode(output))
	}
	for _, rule := range rules {
		unwrapGraph(g).AddStateUpdate(exprgraph.StateUpdate{
			Variable: n.nodes[rule.buffer].Unwrap(), Triggers: triggers,
			BuildNext: func(current *gorgonia.Node) *gorgonia.Node { return rule.buildNext(g.Wrap(current)).Unwrap() },
			IsManual:  func() bool { return n.hasManualUpdates },
		})
	}
}

// Updates returns the buffer updates of all calls of Forward in training mode, for a loop that
// stores them itself. An optimizer's step on a [graph.Objective] stores them automatically,
// unless Updates was called before the objective's first step.
func (n *Net) Updates() []Update {
	n.hasManualUpdates = true
	return slices.Clone(n.updates)
}
