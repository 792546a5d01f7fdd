// Command recommender learns to predict ratings from two inputs, a user and an item, by
// matrix factorization. It prints the best items for one user.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

const userCount, itemCount, factorCount, noiseStdDev = 100, 50, 4, 0.1

func main() {
	if _, err := trainRecommender(40); err != nil {
		log.Fatal(err)
	}
}

// predictRating returns the dot product of the user's and the item's embeddings.
func predictRating(s *nn.Scope, inputs nn.Nodes) nn.Nodes {
	user := s.Apply("users", nn.Embedding(userCount, factorCount), inputs["user"])
	item := s.Apply("items", nn.Embedding(itemCount, factorCount), inputs["item"])
	return nn.Nodes{"rating": user.Mul(item).Sum(1)}
}

// trainRecommender returns the RMSE on pairs of a user and an item that it was not trained on.
func trainRecommender(epochs int) (float64, error) {
	data, err := generateRatings()
	if err != nil {
		return 0, err
	}
	train, test, err := data.Split(0.2, 1)
	if err != nil {
		return 0, err
	}
	model, err := nn.NewNamed(map[string]tensor.Shape{"user": {}, "item": {}}, predictRating)
	if err != nil {
		return 0, err
	}
	trainer := nn.Trainer{Method: optim.NewAdam(0.02), Batch: 128, Epochs: epochs, Test: test}
	lastEpoch, err := trainer.Fit(context.Background(), model, train)
	if err != nil {
		return 0, err
	}

	items := make([]int, itemCount)
	for item := range items {
		items[item] = item
	}
	outputs, err := model.PredictNamed(map[string]*tensor.Dense{"user": newVector(slices.Repeat([]int{7}, itemCount)), "item": newVector(items)})
	if err != nil {
		return 0, err
	}
	ratings, rmse := outputs["rating"].Float32s(), lastEpoch.Test.Outputs["rating"].RMSE
	slices.SortFunc(items, func(a, b int) int { return cmp.Compare(ratings[b], ratings[a]) })
	fmt.Printf("test RMSE %.3f; the best items for user 7 are %v\n", rmse, items[:3])
	return rmse, nil
}

// generateRatings returns a noisy matrix of rank 2, with one example per element.
func generateRatings() (*datasets.Set, error) {
	rng := rand.New(rand.NewPCG(1, 2))
	var users, items []int
	var ratings []float64
	for user := range userCount {
		for item := range itemCount {
			users, items = append(users, user), append(items, item)
			ratings = append(ratings, 2*math.Cos(float64(user-item))+noiseStdDev*rng.NormFloat64())
		}
	}
	inputs := map[string]*tensor.Dense{"user": newVector(users), "item": newVector(items)}
	return datasets.FromNamedTensors(inputs, map[string]*tensor.Dense{"rating": newVector(ratings)})
}

func newVector[T int | float64](values []T) *tensor.Dense {
	return tensor.New(tensor.WithBacking(values))
}
