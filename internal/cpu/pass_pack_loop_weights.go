package cpu

import (
	"slices"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/op"
)

// packPanels stores a matrix in the layout that packedMatMul reads.
type packPanels struct{}

func (packPanels) String() string { return "pack-panels" }

// packedMatMul computes a₀·b₀ + a₁·b₁ + … from the inputs a₀, b₀, a₁, b₁, …, where each b is
// an output of packPanels. An odd last input is broadcast and added to the result.
type packedMatMul struct{}

func (packedMatMul) String() string { return "packed-matmul" }

// packLoopWeights packs each matrix that the body of a loop multiplies by once, before the
// loop. It also folds the additions that follow those matmuls into their accumulators.
func packLoopWeights(g *ir.Graph) {
	g.Rewrite(func(n *ir.Node) []*ir.Value {
		loop, ok := n.Op.(ir.Loop)
		if !ok {
			return nil
		}
		body, operands, packed := loop.Body, slices.Clone(n.Inputs), map[*ir.Value]*ir.Value{}
		body.RewriteValues(func(v *ir.Value) *ir.Value {
			if !ir.Is[op.MatMul](v) || len(v.Shape) != 2 {
				return nil
			}
			weight := v.Operand(1)
			index := slices.Index(body.Inputs, weight)
			if index < loop.CarryCount+loop.InputCount {
				return nil
			}
			if packed[weight] == nil {
				packed[weight] = body.AddInput(weight.Shape...)
				operands = append(operands, g.AddNode(packPanels{}, operands[index:index+1], weight.Shape)[0])
			}
			return body.AddNode(packedMatMul{}, []*ir.Value{v.Operand(0), packed[weight]}, v.Shape)[0]
		})
		foldMatMulAdditions(body)
		return g.AddLoop(loop, operands)
	})
}

// foldMatMulAdditions merges each addition with the packedMatMul nodes that only it reads.
func foldMatMulAdditions(g *ir.Graph) {
	users, hasOneUser := g.FindUsers(), map[*ir.Value]bool{}
	g.RewriteValues(func(v *ir.Value) *ir.Value {
		hasOneUser[v] = len(users[v.ID]) == 1
		if v.Op() != op.Add {
			return nil
		}
		var factors, addends []*ir.Value
		for _, x := range v.Node.Inputs {
			terms := []*ir.Value{x}
			if ir.Is[packedMatMul](x) && hasOneUser[x] && slices.Equal(x.Shape, v.Shape) {
				terms = x.Node.Inputs
			}
			factorCount := len(terms) &^ 1
			factors, addends = append(factors, terms[:factorCount]...), append(addends, terms[factorCount:]...)
		}
		if len(addends) > 1 {
			return nil
		}
		sum := g.AddNode(packedMatMul{}, append(factors, addends...), v.Shape)[0]
		hasOneUser[sum] = hasOneUser[v]
		return sum
	})
}
