package nn_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

func newRegressionSet() *datasets.Set {
	return must(datasets.FromTensors(newRandomTensor(1, 21, 3), newRandomTensor(2, 21, 2)))
}

// trainBackbone returns a standardized model with running statistics and shared weights.
func trainBackbone(t *testing.T, seed uint64) *nn.Model {
	t.Helper()
	config := nn.Config{Dtype: tensor.Float64, Seed: seed, Standardize: &nn.Standardization{Mean: 0.3, StdDev: 1.7}}
	model := newModel(config, []int{3}, "dense(5) batchnorm residual(dense(5) batchnorm dropout(0.1)) shared(tied,dense(5)) shared(tied,dense(5)) dense(2)")
	must(nn.Trainer{Method: optim.NewAdam(0.01), Batch: 7, Epochs: 2}.Fit(t.Context(), model, newRegressionSet()))
	return model
}

func copyTensorsByName(model *nn.Model) map[string][]float64 {
	values := map[string][]float64{}
	for _, p := range slices.Concat(model.Params(), model.Buffers()) {
		values[p.Name] = getValues(p.Value)
	}
	return values
}

func TestModelAsLayerPredictsLikeTheModel(t *testing.T) {
	backbone, x := trainBackbone(t, 1), newRandomTensor(3, 4, 3)
	expected, layers := getValues(must(backbone.Predict(x))), must(backbone.Layers())
	if actual := fmt.Sprint(layers); actual != "["+backbone.String()+"]" {
		t.Errorf("the layers print as %s", actual)
	}
	var models []*nn.Model
	for _, layers := range [][]nn.Layer{
		{backbone},
		{nn.Frozen(backbone)},
		{nn.Flatten(), nn.Sequential(nn.Flatten(), backbone)},
		{must(float64Config.New([]int{3}, nn.Frozen(backbone)))},
		layers,
		{nn.Sequential(layers[:2]...), nn.Flatten(), nn.Frozen(nn.Sequential(layers[2:]...))},
	} {
		models = append(models, must(float64Config.New([]int{3}, layers...)))
	}
	float32Model := must(nn.New([]int{3}, backbone))
	backbone.Weights().Clear() // The new models must not depend on it.
	expectClose(t, "float32", getValues(must(float32Model.Predict(x))), expected, 1e-5)
	for _, model := range models {
		for _, copied := range []*nn.Model{model, must(model.Clone()), must(model.Freeze("0")), must(nn.Load(bytes.NewReader(encodeModel(model))))} {
			expectClose(t, model.String(), getValues(must(copied.Predict(x))), expected, 1e-14)
		}
	}
	if trainable, frozen := models[0].Weights().Len(), models[1].Weights().Len(); trainable != backbone.Weights().Len() || frozen != 0 {
		t.Errorf("got %d trainable weights, and %d if frozen", trainable, frozen)
	}
}

func TestPretrainedLayerErrors(t *testing.T) {
	backbone := trainBackbone(t, 1)
	layers, standardized := must(backbone.Layers()), nn.Config{Standardize: &nn.Standardization{StdDev: 2}}
	getError := func(_ *nn.Model, err error) error { return err }
	expectError(t, getError(nn.New([]int{4}, backbone)), "0.0.weight was trained with shape (3, 5), but the layer's input now needs (4, 5)")
	expectError(t, getError(nn.New([]int{3}, (*nn.Model)(nil))), "the model is nil")
	expectError(t, getError(standardized.New([]int{3}, backbone)), "set only one")
	expectError(t, getError(nn.New([]int{5}, layers[3], must(trainBackbone(t, 2).Layers())[3])), "different values for the shared tensor tied.weight")
	expectError(t, getError(backbone.ReplaceHead(7)), "must keep from 1 to all 6 layers")
	expectError(t, getError(backbone.ReplaceHead(-6)), "must keep from 1 to all 6 layers")
	expectError(t, getError(backbone.Freeze("2.3")), "no such layer")
	expectError(t, getError(backbone.Freeze("4")), "only some of the layers that share tied.weight")

	untrained := newModel(float64Config, []int{3}, backbone.String())
	block := nn.Frozen(untrained)
	if err := untrained.LoadWeights(bytes.NewReader(encodeModel(backbone))); err != nil {
		t.Fatal(err)
	}
	expectError(t, getError(nn.New([]int{3}, block)), "load the weights first")
}

