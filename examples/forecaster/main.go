// Command forecaster trains a GRU to predict the next values of a noisy seasonal
// series, and compares it with repeating the last observed value.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

const (
	historyLength = 24
	horizon       = 4
)

func main() {
	modelRMSE, naiveRMSE, err := trainForecaster(4000, 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("RMSE of the next %d values: %.3f, against %.3f for the last observed value\n", horizon, modelRMSE, naiveRMSE)
}

// trainForecaster returns the test errors of the model and of the naive forecast.
func trainForecaster(seriesLength, epochs int) (modelRMSE, naiveRMSE float64, err error) {
	// The test period follows the training period, because shuffled windows would overlap.
	series, testStart := generateSeries(seriesLength), seriesLength*4/5
	train, err := sliceWindows(series[:testStart])
	if err != nil {
		return 0, 0, err
	}
	test, err := sliceWindows(series[testStart:])
	if err != nil {
		return 0, 0, err
	}
	model, err := nn.New(train.Shape(), nn.GRU{Hidden: 16}, nn.Dense(horizon))
	if err != nil {
		return 0, 0, err
	}
	trainer := nn.Trainer{Method: optim.NewAdam(0.01), Batch: 32, Epochs: epochs, Test: test}
	lastEpoch, err := trainer.Fit(context.Background(), model, train)
	if err != nil {
		return 0, 0, err
	}

	// A recurrent model accepts a history of any length.
	history := series[seriesLength-2*historyLength:]
	forecast, err := model.Predict(tensor.New(tensor.WithShape(1, len(history), 1), tensor.WithBacking(history)))
	if err != nil {
		return 0, 0, err
	}
	fmt.Printf("Forecast: %.2f\n", forecast.Float32s())
	return lastEpoch.Test.RMSE, computeNaiveRMSE(series[testStart:]), nil
}

// generateSeries returns the sum of two cycles and of noise with a standard deviation of 0.1.
func generateSeries(length int) []float64 {
	rng, series := rand.New(rand.NewPCG(1, 2)), make([]float64, length)
	for t := range series {
		phase := 2 * math.Pi * float64(t)
		series[t] = math.Sin(phase/24) + 0.5*math.Sin(phase/7) + 0.1*rng.NormFloat64()
	}
	return series
}

// sliceWindows pairs each history, of shape (historyLength, 1), with the values that follow it.
func sliceWindows(series []float64) (*datasets.Set, error) {
	var histories, futures []float64
	for end := historyLength; end+horizon <= len(series); end++ {
		histories, futures = append(histories, series[end-historyLength:end]...), append(futures, series[end:end+horizon]...)
	}
	windowCount := len(futures) / horizon
	return datasets.FromTensors(
		tensor.New(tensor.WithShape(windowCount, historyLength, 1), tensor.WithBacking(histories)),
		tensor.New(tensor.WithShape(windowCount, horizon), tensor.WithBacking(futures)))
}

// computeNaiveRMSE returns the error of repeating the last value of each history.
func computeNaiveRMSE(series []float64) float64 {
	var squareSum, count float64
	for end := historyLength; end+horizon <= len(series); end++ {
		for _, actual := range series[end : end+horizon] {
			residual := actual - series[end-1]
			squareSum, count = squareSum+residual*residual, count+1
		}
	}
	return math.Sqrt(squareSum / count)
}
