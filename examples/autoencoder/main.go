// Command autoencoder encodes MNIST digits in 32 latent dimensions, and prints one
// test digit next to its reconstruction.
package main

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func main() {
	if _, err := trainAutoencoder(10_000, 20); err != nil {
		log.Fatal(err)
	}
}

// trainAutoencoder returns the test loss.
func trainAutoencoder(exampleCount, epochs int) (float64, error) {
	train, test, err := sample.MNIST()
	if err != nil {
		return 0, err
	}
	train, err = newReconstructionSet(train.Head(exampleCount))
	if err != nil {
		return 0, err
	}
	test, err = newReconstructionSet(test.Head(exampleCount))
	if err != nil {
		return 0, err
	}
	model, err := nn.New(train.Shape(), nn.Dense(128), nn.ReLU(), nn.Dense(32), nn.Dense(128), nn.ReLU(), nn.Dense(784))
	if err != nil {
		return 0, err
	}
	trainer := nn.Trainer{Method: optim.NewAdam(3e-3), Loss: nn.BinaryCrossEntropy{}, Batch: 64, Epochs: epochs, Test: test}
	lastEpoch, err := trainer.Fit(context.Background(), model, train)
	if err != nil {
		return 0, err
	}

	digit, _, err := test.Head(1).Tensors(tensor.Float32)
	if err != nil {
		return 0, err
	}
	logits, err := model.Predict(digit)
	if err != nil {
		return 0, err
	}
	for row := 0; row < 784; row += 28 {
		fmt.Println(formatRow(digit.Float32s()[row:][:28], 0.5), formatRow(logits.Float32s()[row:][:28], 0))
	}
	fmt.Printf("test loss %.4f\n", lastEpoch.Test.Loss)
	return lastEpoch.Test.Loss, nil
}

// newReconstructionSet returns a set whose inputs and targets are both the flattened images.
func newReconstructionSet(digits *datasets.Set) (*datasets.Set, error) {
	images, _, err := digits.Tensors(tensor.Float32)
	if err == nil {
		err = images.Reshape(digits.Len(), 784)
	}
	if err != nil {
		return nil, err
	}
	return datasets.FromTensors(images, images)
}

func formatRow(pixels []float32, threshold float32) string {
	line := make([]byte, len(pixels))
	for i, x := range pixels {
		line[i] = '.'
		if x > threshold {
			line[i] = '#'
		}
	}
	return string(line)
}
