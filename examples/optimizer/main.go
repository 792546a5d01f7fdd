// Command optimizer defines a custom optimization method, and trains a model with it.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// QHM is quasi-hyperbolic momentum, whose update is a weighted sum of the gradient
// and its moving average:
//
//	m ← βm + (1−β)g
//	w ← w − η((1−ν)g + νm)
type QHM struct{ Rate, Beta, Nu float64 }

func newQHM() optim.Method { return &QHM{Rate: 0.2, Beta: 0.99, Nu: 0.7} }

// Describe returns the method's name, and the name and valid range of each setting.
func (q *QHM) Describe() optim.Description {
	return optim.Description{Name: "qhm", Settings: []optim.Setting{
		optim.Rate(&q.Rate), optim.Number("beta", &q.Beta, optim.Decay()), optim.Number("nu", &q.Nu, optim.Range{Max: 1}),
	}}
}

// Step evaluates the gradient and applies Update, with one state vector, "m".
func (q *QHM) Step(s *optim.Step) error { return s.Descend(q, "m") }

// Update applies the update rule to one chunk of the weights.
func (q *QHM) Update(c *optim.Chunk) {
	m := c.State[0]
	m.Mix(q.Beta, 1-q.Beta, c.Grad)
	c.W.AddScaled(-c.Rate*(1-q.Nu), c.Grad)
	c.W.AddScaled(-c.Rate*q.Nu, m)
}

func main() {
	accuracy, err := trainModel(10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("test accuracy %.2f%%\n", 100*accuracy)
}

func trainModel(epochs int) (float64, error) {
	train, test, err := sample.MNIST()
	if err != nil {
		return 0, err
	}
	model, err := nn.New(train.Shape(), nn.Dense(32), nn.ReLU(), nn.Dense(10))
	if err != nil {
		return 0, err
	}
	lastEpoch, err := nn.Trainer{Method: newQHM(), Batch: 64, Epochs: epochs, Test: test}.Fit(context.Background(), model, train)
	if err != nil {
		return 0, err
	}
	return lastEpoch.Test.Accuracy, nil
}
