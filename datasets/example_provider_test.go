package datasets_test

import (
	"fmt"
	"log"
	"math"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
)

// sineWindows generates windows of a sine wave, each with the next value as its target.
type sineWindows struct{}

func (sineWindows) Describe() datasets.ProviderInfo {
	return datasets.ProviderInfo{Len: 1_000_000, InputShape: tensor.Shape{3}}
}

func (sineWindows) ReadExample(index int, input, target []float64) error {
	for i := range input {
		input[i] = math.Sin(float64(index + i))
	}
	target[0] = math.Sin(float64(index + len(input)))
	return nil
}

func ExampleFromProvider() {
	data, err := datasets.FromProvider(sineWindows{})
	if err != nil {
		log.Fatal(err)
	}
	inputs, targets, err := data.Head(1).Tensors(tensor.Float64)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d examples; %.2f is followed by %.2f\n", data.Len(), inputs.Float64s(), targets.Float64s())
	// Output: 1000000 examples; [0.00 0.84 0.91] is followed by [0.14]
}