func TestFreezeByName(t *testing.T) {
	backbone := trainBackbone(t, 1)
	if names := listNames(must(backbone.Freeze("tied", "0", "1", "2")).Params()); !slices.Equal(names, []string{"5.weight", "5.bias"}) {
		t.Errorf("the trainable tensors are %v", names)
	}
	named := must(float64Config.NewNamed(map[string]tensor.Shape{"x": {3}}, func(s *nn.Scope, inputs nn.Nodes) nn.Nodes {
		return nn.Nodes{"features": s.Apply("backbone", backbone, inputs["x"]), "y": s.Apply("head", nn.Dense(1), inputs["x"])}
	}))
	frozen, x := must(named.Freeze("backbone")), newRandomTensor(3, 4, 3)
	if names := listNames(frozen.Params()); !slices.Equal(names, []string{"head.weight", "head.bias"}) {
		t.Errorf("the trainable tensors of the named model are %v", names)
	}
	outputs := must(frozen.PredictNamed(map[string]*tensor.Dense{"x": x}))
	expectClose(t, "the features", getValues(outputs["features"]), getValues(must(backbone.Predict(x))), 1e-14)
	_, err := named.Layers()
	expectError(t, err, "named inputs")
}

func TestFrozenLayersKeepTheirBits(t *testing.T) {
	backbone, data := trainBackbone(t, 1), newRegressionSet()
	original := copyTensorsByName(backbone)
	for _, method := range []string{"adamw(lr=0.01,weight_decay=0.1)", "sgd(lr=0.01,average=0.9)", "newton", "lbfgs"} {
		fitModel := func(path string, epochs int) *nn.Model {
			model := must(must(backbone.Freeze("0", "1", "2.1")).ReplaceHead(-1, nn.Tanh(), nn.Dense(2)))
			trainer := nn.Trainer{Method: must(optim.Parse(method)), L2: 0.1, Batch: 7, Epochs: epochs, Checkpoint: path, Resume: path != ""}
			must(trainer.Fit(t.Context(), model, data))
			return model
		}
		path := filepath.Join(t.TempDir(), "model")
		fitModel(path, 1)
		resumed, uninterrupted := fitModel(path, 2), copyTensorsByName(fitModel("", 2))
		for name, values := range copyTensorsByName(resumed) {
			expectClose(t, method+" resumed "+name, values, uninterrupted[name], 0)
			isFrozen := name[0] == '0' || name[0] == '1' || strings.HasPrefix(name, "2.1.")
			if slices.Equal(values, original[name]) != isFrozen {
				t.Errorf("%s: %s is frozen: %v, but changed: %v", method, name, isFrozen, isFrozen)
			}
		}
		if names := listNames(must(resumed.Freeze()).Buffers()); len(names) != 4 {
			t.Errorf("after unfreezing, the buffers are %v, expected only running statistics", names)
		}
	}
}

// prepareOffsetTable returns a table whose column x has the given offset, prepared for a target.
func prepareOffsetTable(t *testing.T, target string, offset int) *datasets.Set {
	t.Helper()
	text := "x,kind,price\n"
	if target != "price" {
		text = target + ",x,kind\n"
	}
	for i := range 30 {
		if target == "price" {
			text += fmt.Sprintf("%d.5,%c,%d.5\n", offset+i, 'a'+i%2, 1000+7*i)
		} else {
			text += fmt.Sprintf("%s%d,%d.5,%c\n", target, i%3, offset+i, 'a'+i%2)
		}
	}
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(must(datasets.Read(path, datasets.Options{Target: target})).Prepare(datasets.Split{})).Train
}

