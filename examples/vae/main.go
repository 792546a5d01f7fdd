// Command vae trains a variational autoencoder (Kingma and Welling, 2014) on MNIST digits.
// A layer samples the latent vector, and adds its KL divergence to the loss.
package main

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

const pixelCount, latentSize = 28 * 28, 8

func main() {
	if _, err := trainVAE(10_000, 15); err != nil {
		log.Fatal(err)
	}
}

// sampleLatent draws from a Gaussian that depends on x in training, and returns its mean in inference.
func sampleLatent(s *nn.Scope, x graph.Node) graph.Node {
	mean, logVariance := s.Apply("mean", nn.Dense(latentSize), x), s.Apply("log_variance", nn.Dense(latentSize), x)
	divergence := mean.Square().Add(logVariance.Expm1()).Sub(logVariance).Sum(1).Scale(0.5)
	s.AddLoss("kl", divergence.Scale(1.0/pixelCount)) // The reconstruction loss is also a mean per pixel.
	if !s.Training() {
		return mean
	}
	key, stream := s.NewRandomStream()
	return mean.Add(logVariance.Scale(0.5).Exp().Mul(graph.RandomNormal(key, stream, mean.Shape()...)))
}

// trainVAE returns the metrics on held-out digits.
func trainVAE(exampleCount, epochs int) (metrics *nn.Metrics, err error) {
	data, err := loadImages(exampleCount)
	if err != nil {
		return nil, err
	}
	train, test, err := data.Split(0.1, 1)
	if err != nil {
		return nil, err
	}
	model, err := nn.New(train.Shape(),
		nn.Dense(128), nn.ReLU(), nn.LayerFunc(sampleLatent),
		nn.Dense(128), nn.ReLU(), nn.Dense(pixelCount), nn.Reshape(train.Shape()...))
	if err != nil {
		return nil, err
	}
	trainer := nn.Trainer{Method: optim.NewAdam(3e-3), Loss: nn.BinaryCrossEntropy{}, Batch: 64, Epochs: epochs, Test: test}
	for epoch, err := range trainer.Run(context.Background(), model, train) {
		if err != nil {
			return nil, err
		}
		metrics = epoch.Test
		fmt.Printf("epoch %2d: test loss %.1f nats per image, of which KL %.1f\n",
			epoch.Number, metrics.Loss*pixelCount, metrics.AuxiliaryLosses["kl"]*pixelCount)
	}
	return metrics, nil
}

// loadImages returns a set whose inputs and targets are both the images.
func loadImages(exampleCount int) (*datasets.Set, error) {
	digits, _, err := sample.MNIST()
	if err != nil {
		return nil, err
	}
	images, _, err := digits.Head(exampleCount).Tensors(tensor.Float32)
	if err != nil {
		return nil, err
	}
	return datasets.FromTensors(images, images)
}
