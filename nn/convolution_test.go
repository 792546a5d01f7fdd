package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
)

func ExampleConv1D() {
	model, err := nn.New([]int{40, 3}, nn.Conv1D{Channels: 8, Kernel: 5, Pad: 2, Stride: 2}, nn.ReLU(), nn.MaxPool1D(2))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(model)
	// Output: conv1d(8,5,pad=2,stride=2) relu maxpool1d(2)
}

func ExampleConvTranspose2D() {
	model, err := nn.New([]int{4, 7, 7},
		nn.Conv2D{Channels: 4, KernelHW: [2]int{3, 5}, PadHW: [2]int{1, 2}, Groups: 4},
		nn.ConvTranspose2D{Channels: 1, Kernel: 4, Pad: 1, Stride: 2})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(model)
	// Output: conv(4,3x5,pad=1x2,groups=4) convtranspose(1,4,pad=1,stride=2)
}

// evalSequenceLayer returns the output of a layer for one sequence, in which zeros are padding, and its mask.
func evalSequenceLayer(layerSpec string, sequence []float64) (output, mask []float64) {
	var maskNode graph.Node
	captureMask := nn.LayerFunc(func(s *nn.Scope, x graph.Node) graph.Node {
		maskNode, _ = s.Mask(x)
		return x
	})
	// The dense layer makes the padding nonzero.
	layers := append(must(nn.ParseLayers("masking(0) dense(2) "+layerSpec, 0)), captureMask)
	g, model := graph.New(tensor.Float64), must(float64Config.New([]int{len(sequence), 1}, layers...))
	y := model.Bind(g).Forward(g.Const(tensor.New(tensor.WithShape(1, len(sequence), 1), tensor.WithBacking(sequence))))
	results := must(graph.Eval(y, maskNode))
	return getValues(results[0]), getValues(results[1])
}

func TestSequenceWindowsIgnorePadding(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 80 {
		size, stride, dilation := 1+rng.IntN(4), 1+rng.IntN(3), 1+rng.IntN(2)
		layerSpec := []string{
			fmt.Sprintf("conv1d(2,%d,%d,%d,%d)", size, rng.IntN(5), stride, dilation),
			fmt.Sprintf("maxpool1d(%d,%d,%d)", size, stride, rng.IntN(size)),
			fmt.Sprintf("avgpool1d(%d,%d,%d)", size, stride, rng.IntN(size)),
			fmt.Sprintf("upsample(%d)", size),
		}[i%4]
		sequence := getValues(newRandomTensor(uint64(i), 1+size*dilation+rng.IntN(5)))
		expected, _ := evalSequenceLayer(layerSpec, sequence)
		output, mask := evalSequenceLayer(layerSpec, slices.Concat(make([]float64, stride*rng.IntN(3)), sequence, make([]float64, rng.IntN(9))))
		var validOutputs []float64
		for j, y := range output {
			if math.IsNaN(y) || math.IsInf(y, 0) {
				t.Fatalf("%s: element %d is %v", layerSpec, j, y)
			}
			if mask[j/2] == 1 {
				validOutputs = append(validOutputs, y)
			}
		}
		expectClose(t, layerSpec, validOutputs, expected, 0)
	}
}

func TestConvolutionErrors(t *testing.T) {
	image, sequence := []int{4, 5, 5}, []int{5, 4}
	for _, c := range []struct {
		layerSpec string
		input     []int
		expected  string
	}{
		{"conv(4,3x)", image, "kernel must be a number"},
		{"conv(4,3x0)", image, "kernel must be an integer from 1"},
		{"conv(4,1x2x3)", image, "kernel must be a number"},
		{"conv1d(4,3x3)", sequence, "kernel must be a number"},
		{"conv(6,3,groups=3)", image, "groups that divide its 4 input channels and 6 output channels"},
		{"conv1d(6,3,groups=4)", sequence, "groups that divide its 4 input channels and 6 output channels"},
		{"conv(4,3,dilation=3)", image, "a window of 7×7 does not fit"},
		{"conv1d(4,3,dilation=3)", sequence, "at least 7 positions, not 5"},
		{"conv1d(4,3)", []int{5}, "conv1d needs sequences"},
		{"convtranspose(4,3)", sequence, "convtranspose needs images"},
		{"convtranspose(4,3,pad=4)", image, "give an output of -1×-1 pixels"},
		{"convtranspose(4,3,stride=2,output_padding=2)", image, "output padding [2 2] must be"},
		{"maxpool1d(2)", image, "maxpool1d(2) needs sequences"},
		{"maxpool1d(2,pad=2)", sequence, "must be less than the window size"},
		{"upsample(2)", []int{5}, "upsample needs images or sequences"},
		{"upsample(2000000000)", image, "more than the limit"},
	} {
		layers, err := nn.ParseLayers(c.layerSpec, 0)
		if err == nil {
			_, err = nn.New(c.input, layers...)
		}
		expectError(t, err, c.expected)
	}
}
