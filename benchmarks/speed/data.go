package main

import (
	"fmt"
	"math/rand/v2"
	"os"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
)

// datasetCache maps a directory to its training and test sets.
var datasetCache = map[string][2]*datasets.Set{}

func openDataset(directory string) (train, test *datasets.Set, err error) {
	if sets, ok := datasetCache[directory]; ok {
		return sets[0], sets[1], nil
	}
	train, test, err = datasets.Open(directory, "")
	if err == nil {
		datasetCache[directory] = [2]*datasets.Set{train, test}
	}
	return train, test, err
}

func (w workload) loadDataset() (*datasets.Set, error) {
	if w.Variant == tokenVariant {
		tokens := make([]int, 8192*32)
		for i := range tokens {
			tokens[i] = rand.IntN(32)
		}
		x := tensor.New(tensor.WithShape(8192, 32), tensor.WithBacking(tokens))
		return datasets.FromTensors(x, x)
	}
	images, _, err := openDataset(w.Data)
	if err != nil || w.Variant != pixelSubsetVariant && w.Variant != reconstructionVariant {
		return images, err
	}
	x, y, err := images.Tensors(tensor.Float32)
	if err != nil {
		return nil, err
	}
	if w.Variant == reconstructionVariant {
		x = tensor.New(tensor.WithShape(images.Len(), 784), tensor.WithBacking(x.Float32s()))
		return datasets.FromTensors(x, x)
	}
	rows, labels := make([][]float32, images.Len()), make([]int, images.Len())
	for i := range rows {
		rows[i], labels[i] = x.Float32s()[i*784+400:][:16], int(y.Float32s()[i])
	}
	return datasets.Classification(rows, labels)
}

// loadFirstBatch returns the inputs and labels of the workload's first batch.
func (w workload) loadFirstBatch(data *datasets.Set) (x, y *tensor.Dense, err error) {
	return data.Head(w.BatchSize).Tensors(tensor.Float32)
}

// writeCSVFile writes 100 MB of decimals, integers and categories, unless path exists.
func writeCSVFile(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	rng, colors := rand.New(rand.NewPCG(0, 0)), []string{"red", "green", "blue", "yellow"}
	text := []byte("a,b,c,d,e,f,g,h,count,color,target\n")
	for len(text) < 100e6 {
		for range 8 {
			text = fmt.Appendf(text, "%.4f,", 100*rng.NormFloat64())
		}
		text = fmt.Appendf(text, "%d,%s,%s\n", rng.IntN(1000), colors[rng.IntN(4)], colors[rng.IntN(4)])
	}
	return os.WriteFile(path, text, 0o600)
}
