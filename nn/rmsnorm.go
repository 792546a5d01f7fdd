package nn

import (
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
)

// RMSNorm returns a layer that divides by the root mean square along the last axis, and
// then applies a learned scale. As in PyTorch, it adds the machine epsilon of the element
// type to the mean square.
func RMSNorm() Layer {
	return newBuiltinLayer("rmsnorm", func(s *Scope, x graph.Node) graph.Node {
		if len(x.Shape()) < 2 {
			return s.Errorf("rmsnorm needs examples of at least one axis")
		}
		epsilon := 0x1p-52
		if x.Graph().Dtype() == tensor.Float32 {
			epsilon = 0x1p-23
		}
		weight := s.Param("weight", Constant(1), getLastAxisLength(x))
		return x.Mul(x.Square().Mean(-1).Shift(epsilon).Sqrt().Pow(-1).Unsqueeze(-1)).Mul(weight)
	})
}
