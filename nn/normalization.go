package nn

import (
	"slices"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/shapes"
)

// These are PyTorch's defaults.
const (
	normEpsilon  = 1e-5
	normMomentum = 0.1
)

func buildInverseStdDev(variance graph.Node) graph.Node {
	return variance.Shift(normEpsilon).Sqrt().Pow(-1)
}

// LayerNorm returns a layer that standardizes along the last axis, and then
// applies a learned scale and shift.
func LayerNorm() Layer {
	return newBuiltinLayer("layernorm", func(s *Scope, x graph.Node) graph.Node {
		if len(x.Shape()) < 2 {
			return s.Errorf("layernorm needs examples of at least one axis")
		}
		width := getLastAxisLength(x)
		weight, bias := s.Param("weight", Constant(1), width), s.Param("bias", Constant(0), width)
		centered := x.Sub(x.Mean(-1).Unsqueeze(-1))
		return centered.Mul(buildInverseStdDev(centered.Square().Mean(-1)).Unsqueeze(-1)).Mul(weight).Add(bias)
	})
}

// BatchNorm returns a layer that standardizes each channel of an image, or each
// feature of a vector or a sequence, and then applies a learned scale and shift.
//
// Training uses the batch's statistics and keeps running averages of them.
// Inference uses the running statistics, as does a training batch with only one
// value per channel. The statistics of a sequence exclude padding.
func BatchNorm() Layer { return newBuiltinLayer("batchnorm", applyBatchNorm) }

// batchNormStatistics describes one application of batchnorm in training.
type batchNormStatistics struct {
	runningMean, runningVariance *Param
	nextMean, nextVariance       graph.Node
	// mean and variance are over sampleCount values per channel. The variance is biased.
	mean, variance, sampleCount graph.Node
}

func applyBatchNorm(s *Scope, x graph.Node) graph.Node {
	m, shape, channelAxis := s.net.model, x.Shape(), 1
	if len(shape) < 2 {
		return s.Errorf("batchnorm needs examples of at least one axis")
	}
	if len(shape) == 3 && !m.batchNormByPosition {
		channelAxis = 2
	}
	if len(shape) == 3 && s.net.isTracing {
		m.hasSequenceBatchNorm = true
	}
	channelCount := shape[channelAxis]
	broadcastChannels := func(v graph.Node) graph.Node {
		return v.Reshape(shapes.Prepend(channelCount, slices.Repeat([]int{1}, len(shape)-1-channelAxis))...)
	}
	weight, bias := s.Param("weight", Constant(1), channelCount), s.Param("bias", Constant(0), channelCount)
	mean, variance := s.Buffer("running_mean", Constant(0), channelCount), s.Buffer("running_var", Constant(1), channelCount)
	if sampleCount := float64(x.Size() / channelCount); s.Training() && sampleCount > 1 {
		g, reducedAxes := x.Graph(), slices.Delete(shapes.Iota(len(shape)), channelAxis, channelAxis+1)
		// The unbiased variance enters the running average with the weight varianceMomentum.
		count, varianceMomentum := g.Scalar(sampleCount), g.Scalar(normMomentum*sampleCount/(sampleCount-1))
		average := func(v graph.Node) graph.Node { return v.Mean(reducedAxes...) }
		mask, hasMask := s.Mask(x)
		hasMask = hasMask && channelAxis == 2
		if hasMask {
			count = mask.Sum()
			divisor := count.Maximum(g.Scalar(2))
			varianceMomentum = divisor.Div(divisor.Shift(-1)).Scale(normMomentum)
			average = func(v graph.Node) graph.Node { return s.fillPadding(v, 0).Sum(reducedAxes...).Div(divisor) }
		}
		// selectStatistic falls back to a running statistic if the batch has under 2 valid positions.
		selectStatistic := func(fromBatch, running graph.Node) graph.Node {
			if !hasMask {
				return fromBatch
			}
			return graph.Where(count.Greater(g.Scalar(1)), fromBatch, running)
		}
		batchMean := average(x)
		batchVariance := average(x.Sub(broadcastChannels(batchMean)).Square())
		// A layer that is applied several times continues from its last update.
		runningMean, runningVariance := s.lookupParam("running_mean"), s.lookupParam("running_var")
		for _, earlier := range s.net.batchNorms {
			if earlier.runningMean == runningMean {
				mean, variance = earlier.nextMean, earlier.nextVariance
			}
		}
		updateAverage := func(buffer *Param, previous, increment graph.Node) graph.Node {
			rule := bufferRule{buffer, func(current graph.Node) graph.Node {
				return selectStatistic(current.Scale(1-normMomentum).Add(increment), current)
			}}
			next := rule.buildNext(previous)
			s.addUpdate(rule, next)
			return next
		}
		nextMean := updateAverage(runningMean, mean, batchMean.Scale(normMomentum))
		nextVariance := updateAverage(runningVariance, variance, batchVariance.Mul(varianceMomentum))
		s.net.batchNorms = append(s.net.batchNorms, batchNormStatistics{
			runningMean, runningVariance, nextMean, nextVariance, batchMean, batchVariance, count,
		})
		mean, variance = selectStatistic(batchMean, mean), selectStatistic(batchVariance, variance)
	}
	return x.Sub(broadcastChannels(mean)).Mul(broadcastChannels(weight.Mul(buildInverseStdDev(variance)))).Add(broadcastChannels(bias))
}
