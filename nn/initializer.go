package nn

import (
	"hash/fnv"
	"math"
	"math/rand/v2"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
)

// An Initializer returns the function that samples each element of a new
// parameter. A weight's last two axes are its inputs and its outputs.
type Initializer func(shape []int, rng *rand.Rand) (sample func() float64)

// withDefault returns fallback if i is nil.
func (i Initializer) withDefault(fallback Initializer) Initializer {
	if i == nil {
		return fallback
	}
	return i
}

// initializeTensors seeds a separate generator for each tensor, so that its values
// depend only on its name and the model's seed.
func (m *Model) initializeTensors() {
	for _, p := range m.tensors {
		nameHash := fnv.New64a()
		nameHash.Write([]byte(p.Name))
		sample := p.initializer(p.shape, rand.New(rand.NewPCG(m.config.Seed, nameHash.Sum64())))
		values := dense.Vector(p.Value)
		for i := range values.Len() {
			values.SetAt(i, sample())
		}
	}
}

// Constant sets every element to value.
func Constant(value float64) Initializer {
	return func([]int, *rand.Rand) func() float64 { return func() float64 { return value } }
}

// Uniform samples uniformly between −bound and bound.
func Uniform(bound float64) Initializer {
	return func(_ []int, rng *rand.Rand) func() float64 {
		return func() float64 { return bound * (2*rng.Float64() - 1) }
	}
}

// Normal samples from a normal distribution with mean 0 and standard deviation stdDev.
func Normal(stdDev float64) Initializer {
	return func(_ []int, rng *rand.Rand) func() float64 {
		return func() float64 { return stdDev * rng.NormFloat64() }
	}
}

// TruncatedNormal is like Normal, but resamples values beyond two standard deviations.
func TruncatedNormal(stdDev float64) Initializer {
	return func(_ []int, rng *rand.Rand) func() float64 {
		return func() float64 {
			for {
				if x := rng.NormFloat64(); math.Abs(x) <= 2 {
					return stdDev * x
				}
			}
		}
	}
}

// GlorotUniform samples uniformly with variance 2/(fan-in + fan-out), which suits tanh.
func GlorotUniform() Initializer {
	return func(shape []int, rng *rand.Rand) func() float64 {
		fanIn, fanOut := computeFans(shape)
		return Uniform(math.Sqrt(6/(fanIn+fanOut)))(shape, rng)
	}
}

// HeNormal samples from a normal distribution with variance 2/fan-in, which suits ReLU.
func HeNormal() Initializer {
	return func(shape []int, rng *rand.Rand) func() float64 {
		fanIn, _ := computeFans(shape)
		return Normal(math.Sqrt(2/fanIn))(shape, rng)
	}
}

// computeFans returns the number of weights per output and per input.
func computeFans(shape []int) (fanIn, fanOut float64) {
	size := float64(shapes.Size(shape))
	if len(shape) < 2 {
		return size, size
	}
	return size / float64(shape[len(shape)-1]), size / float64(shape[len(shape)-2])
}
