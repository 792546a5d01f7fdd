package dense

import (
	"gorgonia.org/tensor"

	"github.com/descent/descent/optim"
)

// Vector returns a vector that shares the memory of a row-major tensor of float32 or float64.
func Vector(t *tensor.Dense) optim.Vector {
	if t.Dtype() == tensor.Float32 {
		return optim.VectorOf(t.Float32s())
	}
	return optim.VectorOf(t.Float64s())
}
