package nn

import (
	"fmt"
	"math"
	"slices"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/internal/spec"
)

// RNN is a recurrent layer with a tanh activation, over a sequence of shape (length, features).
// It has the parameters of PyTorch's nn.RNN with one layer, and its state starts at zero.
//
// At a position that the padding mask excludes, the state is unchanged and the output is zero.
type RNN struct {
	// Hidden is the size of the hidden state.
	Hidden int
	// Bidirectional adds a second set of parameters, which reads the sequence from its
	// end. The states of the two directions are concatenated.
	Bidirectional bool
	// ReturnSequences returns the hidden state at every position, instead of the final one.
	ReturnSequences bool
}

// GRU is like [RNN], with the gated recurrent unit of PyTorch's nn.GRU.
type GRU RNN

// LSTM is like [RNN], with the long short-term memory cell of PyTorch's nn.LSTM.
// It returns the hidden state, not the cell state.
type LSTM RNN

// Forward implements [Layer].
func (r RNN) Forward(s *Scope, x graph.Node) graph.Node { return r.applyCell(s, rnnCell, x) }

// Forward implements [Layer].
func (g GRU) Forward(s *Scope, x graph.Node) graph.Node { return RNN(g).applyCell(s, gruCell, x) }

// Forward implements [Layer].
func (l LSTM) Forward(s *Scope, x graph.Node) graph.Node { return RNN(l).applyCell(s, lstmCell, x) }

// A recurrentCell is the step of a recurrent layer.
type recurrentCell struct {
	name                  string
	gateCount, stateCount int
	// step returns the next states from the input x. The first state is the hidden state.
	step func(gates []gateParams, x graph.Node, states []graph.Node) []graph.Node
}

// gateParams holds one gate's columns of the parameters. With a matmul for each
// gate, the operands of the element-wise ops that follow are contiguous.
type gateParams struct{ inputWeight, hiddenWeight, inputBias, hiddenBias graph.Node }

// project returns the input of the gate's activation function.
func (p gateParams) project(x, hidden graph.Node) graph.Node {
	return x.MatMul(p.inputWeight).Add(hidden.MatMul(p.hiddenWeight)).Add(p.inputBias.Add(p.hiddenBias))
}

var (
	rnnCell  = recurrentCell{name: "rnn", gateCount: 1, stateCount: 1, step: stepRNN}
	gruCell  = recurrentCell{name: "gru", gateCount: 3, stateCount: 1, step: stepGRU}
	lstmCell = recurrentCell{name: "lstm", gateCount: 4, stateCount: 2, step: stepLSTM}
)

func stepRNN(gates []gateParams, x graph.Node, states []graph.Node) []graph.Node {
	return []graph.Node{gates[0].project(x, states[0]).Tanh()}
}

func stepGRU(gates []gateParams, x graph.Node, states []graph.Node) []graph.Node {
	hidden, p := states[0], gates[2]
	reset, update := gates[0].project(x, hidden).Sigmoid(), gates[1].project(x, hidden).Sigmoid()
	candidate := x.MatMul(p.inputWeight).Add(p.inputBias).Add(reset.Mul(hidden.MatMul(p.hiddenWeight).Add(p.hiddenBias))).Tanh()
	return []graph.Node{candidate.Add(update.Mul(hidden.Sub(candidate)))}
}

func stepLSTM(gates []gateParams, x graph.Node, states []graph.Node) []graph.Node {
	project := func(gate int) graph.Node { return gates[gate].project(x, states[0]) }
	input, forget, candidate, output := project(0).Sigmoid(), project(1).Sigmoid(), project(2).Tanh(), project(3).Sigmoid()
	cell := forget.Mul(states[1]).Add(input.Mul(candidate))
	return []graph.Node{output.Mul(cell.Tanh()), cell}
}

