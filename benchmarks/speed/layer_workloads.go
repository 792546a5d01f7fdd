package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// layerTask is the task of a training step on random data. Only descent and PyTorch run it.
const layerTask = "layer"

// classCount is the output width of the layer workloads that classify.
const classCount = 10

// A layerList draws the sizes of the layer workloads, and collects them.
type layerList struct {
	rng       *rand.Rand
	workloads []workload
}

// listLayerWorkloads returns a small model for each kind of layer, with sizes that depend on seed.
func listLayerWorkloads(seed uint64) []workload {
	l := layerList{rng: rand.New(rand.NewPCG(seed, 1))}
	l.addRecurrentModels()
	l.addSequenceConvModels()
	l.addImageModels()
	l.addVectorModels()
	l.addSparseModels()
	return l.workloads
}

// sampleInt returns an integer in [low, high].
func (l *layerList) sampleInt(low, high int) int { return low + l.rng.IntN(high-low+1) }

// addModel adds an Adam workload with an epoch of 32 batches, and returns it for modification until the next call.
func (l *layerList) addModel(name string, inputShape []int, layersFormat string, sizes ...any) *workload {
	batchSize := l.sampleInt(24, 72)
	l.workloads = append(l.workloads, workload{
		name: "layer " + name, Task: layerTask, Layers: fmt.Sprintf(layersFormat, sizes...), BatchSize: batchSize,
		Method: "adam", LearningRate: "1e-3", InputShape: inputShape, ExampleCount: 32 * batchSize,
	})
	return &l.workloads[len(l.workloads)-1]
}

func (l *layerList) addPreset(name string, inputShape []int) {
	layers := name // ParseLayers reports an unknown preset.
	for _, preset := range nn.Presets() {
		if preset.Name == name {
			layers = preset.Layers
		}
	}
	l.addModel("preset "+name, inputShape, "%s dense(%d)", layers, classCount)
}

func (l *layerList) addRecurrentModels() {
	sampleShape := func() []int { return []int{l.sampleInt(30, 80), l.sampleInt(4, 40)} }
	for _, cell := range []string{"lstm", "gru", "rnn"} {
		l.addModel(cell+", small", sampleShape(), "%s(%d) dense(%d)", cell, l.sampleInt(12, 48), classCount)
		l.addModel(cell+", large", sampleShape(), "%s(%d) dense(%d)", cell, l.sampleInt(160, 300), classCount)
	}
	l.addModel("lstm, bidirectional", sampleShape(), "lstm(%d,bidirectional) dense(%d)", l.sampleInt(48, 128), classCount)
	tokenCount := l.sampleInt(500, 2000)
	w := l.addModel("lstm, padded", sampleShape()[:1], "embedding(%d,%d,padding_idx=0) lstm(%d) dense(%d)",
		tokenCount, l.sampleInt(16, 64), l.sampleInt(48, 128), classCount)
	w.TokenCount, w.Variant = tokenCount, paddedVariant
	l.addPreset("gru", sampleShape())
}

func (l *layerList) addSequenceConvModels() {
	sampleShape := func() []int { return []int{l.sampleInt(80, 250), l.sampleInt(3, 16)} }
	for _, model := range [][2]string{
		{"conv1d", "conv1d(%[1]d,5,pad=2) relu conv1d(%[2]d,5,pad=2) relu"},
		{"conv1d, dilated", "conv1d(%[1]d,3,pad=2,dilation=2) relu conv1d(%[2]d,3,pad=4,dilation=4) relu conv1d(%[2]d,3,pad=8,dilation=8) relu"},
		{"maxpool1d", "conv1d(%[1]d,3,pad=1) relu maxpool1d(2) conv1d(%[2]d,3,pad=1) relu maxpool1d(3,2)"},
		{"avgpool1d", "conv1d(%[1]d,3,pad=1) relu avgpool1d(2) conv1d(%[2]d,3,pad=1) relu avgpool1d(3,2)"},
	} {
		l.addModel(model[0], sampleShape(), model[1]+" globalavgpool dense(%[3]d)", l.sampleInt(16, 48), l.sampleInt(32, 80), classCount)
	}
	l.addPreset("cnn1d", sampleShape())
}

func (l *layerList) addImageModels() {
	const stem, head = "conv(%[1]d,3,pad=1) relu ", " relu globalavgpool dense(%[3]d)"
	sampleShape := func() []int { return []int{3, 4 * l.sampleInt(5, 8), 4 * l.sampleInt(5, 8)} } // Two strides of 2 divide the lengths.
	for _, model := range [][2]string{
		{"conv, dilated", stem + "conv(%[2]d,3,pad=2,dilation=2)" + head},
		{"conv, grouped", stem + "conv(%[2]d,3,pad=1,groups=4)" + head},
		{"conv, depthwise", stem + "conv(%[1]d,3,pad=1,groups=%[1]d) relu conv(%[2]d,1)" + head},
		{"conv, rectangular", stem + "conv(%[2]d,1x5,pad=0x2) relu conv(%[2]d,5x1,pad=2x0)" + head},
		{"groupnorm", "conv(%[1]d,3,pad=1) groupnorm(4) silu conv(%[2]d,3,pad=1,stride=2) groupnorm(4)" + head},
		{"upsample and concat", stem + "concat(maxpool(2) conv(%[2]d,3,pad=1) relu upsample(2)) conv(%[1]d,3,pad=1) relu conv(1,1)"},
		{"convtranspose", "conv(%[2]d,4,stride=4) relu convtranspose(%[1]d,4,pad=1,stride=2) relu convtranspose(3,4,pad=1,stride=2)"},
	} {
		l.addModel(model[0], sampleShape(), model[1], 4*l.sampleInt(4, 8), 4*l.sampleInt(6, 16), classCount)
	}
	l.addPreset("resnet", sampleShape())
}

func (l *layerList) addVectorModels() {
	for _, model := range [][2]string{{"rmsnorm", "rmsnorm silu"}, {"softmax", "softmax"}} {
		l.addModel(model[0], []int{l.sampleInt(20, 100)}, "dense(%[2]d) %[1]s dense(%[3]d) %[1]s dense(%[4]d)",
			model[1], l.sampleInt(100, 400), l.sampleInt(100, 400), classCount)
	}
}

// addSparseModels adds workloads that differ only in the optimizer and in the row count of the embedding.
func (l *layerList) addSparseModels() {
	length, width, batchSize := l.sampleInt(4, 12), l.sampleInt(16, 48), l.sampleInt(128, 384)
	for _, methodName := range []string{"sgd", "adagrad", "lazyadam"} {
		for _, rowCount := range []int{1_000, 1_000_000} {
			w := l.addModel(fmt.Sprintf("sparse embedding, %s, %d rows", methodName, rowCount), []int{length},
				"embedding(%d,%d) flatten dense(%d)", rowCount, width, classCount)
			w.Method, w.LearningRate = methodName, findDefaultRate(methodName)
			w.TokenCount, w.BatchSize, w.ExampleCount = rowCount, batchSize, 1024*batchSize // An epoch reads most rows.
		}
	}
}

// findDefaultRate returns the default learning rate of a method, or "" if methodName is unknown.
func findDefaultRate(methodName string) json.Number {
	for _, method := range optim.Methods() {
		if d := method.Describe(); d.Name == methodName {
			return json.Number(d.Settings[0].Value())
		}
	}
	return ""
}
