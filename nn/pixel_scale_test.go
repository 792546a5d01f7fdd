package nn_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"reflect"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// Every entry point must give the network the values that it was trained on.
// The targets are zero, so the loss is the square of the output.
func TestPixelScaleMatchesTraining(t *testing.T) {
	const side = 16
	pixels, unitPixels := make([]uint8, side*side), make([]float64, side*side)
	for i := range pixels {
		pixels[i], unitPixels[i] = uint8(i), float64(i)/255
	}
	int32Pixels := make([]int32, len(pixels))
	for i, x := range pixels {
		int32Pixels[i] = int32(x)
	}
	gray := &image.Gray{Pix: pixels, Stride: side, Rect: image.Rect(0, 0, side, side)}
	var file bytes.Buffer
	must(0, png.Encode(&file, gray))

	for _, shape := range []tensor.Shape{{1, side, side}, {side, side}, {side * side}} {
		newBatch := func(backing any) *tensor.Dense {
			return tensor.New(tensor.WithShape(append([]int{1}, shape...)...), tensor.WithBacking(backing))
		}
		newSet := func(backing any) *datasets.Set {
			return must(datasets.FromTensors(newBatch(backing), dense.Zeros(tensor.Float64, []int{1, 1})))
		}
		byteFloats := dense.Convert[float64](pixels)
		for _, c := range []struct{ training, networkInput any }{
			{pixels, byteFloats}, {int32Pixels, byteFloats}, {byteFloats, byteFloats}, {unitPixels, unitPixels},
		} {
			trained := must(nn.Config{Dtype: tensor.Float64}.New(shape, nn.Flatten(), nn.Dense(1)))
			must(must(nn.Trainer{Method: optim.NewAdam(1e-6)}.Online(trained)).Step(t.Context(), newSet(c.training)))
			for _, model := range []*nn.Model{trained, must(nn.Load(bytes.NewReader(encodeModel(trained))))} {
				expected := must(model.Predict(newBatch(c.networkInput))).Float64s()
				name := fmt.Sprintf("shape %v, trained on %T", shape, c.training)
				integerPixels := []any{pixels, int32Pixels}
				if len(shape) != 3 && reflect.DeepEqual(c.training, unitPixels) { // See TestIntegerFeaturesAreNotScaledAsPixels.
					integerPixels = integerPixels[:1]
				}
				for _, integers := range integerPixels {
					expectClose(t, name+": Predict", must(model.Predict(newBatch(integers))).Float64s(), expected, 1e-9)
					loss := must(model.Evaluate(t.Context(), newSet(integers), nil)).Loss
					expectClose(t, name+": Evaluate", []float64{math.Sqrt(loss)}, []float64{math.Abs(expected[0])}, 1e-9)
				}
				if len(shape) == 3 {
					expectClose(t, name+": AnswerImages", must(model.AnswerImages(gray))[0].Values, expected, 1e-9)
					for answer, err := range model.AnswerFile(bytes.NewReader(file.Bytes()), datasets.Format{}) {
						expectClose(t, name+": AnswerFile", must(answer, err).Values, expected, 1e-9)
					}
				}
			}
		}
	}
}

func TestSetFromFilesUsesModelPixelScale(t *testing.T) {
	_, fromFiles, err := sample.MNIST()
	fromFiles = must(fromFiles, err).Head(20)
	x, y, err := fromFiles.Tensors(tensor.Float64)
	pixels, labels := make([]uint8, must(x, err).Size()), make([]int, y.Size())
	for i, value := range x.Float64s() {
		pixels[i] = uint8(math.Round(255 * value))
	}
	for i, label := range y.Float64s() {
		labels[i] = int(label)
	}
	fromBytes := must(datasets.FromTensors(tensor.New(tensor.WithShape(x.Shape()...), tensor.WithBacking(pixels)), tensor.New(tensor.WithBacking(labels))))
	for name, train := range map[string]*datasets.Set{"files": fromFiles, "bytes": fromBytes} {
		model := must(nn.Config{Dtype: tensor.Float64}.New(train.Shape(), nn.Flatten(), nn.Dense(10)))
		must(nn.Trainer{Method: optim.NewAdam(1e-3), Batch: 10, Epochs: 1}.Fit(t.Context(), model, train))
		fileLoss, byteLoss := must(model.Evaluate(t.Context(), fromFiles, nil)).Loss, must(model.Evaluate(t.Context(), fromBytes, nil)).Loss
		expectClose(t, "trained on "+name, []float64{fileLoss}, []float64{byteLoss}, 1e-9)
	}
}

func TestImageTensorLabelsMatchClassesByIndex(t *testing.T) {
	indexed := must(datasets.FromTensors(dense.Zeros(tensor.Float32, []int{2, 1, 2, 2}), tensor.New(tensor.WithBacking([]int{0, 1}))))
	named := must(indexed.WithClasses("cat", "dog"))
	for _, sets := range [][2]*datasets.Set{{indexed, named}, {named, indexed}} {
		model := must(nn.New(indexed.Shape(), nn.Flatten(), nn.Dense(2)))
		must(nn.Trainer{Method: optim.NewAdam(1e-3), Batch: 2, Epochs: 1}.Fit(t.Context(), model, sets[0]))
		if _, err := model.Evaluate(t.Context(), sets[1], nil); err != nil {
			t.Errorf("trained on classes %q: %v", sets[0].Classes(), err)
		}
	}
}