func (r RNN) applyCell(s *Scope, cell recurrentCell, x graph.Node) graph.Node {
	if shape := x.Shape(); len(shape) != 3 {
		return s.Errorf("%s needs sequences, of shape (length, features), not %v", cell.name, shape[min(1, len(shape)):])
	}
	if r.Hidden < 1 || r.Hidden > shapes.MaxSize/cell.gateCount {
		return s.Errorf("%s needs a hidden size from 1 to %d, not %d", cell.name, shapes.MaxSize/cell.gateCount, r.Hidden)
	}
	inputs := []graph.Node{x.Transpose(1, 0, 2)}
	mask, hasMask := s.Mask(x)
	if hasMask {
		inputs = append(inputs, mask.T().Unsqueeze(2))
	}
	output := r.scanDirection(s, cell, inputs, false)
	if r.Bidirectional {
		output = graph.Concat(-1, output, r.scanDirection(s, cell, inputs, true))
	}
	if !r.ReturnSequences {
		return output
	}
	return s.fillPadding(s.SetMask(output.Transpose(1, 0, 2), mask), 0)
}

// scanDirection returns the final hidden state, or those of all positions. inputs holds the
// sequence and any mask. Their first axis runs over the positions, as does that of a returned sequence.
func (r RNN) scanDirection(s *Scope, cell recurrentCell, inputs []graph.Node, isReverse bool) graph.Node {
	scan, suffix := graph.Scan, "_l0"
	if isReverse {
		scan, suffix = graph.ScanReverse, "_l0_reverse"
	}
	shape := inputs[0].Shape()
	if shape == nil { // The graph has an error.
		return inputs[0]
	}
	gates, zeros := r.declareGates(s, cell.gateCount, shape[2], suffix), inputs[0].Graph().Scalar(0).BroadcastTo(shape[1], r.Hidden)
	final, hidden := scan(slices.Repeat([]graph.Node{zeros}, cell.stateCount), inputs, func(states, inputs []graph.Node) (next, outputs []graph.Node) {
		next = cell.step(gates, inputs[0], states)
		for _, mask := range inputs[1:] {
			for i := range next {
				next[i] = graph.Where(mask, next[i], states[i])
			}
		}
		if r.ReturnSequences {
			outputs = next[:1]
		}
		return next, outputs
	})
	if r.ReturnSequences {
		return hidden[0]
	}
	return final[0]
}

// declareGates declares the parameters of one direction, whose names end in suffix.
func (r RNN) declareGates(s *Scope, gateCount, featureCount int, suffix string) []gateParams {
	pytorchDefault, width := Uniform(1/math.Sqrt(float64(r.Hidden))), gateCount*r.Hidden
	declareWeight := func(name string, rowCount int) graph.Node {
		return s.declareParam(Param{Name: name + suffix, shape: []int{rowCount, width}, fileAxes: []int{1, 0}, initializer: pytorchDefault})
	}
	declareBias := func(name string) graph.Node {
		return s.declareParam(Param{Name: name + suffix, shape: []int{width}, initializer: pytorchDefault, isBias: true})
	}
	all := gateParams{declareWeight("weight_ih", featureCount), declareWeight("weight_hh", r.Hidden), declareBias("bias_ih"), declareBias("bias_hh")}
	gates := make([]gateParams, gateCount)
	for i := range gates {
		slice := func(p graph.Node) graph.Node { return p.Slice(-1, i*r.Hidden, (i+1)*r.Hidden) }
		gates[i] = gateParams{slice(all.inputWeight), slice(all.hiddenWeight), slice(all.inputBias), slice(all.hiddenBias)}
	}
	return gates
}

func (r RNN) formatSpec(cell recurrentCell) string {
	text := fmt.Sprintf("%s(%d", cell.name, r.Hidden)
	if r.Bidirectional {
		text += ",bidirectional"
	}
	if r.ReturnSequences {
		text += ",return_sequences"
	}
	return text + ")"
}

// newRecurrentFactory returns the factory of the layer type L, which applies cell.
func newRecurrentFactory[L interface {
	RNN | GRU | LSTM
	Layer
}](cell recurrentCell) spec.Factory[Layer] {
	return spec.Factory[Layer]{Usage: cell.name + "(hidden,bidirectional=false,return_sequences=false)", Build: func(a *spec.Arguments) Layer {
		return L{a.Int("hidden", 1), a.Bool("bidirectional"), a.Bool("return_sequences")}
	}}
}
