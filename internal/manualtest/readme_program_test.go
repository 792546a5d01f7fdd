package main

import (
	"context"
	"fmt"
	"log"

	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func main() {
	train, test, err := sample.MNIST()
	if err != nil {
		log.Fatal(err)
	}
	model, err := nn.New(train.Shape(), nn.Dense(128), nn.ReLU(), nn.Dense(10))
	if err != nil {
		log.Fatal(err)
	}
	trainer := nn.Trainer{Method: optim.NewEve(1e-3), Batch: 64, Epochs: 5, Test: test}
	for epoch, err := range trainer.Run(context.Background(), model, train) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("epoch %d: %.1f%%\n", epoch.Number, 100*epoch.Test.Accuracy)
	}
	if err := model.Save("digits.safetensors"); err != nil {
		log.Fatal(err)
	}
}
