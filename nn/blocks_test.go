package nn_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func listNames(params []nn.Param) (names []string) {
	for _, p := range params {
		names = append(names, p.Name)
	}
	return names
}

func TestBlockShapesAndParameterNames(t *testing.T) {
	for _, c := range []struct {
		spec          string
		input, output []int
		weightNames   []string
	}{
		{"reshape(3,-1)", []int{15}, []int{3, 5}, nil},
		{"reshape(1,5,3) reshape(-1)", []int{3, 5}, []int{15}, nil},
		{"relu sequential(dense(2) sequential(relu dense(3)))", []int{5}, []int{3}, []string{"1.0.weight", "1.1.1.weight"}},
		{"residual(dense(3) shortcut(dense(3)))", []int{5}, []int{3}, []string{"0.0.weight", "0.shortcut.0.weight"}},
		{"concat(dense(3) concat(dense(2)))", []int{7, 5}, []int{7, 10}, []string{"0.0.weight", "0.1.0.weight"}},
		{"concat(conv(3,1))", []int{2, 5, 7}, []int{5, 5, 7}, []string{"0.0.weight"}},
	} {
		model := must(nn.Load(bytes.NewReader(encodeModel(newModel(nn.Config{}, c.input, c.spec)))))
		names := slices.DeleteFunc(listNames(model.Params()), func(name string) bool { return name[len(name)-4:] == "bias" })
		if model.String() != c.spec || !slices.Equal(model.OutputShape(), c.output) || !slices.Equal(names, c.weightNames) {
			t.Errorf("%s: got spec %q, output shape %v and weights %v", c.spec, model, model.OutputShape(), names)
		}
	}
}

func TestBlockErrors(t *testing.T) {
	for spec, expected := range map[string]string{
		"reshape(2,-1)":                               "does not divide 15 elements",
		"reshape(5)":                                  "expected 5 elements, got 15",
		"reshape(-1,-1)":                              "at most one -1",
		"reshape(0,15)":                               "at least 1",
		"reshape(1.5)":                                "expected a list of integers",
		"shortcut(relu)":                              "last layer of a residual block",
		"groupnorm(2)":                                "5 channels cannot be divided among 2 groups",
		"residual(shortcut(relu) relu)":               "last layer of a residual block",
		"residual(dense(2) shortcut(dense(3)))":       "must preserve the shape (3, 3), but returns (3, 2)",
		"concat(flatten)":                             "may change only axis 1 of the shape (3, 5)",
		"reshape(1,3,5) concat(conv(2,3))":            "may change only axis 0 of the shape (1, 3, 5)",
		"sequential(relu sequential(relu conv(2,3)))": "layer 0.1.1: conv needs images",
	} {
		layers, err := nn.ParseLayers(spec, 0)
		if err == nil {
			_, err = nn.New([]int{3, 5}, layers...)
		}
		expectError(t, err, expected)
	}
}

func TestGroupNormExcludesPadding(t *testing.T) {
	const spec, width = "masking(0) concat(dense(3) rmsnorm) residual(dense(6) shortcut(dense(6,bias=false))) groupnorm(2)", 6
	valid := getValues(newRandomTensor(1, 3, 3))
	expected := getValues(must(newModel(float64Config, []int{3, 3}, spec).Predict(dense.Wrap(valid, []int{1, 3, 3}))))
	// The first example is padded on both sides, and the second is only padding.
	padded := dense.Wrap(slices.Concat(make([]float64, 3), valid, make([]float64, 3+15)), []int{2, 5, 3})
	outputs := must(newModel(float64Config, []int{5, 3}, spec).Predict(padded))
	expectClose(t, "the valid positions", getValues(outputs)[width:4*width], expected, 1e-13)
	if !dense.Vector(outputs).IsFinite() {
		t.Errorf("the outputs contain NaN or Inf: %v", getValues(outputs))
	}
}

func TestSoftmaxLayerTrainsLikeLogits(t *testing.T) {
	data := loadDigits(50)
	var weights [2][]float64
	for i, spec := range []string{"dense(10)", "dense(10) softmax"} {
		model := newModel(float64Config, data.Shape(), spec)
		must(nn.Trainer{Method: optim.NewSGD(0.1), Batch: 10, Epochs: 1}.Fit(t.Context(), model, data))
		weights[i] = model.Weights().Float64s()
	}
	expectClose(t, "the weights", weights[1], weights[0], 1e-13)
}
