package main

import (
	"context"
	"errors"
	"math"
	"time"

	"gorgonia.org/tensor"

	"github.com/descent/descent/benchmarks"
	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func timeDescent(w workload, period time.Duration) (float64, error) {
	switch {
	case w.runsAsProcess():
		return measureTrainCommand(w)
	case w.Task == "table":
		return timeTable(w)
	case w.Task == layerTask:
		return timeLayerSteps(w, period)
	case w.Task == "trial":
		return timeTrials(w)
	}
	data, err := w.loadDataset()
	if err != nil {
		return 0, err
	}
	if w.Task == "first" {
		return timeCalls(period, func() error { return runFirstStep(w, data) })
	}
	model, err := w.newModel(data, 0)
	if err != nil {
		return 0, err
	}
	switch w.Task {
	case "newton":
		return timeNewton(model, data)
	case "step":
		return timeSteps(w.newTrainer(), model, data, period)
	case "evaluate":
		batch := data.Head(w.BatchSize)
		return timeCalls(period, func() error {
			_, err := model.Evaluate(context.Background(), batch, nil)
			return err
		})
	}
	x, y, err := w.loadFirstBatch(data)
	if err != nil {
		return 0, err
	}
	if w.Task == "predict" {
		return timeCalls(period, func() error {
			_, err := model.Predict(x)
			return err
		})
	}
	plan, err := graph.Compile(buildCurvatureNodes(w.Task, model, x, y)...)
	if err != nil {
		return 0, err
	}
	return timeCalls(period, func() error {
		_, err := plan.Run()
		return err
	})
}

// buildCurvatureNodes returns the Hessian or a Hessian-vector product. The batch is a
// parameter, so that the compiler cannot fold work that the peers repeat in each run.
func buildCurvatureNodes(task string, model *nn.Model, x, y *tensor.Dense) []graph.Node {
	g := graph.New(model.Dtype())
	net := model.Bind(g)
	loss := nn.CrossEntropy{}.Mean(net.Forward(g.Param("x", x)), g.Param("y", y))
	if task == "hessian" {
		return []graph.Node{graph.Hessian(loss, net.Params()...)}
	}
	var v []graph.Node
	for _, p := range model.Params() {
		v = append(v, g.Param("v", p.Value.Clone().(*tensor.Dense)))
	}
	return graph.HVPs(loss, net.Params(), v)
}

func (w workload) newModel(data *datasets.Set, seed uint64) (*nn.Model, error) {
	layers, err := nn.ParseLayers(w.Layers, 0)
	if err != nil {
		return nil, err
	}
	config := nn.Config{Seed: seed}
	if w.IsFloat64 || w.Task == "newton" {
		config.Dtype = tensor.Float64
	}
	if w.Variant == standardizedVariant {
		config.Standardize = new(nn.Standardization)
		config.Standardize.Mean, config.Standardize.StdDev = data.Moments()
	}
	return config.New(data.Shape(), layers...)
}

func (w workload) newTrainer() nn.Trainer {
	trainer := nn.Trainer{Method: optim.NewAdam(1e-3), Loss: nn.CrossEntropy{}, Batch: w.BatchSize, Epochs: math.MaxInt}
	for _, method := range optim.Methods() {
		if method.Describe().Name == w.Method {
			trainer.Method = method
		}
	}
	if w.Variant == reconstructionVariant {
		trainer.Loss = nn.BinaryCrossEntropy{}
	}
	return trainer
}

// trainWhile runs nn.Trainer.Fit, including its batching, until shouldContinue returns false.
func trainWhile(trainer nn.Trainer, model *nn.Model, data *datasets.Set, shouldContinue func() bool) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	trainer.OnStep = func(nn.Progress) {
		if !shouldContinue() {
			cancel()
		}
	}
	if _, err := trainer.Fit(ctx, model, data); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func timeSteps(trainer nn.Trainer, model *nn.Model, data *datasets.Set, period time.Duration) (float64, error) {
	timer := callTimer{period: period}
	if err := trainWhile(trainer, model, data, timer.recordCall); err != nil {
		return 0, err
	}
	return timer.getMedian(), nil
}

// runFirstStep builds a model, compiles it and takes one step.
func runFirstStep(w workload, data *datasets.Set) error {
	model, err := w.newModel(data, 0)
	if err != nil {
		return err
	}
	return trainWhile(w.newTrainer(), model, data, func() bool { return false })
}

// timeTrials returns the mean time per trial in a study of 6 tuning trials and 2 final runs.
func timeTrials(w workload) (float64, error) {
	train, test, err := openDataset(w.Data)
	if err != nil {
		return 0, err
	}
	study := benchmarks.Study{
		Problem: benchmarks.Problem{Name: w.name, Train: train, Test: test, Batch: w.BatchSize, Epochs: 2, NewModel: func(seed uint64) (*nn.Model, error) {
			return w.newModel(train, seed)
		}},
		Methods: []benchmarks.Entry{{Name: "adam", New: func() optim.Method { return optim.NewAdam(1e-3) }}}, Trials: 6, Seeds: 2,
	}
	start := time.Now()
	_, err = study.Run(context.Background())
	return toMicroseconds(time.Since(start)) / 8, err
}

// timeNewton returns the time to fit a logistic regression, with the stopping criterion of train fit.
func timeNewton(model *nn.Model, data *datasets.Set) (float64, error) {
	start := time.Now()
	_, err := nn.Trainer{Method: optim.NewNewton(), Batch: data.Len(), L2: 1e-3, Epochs: 100, Tolerance: 1e-5}.Fit(context.Background(), model, data)
	return toMicroseconds(time.Since(start)), err
}

func timeTable(w workload) (float64, error) {
	if err := writeCSVFile(w.Data); err != nil {
		return 0, err
	}
	start := time.Now()
	var err error
	if w.Variant == preprocessedVariant {
		_, _, err = datasets.Open(w.Data, "target")
	} else {
		_, err = datasets.Read(w.Data, datasets.Options{Target: "target"})
	}
	return toMicroseconds(time.Since(start)), err
}
