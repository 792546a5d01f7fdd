package main

import (
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func TestGraphSnippet(t *testing.T) {
	x, y := newTensor([]float64{1, 2, 3, 4}, 2, 2), newTensor([]float64{1, 0}, 2)
	start := newTensor([]float64{1, 1}, 2)

	g := graph.New(tensor.Float64)
	w := g.Param("w", start)
	loss := g.Const(y).Sub(g.Const(x).MatMul(w)).Square().Sum()
	grad, hessian := graph.Grad(loss, w), graph.Hessian(loss, w)

	plan, err := graph.Compile(loss, grad, hessian) // returns the first mistake in the graph
	check(t, err)
	values, err := plan.Run() // allocates nothing
	check(t, err)

	// With r = Xw − y = (2, 7), the gradient is 2Xᵀr and the Hessian 2XᵀX.
	checkClose(t, "loss", values[0].Float64s(), []float64{53}, 0)
	checkClose(t, "gradient", values[1].Float64s(), []float64{46, 64}, 0)
	checkClose(t, "Hessian", values[2].Float64s(), []float64{20, 28, 28, 40}, 0)

	var dot strings.Builder
	check(t, graph.WriteDot(&dot, loss))
	profile, err := plan.Profile(1)
	check(t, err)
	if !strings.Contains(dot.String(), "digraph") || profile == "" || plan.String() == "" {
		t.Errorf("got DOT text %q, profile %q and listing %q", dot.String(), profile, plan.String())
	}
}

func TestDerivativeTable(t *testing.T) {
	g := graph.New(tensor.Float64)
	w, v := g.Param("w", newTensor([]float64{1, 2}, 2)), g.Input("v", 2)
	loss := w.Pow(3).Sum().Mul(g.Scalar(2))
	plan, err := graph.Compile(graph.Grads(loss, w)[0], graph.HVP(loss, w, v),
		graph.HVPs(loss, []graph.Node{w}, []graph.Node{v})[0], graph.Jacobian(w.Square(), w))
	check(t, err)
	check(t, plan.Set(v, newTensor([]float64{1, -1}, 2)))
	values, err := plan.Run()
	check(t, err)
	checkClose(t, "Grads", values[0].Float64s(), []float64{6, 24}, 1e-12)
	checkClose(t, "HVP", values[1].Float64s(), []float64{12, -24}, 1e-12)
	checkClose(t, "HVPs", values[2].Float64s(), []float64{12, -24}, 1e-12)
	checkClose(t, "Jacobian", values[3].Float64s(), []float64{2, 0, 0, 4}, 1e-12)
}

func TestCustomLayerAndLossSnippet(t *testing.T) {
	gain := nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node {
		return x.Mul(s.Param("gain", nn.Constant(1), x.Shape()[1]))
	})
	absolute := nn.LossFunc(func(output, target graph.Node) graph.Node {
		return output.Sub(target).Abs().Mean()
	})

	data, err := datasets.Regression([][]float64{{1, 2}, {3, 4}}, [][]float64{{2, -2}, {6, -4}})
	check(t, err)
	model, err := nn.Config{Dtype: tensor.Float64}.New(data.Shape(), gain)
	check(t, err)
	_, err = nn.Trainer{Method: optim.NewAdam(0.02), Batch: 2, Epochs: 300, Loss: absolute}.Fit(t.Context(), model, data)
	check(t, err)
	checkClose(t, "gain", model.Weights().Float64s(), []float64{2, -1}, 0.05)
}

func TestCustomLoopSnippet(t *testing.T) {
	model, err := nn.New(tensor.Shape{2}, nn.Dense(3), nn.Tanh(), nn.Dense(2))
	check(t, err)
	a, b := newTensor([]float32{1, 2, 3, 4}, 2, 2), newTensor([]float32{0, 1, -1, 0}, 2, 2)
	initialWeights := slices.Clone(model.Weights().Float32s())

	g := graph.New(model.Dtype())
	net := model.Bind(g)
	distance := net.Forward(g.Param("a", a)).Sub(net.Forward(g.Param("b", b))).Square().Mean()
	objective, err := graph.NewObjective(distance, net.Params()...)
	check(t, err)
	optimizer, err := optim.New(optim.NewAdam(1e-3), model.Weights())
	check(t, err)
	loss, err := optimizer.Step(objective) // refill a and b, and repeat
	check(t, err)

	nextLoss, err := optimizer.Step(objective)
	check(t, err)
	if nextLoss >= loss || slices.Equal(initialWeights, model.Weights().Float32s()) {
		t.Errorf("the loss went from %v to %v, expected a decrease and changed weights", loss, nextLoss)
	}
	copy(b.Float32s(), a.Float32s())
	loss, err = optimizer.Step(objective)
	check(t, err)
	checkClose(t, "distance between equal inputs", []float64{loss}, []float64{0}, 0)
}

func TestBoundModelAppliesDropoutOnlyAfterTrain(t *testing.T) {
	model, err := nn.New(tensor.Shape{100}, nn.Dense(100), nn.Dropout(0.5))
	check(t, err)
	for _, isTraining := range []bool{false, true} {
		g := graph.New(model.Dtype())
		net := model.Bind(g)
		if isTraining {
			net.Train(g.Const(newTensor([]float32{1, 2}, 2)))
		}
		values, err := graph.Eval(net.Forward(g.Scalar(1).BroadcastTo(1, 100)))
		check(t, err)
		if hasZero := slices.Contains(values[0].Float32s(), 0); hasZero != isTraining {
			t.Errorf("isTraining = %v, but hasZero = %v", isTraining, hasZero)
		}
	}
}