func TestNewHeadKeepsOnlyTheInputPreprocessing(t *testing.T) {
	trainer := nn.Trainer{Method: optim.NewSGD(0), Batch: 10, Epochs: 1}
	for _, c := range []struct {
		oldTarget, newTarget string
		oldWidth, newWidth   int
	}{{"price", "color", 1, 3}, {"color", "price", 3, 1}, {"color", "size", 3, 3}} {
		oldData, newData := prepareOffsetTable(t, c.oldTarget, 100), prepareOffsetTable(t, c.newTarget, 500)
		backbone := must(float64Config.New(oldData.Shape(), nn.Dense(4), nn.Dense(c.oldWidth)))
		must(trainer.Fit(t.Context(), backbone, oldData))
		loaded := must(float64Config.New(oldData.Shape(), nn.Dense(4), nn.Dense(c.newWidth)))
		if err := loaded.LoadWeightsWith(bytes.NewReader(encodeModel(backbone)), nn.LoadOptions{SkipHead: true}); err != nil {
			t.Fatal(err)
		}
		x := must(backbone.Preparation().Records(map[string]string{"x": "110", "kind": "b"}))
		for _, model := range []*nn.Model{
			must(backbone.ReplaceHead(1, nn.Dense(c.newWidth))), loaded, must(float64Config.New(oldData.Shape(), nn.Frozen(backbone), nn.Dense(c.newWidth))),
		} {
			model = must(nn.Load(bytes.NewReader(encodeModel(model))))
			output := getValues(must(model.Predict(must(model.Preparation().Records(map[string]string{"x": "110", "kind": "b"})))))
			if model.Classes() != nil || slices.Max(output) > 5 || slices.Min(output) < -5 {
				t.Errorf("%v: the untrained head has classes %v and outputs %v", c, model.Classes(), output)
			}
			must(trainer.Fit(t.Context(), model, newData))
			model = must(nn.Load(bytes.NewReader(encodeModel(model))))
			actual, expected := model.Preparation(), newData.Preparation()
			if !slices.Equal(actual.Columns[0].Scales, backbone.Preparation().Columns[0].Scales) ||
				!slices.Equal(actual.Target.Scales, expected.Target.Scales) || !slices.Equal(model.Classes(), newData.Classes()) {
				t.Errorf("%v: got preparation %+v and classes %v", c, actual, model.Classes())
			}
			must(model.Predict(x))
		}
	}
}

