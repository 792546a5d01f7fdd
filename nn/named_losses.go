package nn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dataset"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/internal/numeric"
)

// NamedLosses is the [Loss] of a model with named outputs: the weighted sum of one loss per
// output. Any other loss that is given for such a model applies to each of its outputs.
type NamedLosses struct {
	// Losses holds the loss of each output. The default is that of [Trainer.Loss].
	Losses map[string]Loss
	// Weights holds the factor on each loss. The default is 1. An output of weight 0 is
	// not trained, and needs no target.
	Weights map[string]float64
}

// Mean implements [Loss]. It records an error, because one node cannot hold named outputs.
// A custom training loop applies each loss to its result of [Net.ForwardNamed].
func (NamedLosses) Mean(output, _ graph.Node) graph.Node {
	return output.Graph().Errorf("%w", errNamedLosses)
}

var errNamedLosses = errors.New("NamedLosses applies only to a whole model with named outputs")

func (l NamedLosses) getWeight(name string) float64 {
	if weight, ok := l.Weights[name]; ok {
		return weight
	}
	return 1
}

func (l NamedLosses) listNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(l.Losses)), maps.Keys(l.Weights))
	slices.Sort(names)
	return slices.Compact(names)
}

// String lists each output's weight and loss.
func (l NamedLosses) String() string {
	var terms []string
	for _, name := range l.listNames() {
		terms = append(terms, fmt.Sprintf("%v*%s[%s]", l.getWeight(name), cmp.Or(formatLoss(l.Losses[name]), "default"), name))
	}
	return strings.Join(terms, " + ")
}

// selectTarget returns nil if data has no target of that name.
func selectTarget(data *datasets.Set, name string) *datasets.Set {
	return (*datasets.Set)((*dataset.Set)(data).SelectTarget(name))
}

// resolveNamedLosses is resolveLoss for a model with named outputs. The result has a
// loss for each output that has a target.
func (m *Model) resolveNamedLosses(metadata *modelMetadata, data *datasets.Set, loss Loss) NamedLosses {
	stored, _ := metadata.loss.(NamedLosses)
	given, isNamed := dereference(loss).(NamedLosses)
	if loss == nil {
		given, isNamed = stored, true
	}
	resolved := NamedLosses{Losses: map[string]Loss{}, Weights: maps.Clone(given.Weights)}
	maps.Copy(resolved.Losses, given.Losses)
	for i, field := range m.outputSchema {
		if isNamed {
			loss = given.Losses[field.Name]
		}
		if target := selectTarget(data, field.Name); target != nil {
			resolved.Losses[field.Name] = m.namedHeads[i].resolveOutputLoss(stored.Losses[field.Name], target, loss)
		}
	}
	return resolved
}

// listNamedTasks returns a task for each output that has a target.
func (m *Model) listNamedTasks(data *datasets.Set, losses NamedLosses) (tasks []task) {
	for i, field := range m.outputSchema {
		if target := selectTarget(data, field.Name); target != nil {
			tasks = append(tasks, task{m.namedHeads[i], target, losses.Losses[field.Name], losses.getWeight(field.Name)})
		}
	}
	return tasks
}

// validateNames checks that the targets, the losses and the outputs of a named model agree.
func (m *Model) validateNames(data *datasets.Set, losses NamedLosses) error {
	for _, target := range (*dataset.Set)(data).TargetSchema() {
		if m.outputSchema.FindField(target.Name) < 0 {
			return fmt.Errorf("the data has the target %q, but the model's outputs are %v", target.Name, m.outputSchema)
		}
	}
	for _, name := range losses.listNames() {
		if m.outputSchema.FindField(name) < 0 {
			return fmt.Errorf("NamedLosses names the output %q, but the model's outputs are %v", name, m.outputSchema)
		}
	}
	totalWeight := 0.0
	for _, output := range m.outputSchema {
		weight := losses.getWeight(output.Name)
		if weight < 0 || !numeric.IsFinite(weight) {
			return fmt.Errorf("the loss weight of output %q must be at least 0 and finite, not %v", output.Name, weight)
		}
		if weight > 0 && selectTarget(data, output.Name) == nil {
			return fmt.Errorf("the data has no target for output %q; add one, or give that output the weight 0 in NamedLosses", output.Name)
		}
		totalWeight += weight
	}
	if totalWeight == 0 {
		return errors.New("expected at least 1 output with a loss weight above 0")
	}
	return nil
}

// selectNamedTask takes the output from before it is packed, so that a loss finds its activation.
func (b batchNodes) selectNamedTask(t task, data *datasets.Set) (output, target graph.Node) {
	if b.net.graph.Err() != nil {
		return b.outputNode, b.targetNode
	}
	schema := (*dataset.Set)(data).TargetSchema()
	output = b.net.namedOutputs[t.outputName]
	if len(output.Shape()) == 1 {
		output = output.Unsqueeze(1)
	}
	return output, unpackField(schema, schema.FindField(t.outputName), b.targetNode)
}

// storeNamedFields adds the inputs, the outputs and the losses of a named model to its header.
func (m *Model) storeNamedFields(header *modelfile.Header) {
	if m.inputSchema == nil {
		return
	}
	losses, _ := m.getMetadata().loss.(NamedLosses)
	header.Inputs, header.Loss = m.inputSchema, ""
	for _, field := range m.outputSchema {
		header.Outputs = append(header.Outputs, modelfile.Output{Field: field, Loss: formatLoss(losses.Losses[field.Name]), LossWeight: losses.getWeight(field.Name)})
	}
}

// loadLoss returns the stored loss. A named model takes those of the outputs that it has.
func (m *Model) loadLoss(header *modelfile.Header) (_ Loss, err error) {
	if m.inputSchema == nil {
		return parseStoredLoss(header.Loss)
	}
	losses := NamedLosses{Losses: map[string]Loss{}, Weights: map[string]float64{}}
	for _, output := range header.Outputs {
		if m.outputSchema.FindField(output.Name) < 0 {
			continue
		}
		losses.Weights[output.Name] = output.LossWeight
		losses.Losses[output.Name], err = parseStoredLoss(output.Loss)
		if err != nil {
			return nil, err
		}
	}
	return losses, nil
}
