package nn_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/modelfile"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

// testdata/pytorch/README.md describes the fixtures.
func TestLayersMatchPyTorch(t *testing.T) {
	paths := must(filepath.Glob("testdata/pytorch/*.safetensors"))
	if len(paths) == 0 {
		t.Fatal("found no fixtures")
	}
	for _, path := range paths {
		fixture := must(modelfile.ReadArchive(bytes.NewReader(must(os.ReadFile(path)))))
		var specs []string
		if err := json.Unmarshal([]byte(fixture.Metadata["specs"]), &specs); err != nil || len(specs) == 0 {
			t.Fatal(path, specs, err)
		}
		for i, spec := range specs {
			t.Run(spec, func(t *testing.T) { checkPyTorchCase(t, spec, selectTensors(fixture, fmt.Sprint(i, "/"))) })
		}
	}
}

// selectTensors returns the tensors whose names start with prefix, without that prefix.
func selectTensors(archive *modelfile.Archive, prefix string) *modelfile.Archive {
	selected := &modelfile.Archive{Tensors: map[string]modelfile.Tensor{}}
	for name, value := range archive.Tensors {
		if name, ok := strings.CutPrefix(name, prefix); ok {
			selected.Tensors[name] = value
		}
	}
	return selected
}

func decodeTensor(archive *modelfile.Archive, name string) *tensor.Dense {
	stored := archive.Tensors[name]
	return dense.Wrap(must(modelfile.DecodeTensor[float64](stored)), stored.Shape)
}

func checkPyTorchCase(t *testing.T, spec string, reference *modelfile.Archive) {
	model := newModel(float64Config, decodeTensor(reference, "training/input").Shape()[1:], spec)
	if err := model.LoadWeights(bytes.NewReader(must(selectTensors(reference, "weights/").Encode()))); err != nil {
		t.Fatal(err)
	}
	model = must(nn.Load(bytes.NewReader(encodeModel(model))))
	if model.String() != spec {
		t.Errorf("the loaded model has the spec %v", model)
	}
	for _, mode := range []string{"inference", "training"} {
		for name, actual := range computeDerivatives(model, decodeTensor(reference, mode+"/input"), mode == "training") {
			expectClose(t, mode+" "+name, getValues(actual), getValues(decodeTensor(reference, mode+"/"+name)), 1e-11)
		}
	}

	inputs := decodeTensor(reference, "epoch/input")
	trainer := nn.Trainer{
		Method: must(optim.Parse("sgd(lr=0.05,momentum=0.9)")), Batch: 3, Epochs: 1, NoShuffle: true,
		Loss: nn.LossFunc(func(output, _ graph.Node) graph.Node { return output.Sin().Mean() }),
	}
	must(trainer.Fit(t.Context(), model, must(datasets.FromTensors(inputs, newRandomTensor(1, inputs.Shape()[0])))))
	saved := must(modelfile.ReadArchive(bytes.NewReader(encodeModel(model))))
	for name := range saved.Tensors {
		expectClose(t, name+" after one epoch", getValues(decodeTensor(saved, name)), getValues(decodeTensor(reference, "epoch/"+name)), 1e-10)
	}
}

// computeDerivatives computes what record_derivatives does, in PyTorch's layouts.
func computeDerivatives(model *nn.Model, input *tensor.Dense, isTraining bool) map[string]*tensor.Dense {
	g := graph.New(tensor.Float64)
	net := model.Bind(g)
	if isTraining {
		net.Train(g.Const(newRandomTensor(1, 2)))
	}
	output := net.Forward(g.Const(input))
	var v []graph.Node
	for _, w := range net.Params() {
		v = append(v, w.Cos().StopGradient())
	}
	loss := output.Sin().Sum()
	names, nodes := []string{"output"}, []graph.Node{output}
	for prefix, derivatives := range map[string][]graph.Node{"gradient/": graph.Grads(loss, net.Params()...), "hvp/": graph.HVPs(loss, net.Params(), v)} {
		for i, p := range model.Params() {
			names, nodes = append(names, prefix+p.Name), append(nodes, nn.TransposeToFileLayout(p, derivatives[i]))
		}
	}
	for i, u := range net.Updates() {
		names, nodes = append(names, "after/"+model.Buffers()[i].Name), append(nodes, u.Next)
	}
	results := map[string]*tensor.Dense{}
	for i, value := range must(graph.Eval(nodes...)) {
		results[names[i]] = value
	}
	return results
}