func TestLoadOptions(t *testing.T) {
	source := newModel(nn.Config{Dtype: tensor.Float64, Seed: 1}, []int{3}, "dense(3) relu dense(3)")
	stored, sourceValues := must(modelfile.Read(bytes.NewReader(encodeModel(source)))).Tensors, copyTensorsByName(source)
	archive := modelfile.Archive{Tensors: map[string]modelfile.Tensor{}}
	for name, value := range stored {
		archive.Tensors[strings.NewReplacer("0.", "_orig_mod.fc1.", "2.", "_orig_mod.fc10.").Replace(name)] = value
	}
	type renames = map[string]string
	firstOnly := renames{"_orig_mod.": "", "module": "", "fc1": "0"}
	for _, c := range []struct {
		options nn.LoadOptions
		// sourceNames has the source's layer for the model's layers 0 and 2, or "" for one that keeps its values.
		sourceNames   [2]string
		expectedError string
	}{
		{options: nn.LoadOptions{Rename: renames{"_orig_mod": "", "fc1": "2", "fc10.": "0."}}, sourceNames: [2]string{"2", "0"}},
		{options: nn.LoadOptions{Rename: renames{"_orig_mod.fc1": "0", "_orig_mod.fc10": "2", "_orig_mod": ""}}, sourceNames: [2]string{"0", "2"}},
		{options: nn.LoadOptions{Rename: firstOnly, Skip: []string{"fc10"}, AllowMissing: []string{"2"}}, sourceNames: [2]string{"0", ""}},
		{options: nn.LoadOptions{Rename: firstOnly, Skip: []string{"_orig_mod.fc10"}, SkipHead: true}, sourceNames: [2]string{"0", ""}},
		{options: nn.LoadOptions{Rename: renames{"_orig_mod": "", "fc1": "0", "fc10": "2"}, SkipHead: true}, sourceNames: [2]string{"0", ""}},
		{expectedError: "needs 0.weight"},
		{options: nn.LoadOptions{Rename: firstOnly, AllowMissing: []string{"2"}}, expectedError: `"fc10.bias", which is not a tensor`},
		{options: nn.LoadOptions{Rename: firstOnly, SkipHead: true}, expectedError: `"fc10.bias", which is not a tensor`},
		{options: nn.LoadOptions{Rename: firstOnly, Skip: []string{"fc10"}}, expectedError: "needs 2.weight"},
		{options: nn.LoadOptions{Rename: firstOnly, Skip: []string{"fc2"}}, expectedError: `cannot rename or skip "fc2"`},
		{options: nn.LoadOptions{Rename: renames{"fc1": "0"}}, expectedError: `cannot rename or skip "fc1"`},
		{options: nn.LoadOptions{Rename: renames{"_orig_mod": "", "fc1": "0", "fc10": "0"}}, expectedError: `both map to "0.bias"`},
		{options: nn.LoadOptions{AllowMissing: []string{"1"}}, expectedError: "selects no tensor"},
		{options: nn.LoadOptions{Skip: []string{"_orig_mod"}, AllowMissing: []string{"0", "2"}}, expectedError: "nothing to load"},
	} {
		model := newModel(float64Config, []int{3}, source.String())
		initialValues := copyTensorsByName(model)
		err := model.LoadWeightsWith(bytes.NewReader(must(archive.Encode())), c.options)
		if err != nil || c.expectedError != "" {
			expectError(t, err, cmp.Or(c.expectedError, "no error"))
		}
		for name, values := range copyTensorsByName(model) {
			expected := initialValues[name]
			if sourceName := c.sourceNames[(name[0]-'0')/2]; sourceName != "" {
				expected = sourceValues[sourceName+name[1:]]
			}
			expectClose(t, fmt.Sprint(c.options, name), values, expected, 0)
		}
	}
	nested := newModel(float64Config, []int{3}, "sequential(dense(3) relu dense(3)) dense(1)")
	if err := nested.LoadWeightsWith(bytes.NewReader(encodeModel(source)), nn.LoadOptions{Rename: renames{"": "0"}, SkipHead: true}); err != nil {
		t.Fatal(err)
	}
	expectClose(t, "the nested weight", copyTensorsByName(nested)["0.2.weight"], sourceValues["2.weight"], 0)
}

func TestCopyWeightsUpdatesBoundGraphs(t *testing.T) {
	source, target, x := trainBackbone(t, 1), must(trainBackbone(t, 2).Freeze("2")), newRandomTensor(3, 4, 3)
	g := graph.New(tensor.Float64)
	plan := must(graph.Compile(target.Bind(g).Forward(g.Const(x))))
	must(plan.Run())
	before, sourceValues := copyTensorsByName(target), copyTensorsByName(source)
	if err := target.InterpolateWeights(source, 0.25); err != nil {
		t.Fatal(err)
	}
	for name, values := range copyTensorsByName(target) {
		expectClose(t, name, values[:1], []float64{0.75*before[name][0] + 0.25*sourceValues[name][0]}, 1e-15)
	}
	if err := target.CopyWeights(source); err != nil {
		t.Fatal(err)
	}
	expectClose(t, "the output", getValues(must(plan.Run())[0]), getValues(must(source.Predict(x))), 1e-14)
	expectError(t, target.CopyWeights(target), "another model")
	expectError(t, target.InterpolateWeights(source, 2), "from 0 to 1")
	expectError(t, newModel(float64Config, []int{4}, source.String()).CopyWeights(source), "no tensor 0.weight of shape (4, 5)")
}
