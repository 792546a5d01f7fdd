package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
)

// printLengthScaling prints how the cost of training an LSTM depends on the sequence length.
func printLengthScaling(o options) error {
	header := []string{"LSTM length", "Compile, µs", "First step, µs", "Step, µs", "Plan, MB"}
	printRow(header)
	printRow(slices.Repeat([]string{"---"}, len(header)))
	for _, length := range []int{100, 1_000, 10_000} {
		w := workload{
			Layers: fmt.Sprintf("lstm(32) dense(%d)", classCount), Method: "adam",
			InputShape: []int{length, 8}, BatchSize: 8, ExampleCount: 64,
		}
		minima := slices.Repeat([]float64{math.Inf(1)}, len(header)-1)
		for range o.rounds {
			costs, err := measureTrainingCosts(o, w)
			if err != nil {
				return fmt.Errorf("LSTM of length %d: %w", length, err)
			}
			for i, cost := range costs {
				minima[i] = min(minima[i], cost)
			}
		}
		row := []string{strconv.Itoa(length)}
		for _, cost := range minima {
			row = append(row, formatNumber(cost))
		}
		printRow(row)
	}
	return nil
}

// measureTrainingCosts returns the compile time, first-step time and step time in microseconds, and the
// plan's memory in megabytes. The first step includes creating the model, compiling and allocating.
func measureTrainingCosts(o options, w workload) ([]float64, error) {
	trainer, model, data, err := w.prepareLayerTraining()
	if err != nil {
		return nil, err
	}
	var plan *graph.Plan
	compileTime, compileErr := timeCalls(o.period/4, func() (err error) {
		plan, err = compileGradient(model, w.BatchSize)
		return err
	})
	firstStepTime, firstStepErr := timeCalls(o.period/4, func() error { return runFirstStep(w, data) })
	stepTime, stepErr := timeSteps(trainer, model, data, o.period/2)
	if err := cmp.Or(compileErr, firstStepErr, stepErr); err != nil {
		return nil, err
	}
	return []float64{compileTime, firstStepTime, stepTime, float64(plan.Bytes()) / 1e6}, nil
}

// compileGradient traces, differentiates and compiles a classifier's loss, without running it.
func compileGradient(model *nn.Model, batchSize int) (*graph.Plan, error) {
	g := graph.New(model.Dtype())
	net := model.Bind(g)
	x := g.Input("x", append([]int{batchSize}, model.InputShape()...)...)
	loss := nn.CrossEntropy{}.Mean(net.Forward(x), g.Input("y", batchSize))
	return graph.Compile(append(graph.Grads(loss, net.Params()...), loss)...)
}
