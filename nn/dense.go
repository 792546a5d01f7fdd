package nn

import (
	"fmt"
	"math"

	"github.com/descent/descent/graph"
)

// Dense returns a fully connected layer, xW + b, of the given width.
//
// It acts on the last axis, except that it first flattens images, which are
// examples of three axes. Its "weight" has shape (inputs, width), the transpose
// of the one in model files.
func Dense(width int) Layer { return newDense(width, true) }

// DenseWithoutBias is like [Dense], but computes only xW.
func DenseWithoutBias(width int) Layer { return newDense(width, false) }

func newDense(width int, hasBias bool) Layer {
	layerSpec := fmt.Sprintf("dense(%d)", width)
	if !hasBias {
		layerSpec = fmt.Sprintf("dense(%d,bias=false)", width)
	}
	return newBuiltinLayer(layerSpec, func(s *Scope, x graph.Node) graph.Node {
		if width < 1 {
			return s.Errorf("dense needs a width of at least 1, not %d", width)
		}
		if len(x.Shape()) == 4 || len(x.Shape()) == 1 {
			x = flattenExamples(x)
		}
		weightShape, fileAxes := []int{getLastAxisLength(x), width}, []int{1, 0}
		if !hasBias {
			return x.MatMul(s.declareLinearWeight(weightShape, fileAxes))
		}
		weight, bias := s.declareAffineParams(weightShape, fileAxes)
		return x.MatMul(weight).Add(bias)
	})
}

// declareAffineParams returns the parameters of an affine map. The last axis of
// weightShape is the output axis, and fileAxes is that of [Param].
func (s *Scope) declareAffineParams(weightShape, fileAxes []int) (weight, bias graph.Node) {
	weight = s.declareLinearWeight(weightShape, fileAxes)
	initializer := s.net.model.config.BiasInit.withDefault(newFanInUniform(weightShape))
	return weight, s.Param("bias", initializer, weightShape[len(weightShape)-1])
}

// declareLinearWeight is declareAffineParams for a map without a bias.
func (s *Scope) declareLinearWeight(weightShape, fileAxes []int) graph.Node {
	initializer := s.net.model.config.WeightInit.withDefault(newFanInUniform(weightShape))
	return s.declareParam(Param{Name: "weight", shape: weightShape, fileAxes: fileAxes, initializer: initializer})
}

// newFanInUniform returns PyTorch's default initializer for the parameters of an affine map.
func newFanInUniform(weightShape []int) Initializer {
	fanIn, _ := computeFans(weightShape)
	return Uniform(1 / math.Sqrt(fanIn))
}

// Flatten returns a layer that reshapes each example to a vector, in which padding is zero.
func Flatten() Layer {
	return newBuiltinLayer("flatten", func(s *Scope, x graph.Node) graph.Node {
		return s.traceProbabilities(x, s.SetMask(flattenExamples(s.fillPadding(x, 0)), graph.Node{}), false)
	})
}

func flattenExamples(x graph.Node) graph.Node { return x.Reshape(x.Shape()[0], -1) }
