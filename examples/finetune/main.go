// Command finetune trains a network on the digits 0 to 4, and then adapts it to the
// digits 5 to 9 from a few examples: first a new head alone, and then every layer.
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
	if _, err := transferDigits(context.Background(), 10_000); err != nil {
		log.Fatal(err)
	}
}

// transferDigits returns the test accuracy of the fine-tuned model.
func transferDigits(ctx context.Context, exampleCount int) (float64, error) {
	train, test, err := sample.MNIST()
	if err != nil {
		return 0, err
	}
	oldTrain, _, err := splitDigits(train.Head(exampleCount))
	if err != nil {
		return 0, err
	}
	_, newTrain, err := splitDigits(train.Head(400))
	if err != nil {
		return 0, err
	}
	_, newTest, err := splitDigits(test.Head(exampleCount))
	if err != nil {
		return 0, err
	}
	backbone, err := nn.New(train.Shape(), nn.Conv(8, 5), nn.MaxPool(4), nn.BatchNorm(), nn.ReLU(), nn.Dense(5))
	if err != nil {
		return 0, err
	}
	trainer := nn.Trainer{Method: optim.NewAdam(3e-3), Batch: 16, Epochs: 5}
	if _, err := trainer.Fit(ctx, backbone, oldTrain); err != nil {
		return 0, err
	}

	model, err := backbone.ReplaceHead(-1, nn.Dense(5))
	if err != nil {
		return 0, err
	}
	var epoch nn.Epoch
	trainer.Test = newTest
	for _, frozenLayers := range [][]string{{"0", "2"}, nil} {
		model, err = model.Freeze(frozenLayers...)
		if err != nil {
			return 0, err
		}
		epoch, err = trainer.Fit(ctx, model, newTrain)
		if err != nil {
			return 0, err
		}
		fmt.Printf("%d trainable weights: test accuracy %.1f%%\n", model.Weights().Len(), 100*epoch.Test.Accuracy)
	}
	return epoch.Test.Accuracy, nil
}

// splitDigits returns the digits 0 to 4 and the digits 5 to 9, each with labels from 0 to 4.
func splitDigits(digits *datasets.Set) (low, high *datasets.Set, err error) {
	images, labels, err := digits.Tensors(tensor.Float32)
	if err != nil {
		return nil, nil, err
	}
	var indices [2][]int
	newLabels := make([]int, digits.Len())
	for i, label := range labels.Float32s() {
		indices[int(label)/5], newLabels[i] = append(indices[int(label)/5], i), int(label)%5
	}
	relabeled, err := datasets.FromTensors(images, tensor.New(tensor.WithBacking(newLabels)))
	if err != nil {
		return nil, nil, err
	}
	low, err = relabeled.Subset(indices[0])
	if err != nil {
		return nil, nil, err
	}
	high, err = relabeled.Subset(indices[1])
	return low, high, err
}
