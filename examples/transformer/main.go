// Command transformer trains a character-level language model on a text, and generates from it.
//
//	go run ./examples/transformer [FILE]
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// config holds the dimensions of a transformer.
type config struct{ contextLength, embeddingWidth, headCount, blockCount int }

func main() {
	var text strings.Builder
	for n := 99; n > 0; n-- {
		fmt.Fprintf(&text, "%d green bottles hanging on the wall, and if one should fall there are %d.\n", n, n-1)
	}
	corpus := text.String()
	if len(os.Args) > 1 {
		data, err := os.ReadFile(os.Args[1])
		if err != nil {
			log.Fatal(err)
		}
		corpus = string(data)
	}
	generated, err := trainAndGenerate([]rune(corpus), config{contextLength: 32, embeddingWidth: 64, headCount: 4, blockCount: 2}, 3, 300)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(generated)
}

func newLayers(c config, vocabularySize int) []nn.Layer {
	layers := []nn.Layer{nn.Embedding(vocabularySize, c.embeddingWidth), nn.Positions()}
	for range c.blockCount {
		layers = append(layers,
			nn.Residual(nn.LayerNorm(), nn.Attention{Heads: c.headCount, Causal: true}),
			nn.Residual(nn.LayerNorm(), nn.Dense(4*c.embeddingWidth), nn.GELU(), nn.Dense(c.embeddingWidth)))
	}
	return append(layers, nn.LayerNorm(), nn.Dense(vocabularySize))
}

// trainAndGenerate trains on text, and returns its first window followed by
// generatedLength characters from greedy decoding.
func trainAndGenerate(text []rune, c config, epochs, generatedLength int) (string, error) {
	if len(text) <= c.contextLength {
		return "", fmt.Errorf("expected more than %d characters of text, got %d", c.contextLength, len(text))
	}
	vocabulary := slices.Compact(slices.Sorted(slices.Values(text)))
	tokens := make([]int, len(text))
	for i, character := range text {
		tokens[i], _ = slices.BinarySearch(vocabulary, character)
	}
	// Each window's target is the window shifted by one character.
	var inputs, targets []int
	for i := range len(tokens) - c.contextLength {
		inputs, targets = append(inputs, tokens[i:][:c.contextLength]...), append(targets, tokens[i+1:][:c.contextLength]...)
	}
	newWindowTensor := func(tokens []int) *tensor.Dense {
		return tensor.New(tensor.WithShape(len(tokens)/c.contextLength, c.contextLength), tensor.WithBacking(tokens))
	}
	data, err := datasets.FromTensors(newWindowTensor(inputs), newWindowTensor(targets))
	if err != nil {
		return "", err
	}
	model, err := nn.New(data.Shape(), newLayers(c, len(vocabulary))...)
	if err != nil {
		return "", err
	}
	trainer := nn.Trainer{Method: optim.NewAdam(5e-3), Schedule: optim.OneCycle(0.1), Batch: 32, Epochs: epochs}
	for epoch, err := range trainer.Run(context.Background(), model, data) {
		if err != nil {
			return "", err
		}
		log.Printf("epoch %d: loss %.3f", epoch.Number, epoch.TrainLoss)
	}

	text, tokens = slices.Clone(text[:c.contextLength]), tokens[:c.contextLength]
	for range generatedLength {
		logits, err := model.Predict(newWindowTensor(tokens[len(tokens)-c.contextLength:]))
		if err != nil {
			return "", err
		}
		lastLogits := logits.Float32s()[(c.contextLength-1)*len(vocabulary):]
		nextToken := slices.Index(lastLogits, slices.Max(lastLogits))
		text, tokens = append(text, vocabulary[nextToken]), append(tokens, nextToken)
	}
	return string(text), nil
}
