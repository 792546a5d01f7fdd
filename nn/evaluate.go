package nn

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/internal/shapes"
)

// Evaluate computes the model's metrics on a set, and any custom ones. A nil loss has the default of [Trainer.Loss].
func (m *Model) Evaluate(ctx context.Context, data *datasets.Set, loss Loss, custom ...Metric) (Metrics, error) {
	if err := m.access.beginRead(); err != nil {
		return Metrics{}, err
	}
	defer m.access.endRead()
	data, err := m.validateDataset(m.getMetadata(), data, loss)
	if err != nil {
		return Metrics{}, err
	}
	e, err := m.newEvaluator(data, m.resolveLoss(m.getMetadata(), data, loss), custom, m.predictor.threadCount, 0)
	if err != nil {
		return Metrics{}, err
	}
	return e.computeMetrics(ctx)
}

// maxEvaluationBytes bounds the activations of one evaluation batch, unless a single row exceeds it.
const maxEvaluationBytes = 32 << 20

// An evaluator computes a model's metrics on one set. It stays valid when the weights change.
type evaluator struct {
	model     *Model
	data      *datasets.Set
	tasks     []*taskEvaluator
	examples  []int
	batchSize int
	// fullBatches run in parallel, and lastBatch takes the remaining rows.
	fullBatches []*evaluationBatch
	lastBatch   *evaluationBatch
	// auxiliaryLosses has an element for each call of AddLoss in a forward pass.
	auxiliaryLosses map[auxiliaryKey]*runningMean
}

// An auxiliaryKey identifies a call of AddLoss by its index within the forward pass.
type auxiliaryKey struct {
	index int
	name  string
}

// An evaluationBatch is a batchPlan with the functions that consume its results.
type evaluationBatch struct {
	batchPlan
	nodes     []graph.Node
	consumers []func(firstRow int)
}

// watchNodes adds nodes to the plan, and passes their values to consume after each run.
func (b *evaluationBatch) watchNodes(consume func(values []*tensor.Dense, firstRow int), nodes ...graph.Node) {
	offset := len(b.nodes)
	b.nodes = append(b.nodes, nodes...)
	b.consumers = append(b.consumers, func(firstRow int) { consume(b.results[offset:][:len(nodes)], firstRow) })
}

// A runningMean combines the values of a weightedMean for several batches.
type runningMean struct{ sum, weightSum float64 }

// computeMean returns zero if every term is ignored.
func (r runningMean) computeMean() float64 { return r.sum / cmp.Or(r.weightSum, 1) }

// watchMean adds the value of mean to total after each run.
func (b *evaluationBatch) watchMean(total *runningMean, mean weightedMean) {
	factor, weightSum := 1.0, mean.weightSum
	if !mean.isWeighted() {
		factor = float64(b.getRowCount())
		weightSum = b.net.graph.Scalar(1)
	}
	b.watchNodes(func(values []*tensor.Dense, _ int) {
		total.sum += dense.Vector(values[0]).At(0) * factor
		total.weightSum += dense.Vector(values[1]).At(0) * factor
	}, mean.sum, weightSum)
}

// newEvaluator takes data that validateDataset has returned. If trainingBatchSize is not
// zero, a loss that is too large to compute on the whole set is averaged over batches
// of that size, as it is in training.
func (m *Model) newEvaluator(data *datasets.Set, loss Loss, custom []Metric, maxThreads, trainingBatchSize int) (e *evaluator, err error) {
	e = &evaluator{model: m, data: data, examples: shapes.Iota(data.Len()), batchSize: data.Len(), auxiliaryLosses: map[auxiliaryKey]*runningMean{}}
	if !m.couplesExamplesInInference() {
		specialized, err := m.specializeDataset(data)
		if err != nil {
			return nil, err
		}
		e.batchSize, err = specialized.predictor.chooseBatchSize(maxEvaluationBytes)
		if err != nil {
			return nil, err
		}
	}
	tasks := m.listTasks(data, loss)
	if err := validateMetrics(custom, tasks); err != nil {
		return nil, err
	}
	for _, t := range tasks {
		if err := e.addTask(t, custom, trainingBatchSize); err != nil {
			return nil, t.wrapError(err)
		}
	}
	return e, e.compileBatches(maxThreads)
}

