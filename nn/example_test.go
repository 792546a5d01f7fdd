package nn_test

import (
	"context"
	"fmt"
	"log"

	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func ExampleTrainer_Run() {
	train, test, err := sample.MNIST()
	if err != nil {
		log.Fatal(err)
	}
	model, err := nn.New(train.Shape(), nn.Dense(16), nn.ReLU(), nn.Dense(10))
	if err != nil {
		log.Fatal(err)
	}
	trainer := nn.Trainer{Method: optim.NewEve(0.01), Batch: 64, Epochs: 20, Test: test}
	for epoch, err := range trainer.Run(context.Background(), model, train) {
		if err != nil {
			log.Fatal(err)
		}
		if epoch.Test.Accuracy > 0.8 {
			fmt.Println("good enough after epoch", epoch.Number)
			break
		}
	}
	// Output: good enough after epoch 1
}
