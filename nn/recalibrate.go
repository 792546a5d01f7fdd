package nn

import (
	"cmp"
	"context"
	"slices"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/optim"
)

// needsRecalibration reports whether running averages of batch statistics cannot
// describe the weights after a method's step. That is the case if the method evaluates the
// loss at other points, or takes too few steps for the averages to converge.
func needsRecalibration(method optim.Method, isFullBatch bool) bool {
	description := method.Describe()
	return description.EvaluatesOtherPoints || description.UsesLineSearch || description.BatchSize > 0 || isFullBatch
}

// A recalibrator replaces the running statistics of a model's batchnorm layers
// by the statistics of a whole set under the current weights.
type recalibrator struct {
	model       *Model
	data        *datasets.Set
	threadCount int
	plans       map[int]*batchPlan // by row count; the results are the means, variances and sample count of each layer
}

// channelMoments combines the means and variances of several batches.
type channelMoments struct {
	count                    float64
	means, squaredDeviations []float64
}

func (c *channelMoments) addBatch(means, variances optim.Vector, count float64) {
	total := c.count + count
	for i := range c.means {
		delta := means.At(i) - c.means[i]
		c.means[i] += delta * count / total
		c.squaredDeviations[i] += variances.At(i)*count + delta*delta*c.count*count/total
	}
	c.count = total
}

// recomputeStatistics makes one forward pass over examples, in batches of batchSize and
// without dropout. It changes nothing if it returns an error.
func (r *recalibrator) recomputeStatistics(ctx context.Context, examples []int, batchSize int) error {
	moments := map[[2]*Param]*channelMoments{}
	for batch := range slices.Chunk(examples, batchSize) {
		b, err := r.getPlan(len(batch))
		if err != nil {
			return err
		}
		if b.plan == nil {
			continue
		}
		b.runBatch(r.data, batch)
		if err := cmp.Or(ctx.Err(), b.err); err != nil {
			return err
		}
		for i, layer := range b.net.batchNorms {
			buffers, channelCount := [2]*Param{layer.runningMean, layer.runningVariance}, layer.mean.Size()
			means, variances, sampleCount := dense.Vector(b.results[3*i]), dense.Vector(b.results[3*i+1]), dense.Vector(b.results[3*i+2]).At(0)
			if sampleCount < 2 { // The rest of the batch is padding.
				continue
			}
			if moments[buffers] == nil {
				moments[buffers] = &channelMoments{0, make([]float64, channelCount), make([]float64, channelCount)}
			}
			if !means.IsFinite() || !variances.IsFinite() {
				return errStatisticsNotFinite
			}
			moments[buffers].addBatch(means, variances, sampleCount)
		}
	}
	for buffers, c := range moments {
		for i, mean := range c.means {
			dense.Vector(buffers[0].Value).SetAt(i, mean)
			dense.Vector(buffers[1].Value).SetAt(i, c.squaredDeviations[i]/(c.count-1))
		}
	}
	return nil
}

// getPlan returns a batchPlan without a plan if no layer has statistics at this row count.
func (r *recalibrator) getPlan(rowCount int) (*batchPlan, error) {
	if b := r.plans[rowCount]; b != nil {
		return b, nil
	}
	bound, err := r.model.bindBatchGraph(r.data, rowCount, r.model.newRandomKey())
	if err != nil {
		return nil, err
	}
	bound.net.skipsDropout = true
	bound.net.Forward(bound.inputNode)
	var statistics []graph.Node
	for _, layer := range bound.net.batchNorms {
		statistics = append(statistics, layer.mean, layer.variance, layer.sampleCount)
	}
	b := &batchPlan{batchGraph: bound}
	if statistics != nil {
		b.plan, err = graph.Compile(statistics...)
		if err != nil {
			return nil, err
		}
		b.plan.SetThreads(r.threadCount)
	}
	r.plans[rowCount] = b
	return b, nil
}
