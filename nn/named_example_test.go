package nn_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func ExampleNewNamed() {
	shops := tensor.New(tensor.WithBacking([]int{0, 0, 1, 1}))
	prices := tensor.New(tensor.WithShape(4, 1), tensor.WithBacking([]float32{1, 2, 1, 2}))
	sales := tensor.New(tensor.WithBacking([]float32{3, 1, 4, 2}))
	isSoldOut := tensor.New(tensor.WithBacking([]int{0, 0, 1, 0}))

	model, err := nn.NewNamed(map[string]tensor.Shape{"shop": {}, "price": {1}}, func(s *nn.Scope, in nn.Nodes) nn.Nodes {
		features := s.Apply("shops", nn.Embedding(2, 8), in["shop"]).Add(s.Apply("fc", nn.Dense(8), in["price"])).Tanh()
		return nn.Nodes{"sales": s.Apply("sales", nn.Dense(1), features), "sold_out": s.Apply("sold_out", nn.Dense(2), features)}
	})
	if err != nil {
		log.Fatal(err)
	}
	inputs := map[string]*tensor.Dense{"shop": shops, "price": prices}
	data, err := datasets.FromNamedTensors(inputs, map[string]*tensor.Dense{"sales": sales, "sold_out": isSoldOut})
	if err != nil {
		log.Fatal(err)
	}
	trainer := nn.Trainer{Method: optim.NewAdam(0.03), Batch: 4, Epochs: 500, Test: data}
	trainer.Loss = nn.NamedLosses{
		Losses:  map[string]nn.Loss{"sales": nn.Huber{Delta: 1}},
		Weights: map[string]float64{"sold_out": 0.5},
	}
	epoch, err := trainer.Fit(context.Background(), model, data)
	if err != nil {
		log.Fatal(err)
	}
	outputs, err := model.PredictNamed(inputs)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f %v\n", outputs["sales"].Float32s(), epoch.Test.Outputs["sold_out"].Accuracy)
	// Output: [3 1 4 2] 1
}

func ExampleMetric() {
	data, err := datasets.Classification([][]float64{{0}, {1}, {2}, {3}, {4}}, []int{0, 1, 0, 1, 1})
	if err != nil {
		log.Fatal(err)
	}
	model, err := nn.New(data.Shape(), nn.Dense(1))
	if err != nil {
		log.Fatal(err)
	}
	f1 := nn.Metric{Name: "f1", Compute: func(logits, labels *tensor.Dense) float64 {
		var truePositiveCount, positiveCount float64
		for i, label := range labels.Float64s() {
			positiveCount += label
			if logits.Float64s()[i] > 0 {
				truePositiveCount, positiveCount = truePositiveCount+label, positiveCount+1
			}
		}
		return 2 * truePositiveCount / positiveCount
	}}
	trainer := nn.Trainer{Method: optim.NewSGD(0.3), Batch: 5, Epochs: 300, Test: data, Metrics: []nn.Metric{f1}}
	epoch, err := trainer.Fit(context.Background(), model, data)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", epoch.Test.Custom["f1"])
	// Output: 0.67
}
