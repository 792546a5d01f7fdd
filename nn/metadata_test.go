package nn_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// readTable returns a set of 40 rows, whose cells formatRow joins with commas.
func readTable(t *testing.T, header, target string, formatRow func(i int) string) *datasets.Set {
	t.Helper()
	lines := []string{header}
	for i := range 40 {
		lines = append(lines, formatRow(i))
	}
	path := filepath.Join(t.TempDir(), "table.csv")
	must(0, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	return must(must(datasets.Read(path, datasets.Options{Target: target})).Prepare(datasets.Split{})).Train
}

// readLineTable returns the points of target = slope·x + intercept, for x from 0 to 9.75.
func readLineTable(t *testing.T, target string, slope, intercept float64) *datasets.Set {
	return readTable(t, "x,"+target, target, func(i int) string {
		return fmt.Sprintf("%v,%v", float64(i)/4, slope*float64(i)/4+intercept)
	})
}

func fitExactly(t *testing.T, model *nn.Model, data *datasets.Set) *nn.Model {
	must(nn.Trainer{Method: optim.NewNewton(), Batch: nn.FullBatch, Epochs: 10}.Fit(t.Context(), model, data))
	return model
}

func TestLoadWeightsReplacesTrainedScales(t *testing.T) {
	model := fitExactly(t, must(float64Config.New([]int{1}, nn.Dense(1))), readLineTable(t, "y", 2, 0.1))
	source := fitExactly(t, must(float64Config.New([]int{1}, nn.Dense(1))), readLineTable(t, "y", 5, 100.1))
	must(0, model.LoadWeights(bytes.NewReader(encodeModel(source))))
	expectClose(t, "prediction", must(model.AnswerRecords(map[string]string{"x": "5"}))[0].Values, []float64{125.1}, 1e-6)
}

func TestFailedRunLeavesMetadataUnchanged(t *testing.T) {
	data := readTable(t, "x,kind", "kind", func(i int) string { return fmt.Sprintf("%v,%s", float64(i)/4, []string{"cat", "dog"}[i/20]) })
	model := newModel(nn.Config{}, data.Shape(), "dense(2)")
	original := encodeModel(model)
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	trainer := nn.Trainer{Method: optim.NewSGD(0.1), Batch: 8, Epochs: 1}
	_, cancelErr := trainer.Fit(canceled, model, data)
	trainer.Loss = nn.LossFunc(func(output, _ graph.Node) graph.Node { return output.Sum().Scale(0).Log() })
	_, fitErr := trainer.Fit(t.Context(), model, data)
	_, stepErr := must(trainer.Online(model)).Step(t.Context(), data)
	if cancelErr == nil || fitErr == nil || stepErr == nil || !bytes.Equal(encodeModel(model), original) {
		t.Errorf("got errors %v, %v and %v, and classes %q; expected three errors and an unchanged model", cancelErr, fitErr, stepErr, model.Classes())
	}
}

func TestOnlineLossHasTargetUnitsFromFirstStep(t *testing.T) {
	data := readLineTable(t, "y", 50, 0.1)
	model := must(float64Config.New(data.Shape(), nn.Dense(1)))
	learner := must(nn.Trainer{Method: optim.NewSGD(0)}.Online(model))
	firstLoss := must(learner.Step(t.Context(), data))
	rmse := must(model.Evaluate(t.Context(), data, nil)).RMSE
	expectClose(t, "first loss", []float64{firstLoss}, []float64{rmse * rmse}, 1e-12)
}

func TestRetrainingOnAnotherTargetRecordsIt(t *testing.T) {
	model := fitExactly(t, must(float64Config.New([]int{1}, nn.Dense(1))), readLineTable(t, "price", 2, 0.1))
	model = must(nn.Load(bytes.NewReader(encodeModel(fitExactly(t, model, readLineTable(t, "weight", 5, 100.1))))))
	expectClose(t, "prediction", must(model.AnswerRecords(map[string]string{"x": "5"}))[0].Values, []float64{125.1}, 1e-6)
	if target := model.Preparation().Target; target.Name != "weight" || target.Scales[0].Mean < 100 {
		t.Errorf("got target %+v, expected weight with a mean above 100", target)
	}

	fitExactly(t, model, readTable(t, "size,x", "size", func(i int) string { return fmt.Sprintf("%s,%v", []string{"small", "large"}[i/20], float64(i)/4) }))
	model = must(nn.Load(bytes.NewReader(encodeModel(model))))
	if answers := must(model.AnswerRecords(map[string]string{"x": "0"}, map[string]string{"x": "9"})); answers[0].Class != "small" || answers[1].Class != "large" {
		t.Errorf("got %+v, expected the classes small and large", answers)
	}
}

func TestModelOfTensorsTrainsOnTable(t *testing.T) {
	for _, width := range []int{3, 256} { // 256 features could be a square image.
		inputs := newRandomTensor(1, 40, width)
		labels := tensor.New(tensor.WithBacking(slices.Repeat([]int{0, 1}, 20)))
		model, trainer := must(nn.New([]int{width}, nn.Dense(2))), nn.Trainer{Method: optim.NewAdam(0.1), Batch: 8, Epochs: 20}
		must(trainer.Fit(t.Context(), model, must(datasets.FromTensors(inputs, labels))))

		header, firstRecord := "kind", map[string]string{}
		for j := range width {
			header += fmt.Sprint(",c", j)
			firstRecord[fmt.Sprint("c", j)] = fmt.Sprint(inputs.Float64s()[j])
		}
		table := readTable(t, header, "kind", func(i int) string {
			row := []string{"dog", "cat"}[i%2]
			for _, x := range inputs.Float64s()[i*width:][:width] {
				row += fmt.Sprint(",", x+float64(10*(i%2)))
			}
			return row
		})
		must(trainer.Fit(t.Context(), model, table))
		if class := must(model.AnswerRecords(firstRecord))[0].Class; class != "dog" {
			t.Errorf("%d features: got class %q, expected dog", width, class)
		}
	}
}

// readImageDirectory returns 12 images of 4×4 pixels in the classes "a" and "b".
func readImageDirectory(t *testing.T, newImage func(class, index int) image.Image) *datasets.Set {
	t.Helper()
	directory := t.TempDir()
	for i := range 12 {
		var file bytes.Buffer
		must(0, png.Encode(&file, newImage(i%2, i)))
		path := filepath.Join(directory, []string{"a", "b"}[i%2], fmt.Sprint(i, ".png"))
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, file.Bytes(), 0o600))
	}
	return must(must(datasets.Read(directory, datasets.Options{})).Prepare(datasets.Split{})).Train
}

