package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// A workload is a row of the comparison. Its JSON encoding is the request that the Python peers read.
type workload struct {
	name          string
	tempDirectory string
	Task          string      `json:"task"`
	Layers        string      `json:"layers"`
	BatchSize     int         `json:"rows"`
	Data          string      `json:"data"`
	Variant       variant     `json:"variant"`
	IsFloat64     bool        `json:"double"`
	Method        string      `json:"method"`
	LearningRate  json.Number `json:"rate"`

	// The remaining fields describe the random data and the model of a layer workload.
	InputShape     []int `json:"input_shape,omitempty"`
	ExampleCount   int   `json:"example_count"`
	TokenCount     int   `json:"token_count"` // 0 if the inputs are normally distributed
	OutputShape    []int `json:"output_shape,omitempty"`
	ParameterCount int   `json:"parameter_count"`
}

// A variant changes a workload's data.
type variant string

const (
	pixelSubsetVariant    variant = "narrow" // only pixels 400 to 415
	standardizedVariant   variant = "standardized"
	reconstructionVariant variant = "reconstruct" // the targets are the inputs
	preprocessedVariant   variant = "prepared"    // descent also preprocesses and splits the table; the peer only reads it
	tokenVariant          variant = "tokens"      // random sequences instead of images
	paddedVariant         variant = "padded"      // up to half of each token sequence is trailing zeros
)

// listModels returns the model, batch size and data variant of each model name.
func listModels(seed uint64) map[string]workload {
	const block = "residual(layernorm attention(4,causal)) residual(layernorm dense(256) gelu dense(64)) "
	all := map[string]workload{
		"tiny":        {Layers: "dense(16) relu dense(10)", BatchSize: 16, Variant: pixelSubsetVariant},
		"autoencoder": {Layers: "dense(128) relu dense(32) dense(128) relu dense(784)", BatchSize: 64, Variant: reconstructionVariant},
		"transformer": {Layers: "embedding(32,64) positions " + block + block + "layernorm dense(32)", BatchSize: 32, Variant: tokenVariant},
	}
	batchSizes := map[string]int{"linear": 128, "mlp": 64, "mlp-wide": 128, "lenet": 64, "2c2d": 128}
	for _, p := range nn.Presets() {
		if batchSize, isTimed := batchSizes[p.Name]; isTimed {
			all[p.Name] = workload{Layers: p.Layers + " dense(10)", BatchSize: batchSize}
		}
	}
	for name, hiddenLayers := range map[string]string{"tanh": "tanh", "gelu": "gelu", "layernorm": "layernorm relu", "dropout": "relu dropout"} {
		all["mlp, "+name] = workload{Layers: "flatten dense(128) " + hiddenLayers + " dense(10)", BatchSize: 64}
	}
	all["mlp, float64"] = workload{Layers: all["mlp"].Layers, BatchSize: 64, IsFloat64: true}

	rng := rand.New(rand.NewPCG(seed, 0))
	sampleInt := func(low, high int) int { return low + rng.IntN(high-low+1) }
	for _, n := range "AB" {
		all["random MLP "+string(n)] = workload{
			Layers: fmt.Sprintf("flatten dense(%d) relu dense(%d) relu dense(10)", sampleInt(40, 700), sampleInt(20, 300)), BatchSize: sampleInt(20, 200),
		}
		all["random CNN "+string(n)] = workload{Layers: fmt.Sprintf(
			"conv(%d,%d,pad=1) maxpool(2) relu conv(%d,%d) maxpool(2) relu flatten dense(%d) relu dense(10)",
			sampleInt(4, 32), sampleInt(3, 5), sampleInt(8, 64), sampleInt(3, 5), sampleInt(30, 300)), BatchSize: sampleInt(20, 128)}
	}
	return all
}

func listWorkloads(o options, tempDirectory string) (all []workload) {
	models := listModels(o.shapeSeed)
	addWorkloads := func(nameFormat string, overrides workload, modelNames ...string) {
		for _, model := range modelNames {
			w := models[model]
			w.name, w.tempDirectory, w.Task = fmt.Sprintf(nameFormat, model), tempDirectory, overrides.Task
			w.Data, w.BatchSize, w.Variant = cmp.Or(overrides.Data, o.mnistDirectory), cmp.Or(overrides.BatchSize, w.BatchSize), cmp.Or(overrides.Variant, w.Variant)
			w.Method, w.LearningRate = cmp.Or(overrides.Method, "adam"), cmp.Or(overrides.LearningRate, "1e-3")
			all = append(all, w)
		}
	}
	addWorkloads("step %s", workload{Task: "step"}, "tiny", "linear", "mlp", "mlp-wide", "lenet", "2c2d",
		"random MLP A", "random MLP B", "random CNN A", "random CNN B")
	if o.fashionDirectory != "" {
		addWorkloads("step %s, Fashion", workload{Task: "step", Data: o.fashionDirectory, Variant: standardizedVariant}, "linear", "mlp", "mlp-wide", "lenet", "2c2d")
	}
	addWorkloads("step %s", workload{Task: "step"}, "autoencoder", "transformer")
	addWorkloads("predict-1 %s", workload{Task: "predict", BatchSize: 1}, "mlp", "lenet")
	addWorkloads("predict-1000 %s", workload{Task: "predict", BatchSize: 1000}, "mlp", "lenet")
	addWorkloads("hvp %s", workload{Task: "hvp"}, "mlp", "lenet")
	addWorkloads("hessian %s", workload{Task: "hessian"}, "tiny")
	addWorkloads("trial %s", workload{Task: "trial"}, "mlp")
	addWorkloads("process %s", workload{Task: "process"}, "mlp")
	addWorkloads("process %s, peak MB", workload{Task: "memory"}, "mlp")
	addWorkloads("newton %s", workload{Task: "newton"}, "linear")
	tablePath := filepath.Join(tempDirectory, "table.csv")
	addWorkloads("read %s", workload{Task: "table", Data: tablePath}, "100 MB of CSV")
	addWorkloads("read, preprocess and split %s", workload{Task: "table", Data: tablePath, Variant: preprocessedVariant}, "100 MB of CSV")
	addWorkloads("step %s", workload{Task: "step"}, "mlp, tanh", "mlp, gelu", "mlp, layernorm", "mlp, dropout", "mlp, float64")
	addWorkloads("step %s, batch 1", workload{Task: "step", BatchSize: 1}, "mlp")
	addWorkloads("step %s, batch 4096", workload{Task: "step", BatchSize: 4096}, "mlp")
	addWorkloads("evaluate %s", workload{Task: "evaluate", BatchSize: 10000}, "mlp", "lenet")
	addWorkloads("first step %s", workload{Task: "first"}, "mlp", "lenet", "transformer")
	for _, method := range optim.Methods() {
		// The Adam variants have rows elsewhere, and the others are full-batch or large-batch methods.
		if d := method.Describe(); !slices.Contains([]string{"adam", "lazyadam", "gd", "newton", "lbfgs"}, d.Name) {
			addWorkloads("step %s, "+d.Name, workload{Task: "step", Method: d.Name, LearningRate: json.Number(d.Settings[0].Value())}, "mlp")
		}
	}
	return append(all, listLayerWorkloads(o.shapeSeed)...)
}
