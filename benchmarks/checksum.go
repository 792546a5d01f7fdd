package benchmarks

import (
	"math"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/numeric"
	"github.com/descent/descent/optim"
)

// Upper bounds on the relative rounding error of one operation, with a margin.
const (
	float32Precision = 1e-6
	float64Precision = 1e-13
)

// toleranceFactor is the ratio of a tolerance to the estimated rounding error.
const toleranceFactor = 20

func getPrecision(dtype tensor.Dtype) float64 {
	if dtype == tensor.Float32 {
		return float32Precision
	}
	return float64Precision
}

// A probe is the named result of running part of a study on fixed inputs. It
// identifies code, such as an [optim.ScheduleFunc], that has no description.
//
// Each checksum is a fixed pseudorandom projection of a vector. Unlike a hash,
// it can be compared between processors that round differently.
type probe struct {
	Name       string    `json:"name"`
	Checksums  []float64 `json:"checksums"`
	Tolerances []float64 `json:"tolerances"`
}

// addChecksum appends the checksum of values. perturbed is the same computation
// on slightly perturbed inputs, which measures how much it amplifies rounding
// errors. Elements that are not finite are skipped.
func (p *probe) addChecksum(values, perturbed optim.Vector, precision float64) {
	var checksum, squaredNorm, squaredError float64
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range values.Len() {
		x, weight := values.At(i), 2*rng.Float64()-1
		if difference := x - perturbed.At(i); numeric.IsFinite(x*x + difference*difference) {
			checksum += weight * x
			squaredNorm += x * x
			squaredError += difference * difference
		}
	}
	tolerance := toleranceFactor * (math.Sqrt(squaredError) + precision*math.Sqrt(squaredNorm))
	p.Checksums = append(p.Checksums, checksum)
	p.Tolerances = append(p.Tolerances, min(tolerance, math.MaxFloat64)) // JSON has no Inf.
}

func (p *probe) matchesProbe(other probe) bool {
	if len(p.Checksums) != len(other.Checksums) || len(p.Checksums) != len(other.Tolerances) {
		return false
	}
	for i, value := range p.Checksums {
		if math.Abs(value-other.Checksums[i]) > max(p.Tolerances[i], other.Tolerances[i]) {
			return false
		}
	}
	return true
}

// newRandomSlice returns n values that are uniform in [-1, 1) and depend only on seed.
func newRandomSlice(n int, seed uint64) []float64 {
	rng, values := rand.New(rand.NewPCG(seed, 2)), make([]float64, n)
	for i := range values {
		values[i] = 2*rng.Float64() - 1
	}
	return values
}

// perturbVector changes each element by a pseudorandom fraction of up to relativeSize.
func perturbVector(v optim.Vector, relativeSize float64) {
	for i, noise := range newRandomSlice(v.Len(), 0) {
		v.SetAt(i, v.At(i)*(1+relativeSize*noise))
	}
}

// viewAsVector returns a vector that shares the memory of t.
func viewAsVector(t *tensor.Dense) optim.Vector {
	if t.Dtype() == tensor.Float32 {
		return optim.VectorOf(dense.Data[float32](t))
	}
	return optim.VectorOf(dense.Data[float64](t))
}