// newImageMaker returns images in which the class sets the row that has the foreground color.
func newImageMaker(newCanvas func(image.Rectangle) draw.Image, foreground color.Color) func(class, index int) image.Image {
	return func(class, index int) image.Image {
		canvas := newCanvas(image.Rect(0, 0, 4, 4))
		draw.Draw(canvas, image.Rect(index%3, class, 4, class+1), image.NewUniform(foreground), image.Point{}, draw.Src)
		return canvas
	}
}

var newGrayImage = newImageMaker(func(r image.Rectangle) draw.Image { return image.NewGray(r) }, color.White)

func TestRetrainingTakesEncodingOfNewImages(t *testing.T) {
	for name, newImage := range map[string]func(class, index int) image.Image{
		"16-bit":               newImageMaker(func(r image.Rectangle) draw.Image { return image.NewGray16(r) }, color.Gray16{Y: 200}),
		"white on transparent": newImageMaker(func(r image.Rectangle) draw.Image { return image.NewNRGBA(r) }, color.White),
		"black on transparent": newImageMaker(func(r image.Rectangle) draw.Image { return image.NewNRGBA(r) }, color.Black),
	} {
		original := readImageDirectory(t, newGrayImage)
		model, trainer := must(nn.New(original.Shape(), nn.Dense(2))), nn.Trainer{Method: optim.NewAdam(0.1), Batch: 4, Epochs: 30}
		must(trainer.Fit(t.Context(), model, original))
		must(trainer.Fit(t.Context(), model, readImageDirectory(t, newImage)))
		answers := must(must(nn.Load(bytes.NewReader(encodeModel(model)))).AnswerImages(newImage(0, 0), newImage(1, 0)))
		if answers[0].Class != "a" || answers[1].Class != "b" {
			t.Errorf("%s: got %+v, expected the classes a and b", name, answers)
		}
	}
}

func TestRetrainingErrorsNameTheColumnThatDiffers(t *testing.T) {
	readColumns := func(header string, categories ...string) *datasets.Set {
		return readTable(t, header, "y", func(i int) string {
			return fmt.Sprintf("%v,%v,%s,%v", math.Sin(float64(i)), math.Cos(float64(i)), categories[i%len(categories)], float64(i)/4)
		})
	}
	data := readColumns("a,b,group,y", "p", "q", "r")
	model := fitExactly(t, must(nn.New(data.Shape(), nn.Dense(1))), data)
	trainer := nn.Trainer{Method: optim.NewSGD(0.1), Batch: 8, Epochs: 1}
	_, err := trainer.Fit(t.Context(), model, readColumns("b,a,group,y", "p", "q", "r"))
	expectError(t, err, `input column 1 is "b", but the model was trained with "a"`)
	_, err = trainer.Fit(t.Context(), model, readColumns("a,b,group,y", "p", "q", "s"))
	expectError(t, err, `column "group" has the categories "p, q, s"`)
	narrower := must(nn.New(readColumns("a,b,group,y", "p", "q").Shape(), nn.Dense(1)))
	expectError(t, narrower.LoadWeights(bytes.NewReader(encodeModel(model))), "its table had 5 features, not 4")
}
