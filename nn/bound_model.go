package nn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/exprgraph"
)

// A boundModel is a model that a custom layer of another model binds.
type boundModel struct {
	// original is the model that the layer's code refers to, and instance the one that is
	// bound in its place. They differ in a clone, which has its own copy.
	original, instance *Model
}

// activeNets maps a graph to the innermost Net whose Forward is running in it. A custom
// layer passes only the graph to Bind, so this is how Bind finds the outer model.
var activeNets sync.Map

// activateNet registers n in activeNets, and returns the function that undoes that.
func activateNet(n *Net) (deactivate func()) {
	outer, isNested := activeNets.Swap(n.graph, n)
	if isNested {
		n.masks = outer.(*Net).getMasks() // Masks flow into and out of a bound model.
		return func() { activeNets.Store(n.graph, outer) }
	}
	return func() { activeNets.Delete(n.graph) }
}

// resolveInstance returns the model to bind to g in place of m. While an outer model is
// traced, it also records m as one of that model's bound models.
func (m *Model) resolveInstance(g *graph.Graph) *Model {
	active, isInLayer := activeNets.Load(g)
	if !isInLayer {
		return m
	}
	outer := active.(*Net)
	if bound := (boundModel{m, m}); outer.isTracing && !slices.Contains(outer.model.boundModels, bound) {
		outer.model.boundModels = append(outer.model.boundModels, bound)
	}
	return outer.model.getBoundInstance(m)
}

// listBoundInstances returns each model that m binds, directly or indirectly, once.
func (m *Model) listBoundInstances() (instances []*Model) {
	for _, bound := range m.boundModels {
		for _, instance := range append(bound.instance.listBoundInstances(), bound.instance) {
			if !slices.Contains(instances, instance) {
				instances = append(instances, instance)
			}
		}
	}
	return instances
}

// replaceBoundInstances makes a model that has just been traced bind getInstance(original)
// in place of each model that its layers refer to.
func (m *Model) replaceBoundInstances(getInstance func(original *Model) *Model) {
	replacements := map[uintptr]*tensor.Dense{}
	for i, bound := range m.boundModels {
		instance := getInstance(bound.original)
		m.boundModels[i].instance = instance
		instanceTensors := slices.Concat(instance.tensors, instance.boundTensors)
		for j, p := range slices.Concat(bound.original.tensors, bound.original.boundTensors) {
			replacements[p.Value.Uintptr()] = instanceTensors[j].Value
		}
	}
	for _, p := range m.boundTensors {
		p.Value = cmp.Or(replacements[p.Value.Uintptr()], p.Value)
	}
	m.guardBoundModels()
}

// getBoundInstance returns the model that m binds in place of original.
func (m *Model) getBoundInstance(original *Model) *Model {
	for _, bound := range m.boundModels {
		if bound.original == original {
			return bound.instance
		}
	}
	return original
}

// guardBoundModels makes every use of m a use of the models that it binds.
func (m *Model) guardBoundModels() {
	m.access.dependencies = nil
	for _, instance := range m.listBoundInstances() {
		m.access.dependencies = append(m.access.dependencies, &instance.access.lock)
	}
}

// boundPrefix starts the stored names of parameterSet.boundTensors.
const boundPrefix = "bound."

// findBoundTensors returns the variables that have a value in the graph of a
// model whose own parameters have none yet.
func findBoundTensors(g *graph.Graph) (bound []*Param) {
	isListed := map[uintptr]bool{}
	for _, node := range g.ExprGraph().AllNodes() {
		if !node.IsVar() || node.Value() == nil {
			continue
		}
		value := exprgraph.Tensor(node.Value())
		if !isListed[value.Uintptr()] {
			isListed[value.Uintptr()] = true
			name, _, _ := strings.Cut(node.Name(), "#") // The graph appends a suffix to a repeated name.
			name = fmt.Sprintf("%s%d.%s", boundPrefix, len(bound), name)
			bound = append(bound, &Param{Name: name, Value: value, shape: value.Shape(), isBuffer: true})
		}
	}
	return bound
}