func (e *evaluator) compileBatches(maxThreads int) (err error) {
	if remainder := e.data.Len() % e.batchSize; remainder > 0 {
		e.lastBatch, err = e.compileBatch(remainder, maxThreads)
		if err != nil {
			return err
		}
	}
	batchCount, threadCount := e.data.Len()/e.batchSize, parallel.ResolveThreadCount(maxThreads)
	for planCount := min(batchCount, 1); len(e.fullBatches) < planCount; {
		b, err := e.compileBatch(e.batchSize, maxThreads)
		if err != nil {
			return err
		}
		// The ops of a small plan are too short to parallelize, so each thread gets its own plan.
		const smallPlanBytes = 2 << 20
		if batchCount >= 4*threadCount && b.plan.Bytes() <= smallPlanBytes {
			planCount = threadCount
			b.plan.SetThreads(1)
		}
		e.fullBatches = append(e.fullBatches, b)
	}
	return nil
}

func (e *evaluator) compileBatch(rowCount, maxThreads int) (_ *evaluationBatch, err error) {
	b := new(evaluationBatch)
	b.batchGraph, err = e.model.newBatchGraph(e.data, rowCount, nil)
	if err != nil {
		return nil, err
	}
	for _, t := range e.tasks {
		t.watchBatch(b, e.data)
	}
	for i, part := range b.net.buildAuxiliaryLosses(b.sampleWeightNode) {
		key := auxiliaryKey{i, part.name}
		e.auxiliaryLosses[key] = cmp.Or(e.auxiliaryLosses[key], new(runningMean))
		b.watchMean(e.auxiliaryLosses[key], part.weightedMean)
	}
	b.plan, err = graph.Compile(b.nodes...)
	if err != nil {
		return nil, err
	}
	b.plan.SetThreads(maxThreads)
	return b, nil
}

func (e *evaluator) computeMetrics(ctx context.Context) (Metrics, error) {
	for _, t := range e.tasks {
		t.meanLoss, t.accumulator = runningMean{}, t.newAccumulator(e.model.getTargetScale().StdDev)
	}
	for _, mean := range e.auxiliaryLosses {
		*mean = runningMean{}
	}
	if err := e.runBatches(ctx); err != nil {
		return Metrics{}, err
	}
	var result Metrics
	for _, t := range e.tasks {
		metrics, err := t.summarize(e.model)
		if err != nil {
			return Metrics{}, t.wrapError(err)
		}
		result.addOutput(t.task, metrics)
		for _, metric := range t.customMetrics {
			addToEntry(&result.Custom, metric.Name, e.model.computeMetric(metric, t.outputs, t.targets))
		}
	}
	byIndex := func(a, b auxiliaryKey) int { return cmp.Or(a.index-b.index, cmp.Compare(a.name, b.name)) }
	for _, key := range slices.SortedFunc(maps.Keys(e.auxiliaryLosses), byIndex) {
		mean := e.auxiliaryLosses[key].computeMean()
		addToEntry(&result.AuxiliaryLosses, key.name, mean)
		result.Loss += e.model.unscaleLoss(e.tasks[0].loss, mean) // Training reports the whole objective in those units.
	}
	return result, nil
}

// runBatches passes the results for all examples to the consumers, in order.
func (e *evaluator) runBatches(ctx context.Context) error {
	for firstRow := 0; firstRow < len(e.examples); {
		remaining := e.examples[firstRow:]
		plans, rowCount := e.fullBatches[:min(len(e.fullBatches), len(remaining)/e.batchSize)], e.batchSize
		if len(plans) == 0 {
			plans, rowCount = []*evaluationBatch{e.lastBatch}, len(remaining)
		}
		parallel.Run(parallel.TaskFunc(func(i, _ int) { plans[i].runBatch(e.data, remaining[i*rowCount:][:rowCount]) }), len(plans))
		for _, b := range plans {
			if err := cmp.Or(ctx.Err(), b.err); err != nil {
				return err
			}
			for _, consume := range b.consumers {
				consume(firstRow)
			}
			firstRow += rowCount
		}
	}
	return nil
}
