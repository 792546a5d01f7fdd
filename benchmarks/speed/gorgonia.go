package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	G "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// timeGorgonia times an Adam step of a dense ReLU network on stock Gorgonia's
// ops, tape machine and solver.
func timeGorgonia(w workload, period time.Duration) (float64, error) {
	if w.Task != "step" || w.Method != "adam" || w.IsFloat64 || w.Variant != "" && w.Variant != pixelSubsetVariant {
		return math.NaN(), nil
	}
	data, err := w.loadDataset()
	if err != nil {
		return 0, err
	}
	g := G.NewGraph()
	x := G.NewMatrix(g, G.Float32, G.WithName("x"), G.WithShape(w.BatchSize, data.Shape().TotalSize()))
	y := G.NewMatrix(g, G.Float32, G.WithName("y"), G.WithShape(w.BatchSize, 10))
	logits, params := buildGorgoniaNetwork(x, w.Layers)
	if logits == nil {
		return math.NaN(), nil
	}
	loss := G.Must(G.Neg(G.Must(G.Mean(G.Must(G.HadamardProd(G.Must(G.LogSoftMax(logits)), y))))))
	if _, err := G.Grad(loss, params...); err != nil {
		return 0, err
	}
	machine, solver := G.NewTapeMachine(g, G.BindDualValues(params...)), G.NewAdamSolver(G.WithLearnRate(1e-3))
	defer machine.Close()

	inputs, labels, err := w.loadFirstBatch(data)
	if err != nil {
		return 0, err
	}
	flat := tensor.New(tensor.WithShape(x.Shape()...), tensor.WithBacking(inputs.Float32s()))
	oneHot := tensor.New(tensor.Of(G.Float32), tensor.WithShape(w.BatchSize, 10))
	rowIndices := make([]int, w.BatchSize)
	return timeCalls(period, func() error {
		for i := range rowIndices {
			rowIndices[i] = rand.IntN(data.Len())
		}
		if err := data.Fill(inputs, labels, rowIndices); err != nil {
			return err
		}
		oneHot.Zero()
		for i, label := range labels.Float32s() {
			oneHot.Float32s()[10*i+int(label)] = 1
		}
		machine.Reset()
		return cmp.Or(G.Let(x, flat), G.Let(y, oneHot), machine.RunAll(), solver.Step(G.NodesToValueGrads(params)))
	})
}

// buildGorgoniaNetwork returns nil if layers contains anything but dense, relu and flatten.
func buildGorgoniaNetwork(h *G.Node, layers string) (*G.Node, G.Nodes) {
	var params G.Nodes
	for i, item := range strings.Fields(layers) {
		var width int
		switch n, _ := fmt.Sscanf(item, "dense(%d)", &width); {
		case n == 1:
			weight := G.NewMatrix(h.Graph(), G.Float32, G.WithName(fmt.Sprint("w", i)), G.WithShape(h.Shape()[1], width), G.WithInit(G.GlorotU(1)))
			bias := G.NewMatrix(h.Graph(), G.Float32, G.WithName(fmt.Sprint("b", i)), G.WithShape(1, width), G.WithInit(G.Zeroes()))
			h, params = G.Must(G.BroadcastAdd(G.Must(G.Mul(h, weight)), bias, nil, []byte{0})), append(params, weight, bias)
		case item == "relu":
			h = G.Must(G.Rectify(h))
		case item != "flatten":
			return nil, nil
		}
	}
	return h, params
}
