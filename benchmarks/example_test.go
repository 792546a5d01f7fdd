package benchmarks_test

import (
	"context"
	"fmt"
	"log"

	"github.com/descent/descent/benchmarks"
	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func ExampleStudy() {
	train, test, err := sample.MNIST()
	if err != nil {
		log.Fatal(err)
	}
	results, err := benchmarks.Study{
		Problem: benchmarks.Problem{
			Name: "MNIST subset", Train: train.Head(500), Test: test.Head(200), Batch: 50, Epochs: 1,
			NewModel: func(seed uint64) (*nn.Model, error) { return nn.Config{Seed: seed}.New(train.Shape(), nn.Dense(10)) },
		},
		Methods: []benchmarks.Entry{
			{Name: "sgd", New: func() optim.Method { return optim.NewSGD(0.001) }},
			{Name: "adam", New: func() optim.Method { return optim.NewAdam(0.01) }},
		},
		Seeds: 3,
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	ranking, _ := results.Ranking()
	fmt.Println("best method:", ranking[0].Name)
	fmt.Println("second is within noise:", ranking[1].WithinNoise)
	// Output:
	// best method: adam
	// second is within noise: false
}
