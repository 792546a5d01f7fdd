// Command deepobs reproduces the fmnist_2c2d baselines of DeepOBS (Schneider, Balles
// and Hennig, 2019), as an example of a study with a custom problem.
//
//	go run ./examples/deepobs -data FASHION_MNIST_DIRECTORY -out deepobs
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/descent/descent/benchmarks"
	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
)

func main() {
	dataDirectory := flag.String("data", "", "the directory with Fashion-MNIST's IDX files")
	outputDirectory := flag.String("out", "", "the output directory for the trials")
	seedCount := flag.Int("seeds", 10, "the number of runs of each method")
	flag.Parse()
	train, test, err := datasets.Open(*dataDirectory, "")
	if err != nil {
		log.Fatal(err)
	}
	if err := runStudy(train, test, *seedCount, *outputDirectory); err != nil {
		log.Fatal(err)
	}
}

func runStudy(train, test *datasets.Set, seedCount int, outputDirectory string) error {
	layers, err := nn.ParseLayers("2c2d", 10)
	if err != nil {
		return err
	}
	methods, err := benchmarks.Entries("sgd(0.1585)", "sgd(0.002512,momentum=0.99)", "adam(0.0002512)")
	if err != nil {
		return err
	}
	results, err := benchmarks.Study{Methods: methods, Seeds: seedCount, Dir: outputDirectory, Problem: benchmarks.Problem{
		Name: "fmnist_2c2d", Train: train, Test: test, Batch: 128, Epochs: 5,
		NewModel: func(seed uint64) (*nn.Model, error) {
			return nn.Config{Seed: seed, WeightInit: nn.TruncatedNormal(0.05), BiasInit: nn.Constant(0.05)}.New(train.Shape(), layers...)
		},
	}}.Run(context.Background())
	if err != nil {
		return err
	}
	for _, m := range results.Methods {
		fmt.Printf("%-28s after 1 epoch %s, after 5 %s\n", m.Name, formatAccuracy(m, 1), formatAccuracy(m, 5))
	}
	return nil
}

func formatAccuracy(m *benchmarks.MethodResults, epochs float64) string {
	var percentages []float64
	for _, trial := range m.Runs {
		if i := slices.IndexFunc(trial.Curve, func(p benchmarks.Point) bool { return p.Epochs == epochs }); i >= 0 {
			percentages = append(percentages, 100*trial.Curve[i].Accuracy)
		}
	}
	mean, standardDeviation := stat.MeanStdDev(percentages, nil)
	return fmt.Sprintf("%.2f ± %.2f", mean, standardDeviation)
}
