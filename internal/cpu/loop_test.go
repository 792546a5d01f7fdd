package cpu_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/exprgraph"
)

// The state is square, so an op that mixes rows has the shapes of one that does not.
func TestLoopIsBlockedOnlyIfRowsAreIndependent(t *testing.T) {
	const n = 17
	for name, c := range map[string]struct {
		isBlocked bool
		update    func(h, w node) node
	}{
		"matmuls":        {true, func(h, w node) node { return h.MatMul(w.T()).Add(w.At(0)).Add(h.Sin().MatMul(w.Cos())).Scale(0.2) }},
		"captured rows":  {true, func(h, w node) node { return h.Mul(w).Add(w.Slice(1, 0, 1)) }},
		"column ops":     {true, func(h, _ node) node { return graph.Concat(1, h.Slice(1, 3, n), h.Slice(1, 0, 3)).Softmax(1) }},
		"shared operand": {false, func(h, w node) node { return h.MatMul(w).Mul(w).Scale(0.2) }},
		"left matmul":    {false, func(h, w node) node { return w.MatMul(h).Scale(0.2) }},
		"transpose":      {false, func(h, _ node) node { return h.T() }},
		"row mean":       {false, func(h, _ node) node { return h.Sub(h.Mean(0)) }},
		"broadcast sums": {false, func(h, _ node) node { return h.Sub(h.Mean(1)) }},
		"row rotation":   {false, func(h, _ node) node { return graph.Concat(0, h.Slice(0, 3, n), h.Slice(0, 0, 3)) }},
		"random":         {false, func(h, w node) node { return h.Mul(graph.Random(h.Sum(0).Slice(0, 0, 2).Sign(), 1, n, n)).Add(w) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGenerator(1, 3, tensor.Float64)
			params := []node{r.newParam(n, n), r.newParam(3, n, n), r.newParam(n, n)}
			final, outputs := graph.ScanReverse(params[:1], params[1:2], func(h, x []node) (_, _ []node) {
				next := c.update(h[0], params[2]).Add(x[0]).Tanh()
				return []node{next}, []node{next.Square()}
			})
			plan := compile[float64](t, exprgraph.Signature{Outputs: toExprs(final...)}, "pack-loop-weights")
			if isBlocked := strings.Contains(plan.String(), "blocks"); isBlocked != c.isBlocked {
				t.Errorf("isBlocked is %v, expected %v:\n%v", isBlocked, c.isBlocked, plan)
			}
			loss := final[0].Mean().Add(outputs[0].Sin().Mean())
			checkOutputs[float64](t, slices.Concat(final, outputs, graph.Grads(loss, params...), graph.HVPs(loss, params[:1], params[2:])), params, 1e-11)
		})
	}
}

func TestRandomLoopBodies(t *testing.T) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newGenerator(seed, 4, tensor.Float64)
			rowCount, width := 15+r.IntN(4), 17
			scan := []func(_, _ []node, _ graph.StepFunc) (_, _ []node){graph.Scan, graph.ScanReverse}[seed%2]
			final, outputs := scan([]node{r.newLeaf(rowCount, width)}, []node{r.newLeaf(1+r.IntN(3), rowCount, width)}, func(h, x []node) (_, _ []node) {
				r.nodes = []node{x[0], h[0], h[0].Mul(x[0])}
				for range 3 {
					r.nodes = append(r.nodes, r.applyRandomOp(r.nodes[len(r.nodes)-1]))
				}
				last := r.nodes[len(r.nodes)-1]
				if !slices.Equal(last.Shape(), h[0].Shape()) {
					last = last.Mean()
				}
				return []node{h[0].Add(last).Sin()}, r.nodes[3:5]
			})
			grads := graph.Grads(final[0].Mean().Add(outputs[1].Sin().Mean()), r.params...)
			checkOutputs[float64](t, slices.Concat(final, outputs, grads, graph.Grads(grads[0].Square().Sum(), r.params[0])), r.params, 1e-11)
		})
	}
}
