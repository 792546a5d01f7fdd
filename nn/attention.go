package nn

import (
	"fmt"
	"math"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/shapes"
)

// Attention is multi-head self-attention over a sequence of shape (positions,
// features), with the parameters of PyTorch's nn.MultiheadAttention. No position
// attends to padding; see [Scope.Mask].
type Attention struct {
	Heads int
	// Causal makes each position attend only to itself and to earlier positions.
	Causal bool
}

// Forward implements [Layer].
func (a Attention) Forward(s *Scope, x graph.Node) graph.Node {
	shape := x.Shape()
	if len(shape) != 3 {
		return s.Errorf("attention needs sequences, of shape (positions, features), not %v", shape[1:])
	}
	rowCount, length, width := shape[0], shape[1], shape[2]
	if a.Heads < 1 || width%a.Heads != 0 {
		return s.Errorf("%d features cannot be divided among %d heads", width, a.Heads)
	}
	fileAxes := []int{1, 0}
	inputWeight := s.declareParam(Param{Name: "in_proj_weight", shape: []int{width, 3 * width}, fileAxes: fileAxes, initializer: GlorotUniform()})
	projected := x.MatMul(inputWeight).Add(s.Param("in_proj_bias", Constant(0), 3*width))
	qkv := projected.Reshape(rowCount, length, 3, a.Heads, -1).Transpose(2, 0, 3, 1, 4)
	query, key, value := qkv.At(0), qkv.At(1), qkv.At(2)

	scores := query.MatMul(key.T()).Scale(1 / math.Sqrt(float64(width/a.Heads)))
	g := x.Graph()
	if a.Causal && g.Err() == nil {
		position := g.Const(dense.Wrap(dense.Convert[float64](shapes.Iota(length)), []int{length}))
		scores = graph.Where(position.LessEqual(position.Unsqueeze(1)), scores, g.Scalar(math.Inf(-1)))
	}
	mask, hasMask := s.Mask(x)
	if hasMask { // Softmax returns zeros for a query that this leaves without a key.
		scores = graph.Where(mask.Unsqueeze(1, 2), scores, g.Scalar(math.Inf(-1)))
	}
	attended := scores.Softmax(-1).MatMul(value).Transpose(0, 2, 1, 3).Reshape(shape...)

	outputWeight := s.declareParam(Param{
		Name: "out_proj.weight", shape: []int{width, width}, fileAxes: fileAxes, initializer: Uniform(1 / math.Sqrt(float64(width))),
	})
	return s.SetMask(attended.MatMul(outputWeight).Add(s.Param("out_proj.bias", Constant(0), width)), mask)
}

func (a Attention) formatSpec() string {
	if a.Causal {
		return fmt.Sprintf("attention(%d,causal)", a.Heads)
	}
	return fmt.Sprintf("attention(%d)", a.Heads)
}
