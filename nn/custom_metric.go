package nn

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/optim"
)

// A Metric is a user's measure of one output. It is computed on a whole set at once, so it
// need not be a mean over examples, as AUC and F1 are not.
type Metric struct {
	// Name is the key of the result in [Metrics.Custom].
	Name string
	// Output is the name of the output to measure, if the model has named outputs.
	Output string
	// Compute takes float64 copies of the outputs, as [Model.Predict] returns them, and of the
	// targets, including ignored labels and padded positions. The first axis of each indexes the examples of the set.
	Compute func(outputs, targets *tensor.Dense) float64
}

// validateMetrics checks that each metric has a unique name, and measures one of tasks.
func validateMetrics(metrics []Metric, tasks []task) error {
	for i, metric := range metrics {
		switch {
		case metric.Name == "" || metric.Compute == nil:
			return errors.New("a metric needs a Name and a Compute function")
		case slices.ContainsFunc(metrics[:i], func(m Metric) bool { return m.Name == metric.Name }):
			return fmt.Errorf("two metrics are named %q", metric.Name)
		case !slices.ContainsFunc(tasks, func(t task) bool { return t.outputName == metric.Output }):
			return fmt.Errorf("metric %q has Output %q, which is not the name of an output that has a target", metric.Name, metric.Output)
		}
	}
	return nil
}

// computeMetric takes the outputs and the targets of a whole set, in the units of the scaled targets.
func (m *Model) computeMetric(metric Metric, outputs, targets *tensor.Dense) float64 {
	scale := m.getTargetScale()
	unscale := func(t *tensor.Dense) *tensor.Dense {
		values := convertToFloat64s(nil, t)
		optim.VectorOf(values).Affine(scale.StdDev, optim.VectorOf(values), scale.Mean)
		return dense.Wrap(values, t.Shape())
	}
	return metric.Compute(unscale(outputs), unscale(targets))
}
