package nn

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/metrics"
	"github.com/descent/descent/internal/shapes"
)

// A taskEvaluator computes the loss and the metrics of one output.
type taskEvaluator struct {
	task
	meanLoss    runningMean
	accumulator metrics.Accumulator
	// coupledLoss is nil if the loss is computed batch by batch.
	coupledLoss *coupledLoss

	// outputs and targets hold the whole set, if there are custom metrics.
	customMetrics    []Metric
	outputs, targets *tensor.Dense

	outputBuffer, targetBuffer []float64
}

// A coupledLoss evaluates a loss that cannot be split, on the outputs for a whole set.
type coupledLoss struct {
	logits, targets *tensor.Dense
	plan            *graph.Plan
}

func (m *Model) newCoupledLoss(t task) (*coupledLoss, error) {
	logits, targets, err := m.newTensorPair(t.data.Len(), t.outputShape, t.data.TargetShape())
	if err != nil {
		return nil, err
	}
	g := graph.New(m.Dtype())
	output := g.Param("logits", logits)
	if !t.hasLayersAfterActivation {
		output = t.outputActivation.applyActivation(output)
	}
	plan, err := graph.Compile(buildScalarLoss(t.loss, output, g.Param("target", targets)))
	return &coupledLoss{logits: logits, targets: targets, plan: plan}, err
}

// maxCoupledLossBytes bounds the plan of a coupledLoss during training. A pairwise loss
// needs memory that is quadratic in the number of rows.
const maxCoupledLossBytes = 1 << 30

// addTask takes the arguments of newEvaluator, and may change e.batchSize.
func (e *evaluator) addTask(added task, custom []Metric, trainingBatchSize int) (err error) {
	t, rowCount := &taskEvaluator{task: added}, e.data.Len()
	e.tasks = append(e.tasks, t)
	if !isPerExample(t.loss) {
		t.coupledLoss, err = e.model.newCoupledLoss(added)
		switch isTooLarge := err != nil || t.coupledLoss.plan.Bytes() > maxCoupledLossBytes; {
		case isTooLarge && trainingBatchSize > 0 && trainingBatchSize < rowCount:
			t.coupledLoss, e.batchSize = nil, trainingBatchSize
		case err != nil:
			return t.wrapCoupledLossError(err)
		}
	}
	t.customMetrics = slices.DeleteFunc(slices.Clone(custom), func(m Metric) bool { return m.Output != t.outputName })
	if len(t.customMetrics) == 0 {
		return nil
	}
	t.outputs, t.targets, err = e.model.newTensorPair(rowCount, t.outputShape, t.data.TargetShape())
	return err
}

func (t *taskEvaluator) wrapCoupledLossError(err error) error {
	return fmt.Errorf("computing the loss on all %d examples at once, because it is not marked PerExample: %w", t.data.Len(), err)
}

// watchBatch makes each run of b, a batch of data, update t.
func (t *taskEvaluator) watchBatch(b *evaluationBatch, data *datasets.Set) {
	output, target := b.selectTask(t.task, data)
	collectRows := func(node graph.Node, destination *tensor.Dense) {
		b.watchNodes(func(values []*tensor.Dense, firstRow int) { copyRows(destination, values[0], firstRow) }, node)
	}
	if c := t.coupledLoss; c != nil {
		logits := output
		if !t.hasLayersAfterActivation {
			_, logits = splitActivation(output)
		}
		collectRows(logits, c.logits)
		collectRows(target, c.targets)
	}
	if t.coupledLoss == nil || b.sampleWeightNode != (graph.Node{}) { // Both together are an error, which this reports.
		b.watchMean(&t.meanLoss, b.buildTaskLoss(t.task, data).weightedMean)
	}
	if t.outputs != nil {
		collectRows(output, t.outputs)
		collectRows(target, t.targets)
	}
	// An accumulator skips the targets that are NaN.
	_, isCounted := maskIgnoredLabels(target, getIgnoreIndex(t.loss))
	for _, mask := range []graph.Node{isCounted, b.findLossMask(t.task, output, target)} {
		if mask != (graph.Node{}) {
			target = graph.Where(alignMask(mask, target), target, b.net.graph.Scalar(math.NaN()))
		}
	}
	if t.hasClassAxis() || t.hasSoftLabels() {
		output, target, _ = moveClassAxisLast(t.loss, output, target)
	}
	b.watchNodes(func(values []*tensor.Dense, _ int) {
		t.outputBuffer, t.targetBuffer = convertToFloat64s(t.outputBuffer, values[0]), convertToFloat64s(t.targetBuffer, values[1])
		t.accumulator.AddBatch(t.outputBuffer, t.targetBuffer)
	}, output, target)
}

// summarize returns the built-in metrics, after every batch has run.
func (t *taskEvaluator) summarize(m *Model) (Metrics, error) {
	s := t.accumulator.Summarize()
	result := Metrics{Loss: m.unscaleLoss(t.loss, t.meanLoss.computeMean()), Accuracy: s.Accuracy, Confusion: s.Confusion, RMSE: s.RMSE, MAE: s.MAE, R2: s.R2}
	if t.coupledLoss != nil {
		results, err := t.coupledLoss.plan.Run()
		if err != nil {
			return Metrics{}, t.wrapCoupledLossError(err)
		}
		result.Loss = dense.Vector(results[0]).At(0)
	}
	return result, nil
}

// copyRows copies the rows of src into dst, starting at firstRow.
func copyRows(dst, src *tensor.Dense, firstRow int) {
	offset := firstRow * shapes.Size(src.Shape()[1:])
	dense.Vector(dst).Slice(offset, offset+src.Size()).Copy(dense.Vector(src))
}

// convertToFloat64s returns a copy of the elements of t, reusing the memory of buffer.
func convertToFloat64s(buffer []float64, t *tensor.Dense) []float64 {
	values := dense.Vector(t)
	buffer = append(slices.Grow(buffer[:0], values.Len()), values.Float64s()...)
	for _, x := range values.Float32s() {
		buffer = append(buffer, float64(x))
	}
	return buffer
}
