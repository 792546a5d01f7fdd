package nn

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/descent/descent/internal/spec"
)

// A Preset is a named list of layers. It omits the output layer, whose width depends on the data.
type Preset struct{ Name, Layers string }

// Presets returns the models that [ParseLayers] accepts by name.
func Presets() []Preset {
	return []Preset{
		{"linear", "flatten"},
		{"mlp", "flatten dense(128) relu"},
		{"mlp-wide", "flatten dense(1000) relu dense(500) relu dense(100) relu"},
		{"lenet", "conv(6,5,pad=2) maxpool(2) relu conv(16,5) maxpool(2) relu flatten dense(120) relu dense(84) relu"},
		{"2c2d", "conv(32,5,pad=2) maxpool(2) relu conv(64,5,pad=2) maxpool(2) relu flatten dense(1024) relu"},
		{"resnet", "conv(32,3,pad=1,bias=false) maxpool(2) batchnorm relu " +
			formatResNetBlock(32, 1) + formatResNetBlock(64, 2) + formatResNetBlock(128, 2) + "globalavgpool"},
		{"cnn1d", "conv1d(32,5,pad=2) relu conv1d(64,5,pad=2,stride=2) relu conv1d(64,5,pad=2,stride=2) relu globalmaxpool"},
		{"gru", "gru(64,bidirectional)"},
	}
}

// formatResNetBlock returns the spec of a basic block, which has a projection shortcut if it is strided.
func formatResNetBlock(channels, stride int) string {
	shortcut := ""
	if stride > 1 {
		shortcut = fmt.Sprintf(" shortcut(conv(%d,1,stride=%d,bias=false) batchnorm)", channels, stride)
	}
	return fmt.Sprintf("residual(conv(%d,3,pad=1%s,bias=false) batchnorm relu conv(%[1]d,3,pad=1,bias=false) batchnorm%[3]s) relu ",
		channels, formatOption("stride", stride, 1), shortcut)
}

// listLayerFactories is the table of the layers that a spec can name.
func listLayerFactories() []spec.Factory[Layer] {
	return slices.Concat([]spec.Factory[Layer]{
		{Usage: "dense(width,bias=true)", Build: func(a *spec.Arguments) Layer { return newDense(a.Int("width", 1), a.Bool("bias")) }},
	}, listConvFactories(), listResamplingFactories(), []spec.Factory[Layer]{
		spec.NewNullaryFactory("globalavgpool", GlobalAvgPool),
		spec.NewNullaryFactory("globalmaxpool", GlobalMaxPool),
		spec.NewNullaryFactory("flatten", Flatten),
		newBodyFactory("reshape(d1,d2,...)", parseReshape),
		{Usage: "dropout(p=0.5)", Build: func(a *spec.Arguments) Layer { return Dropout(a.Float("p")) }},
		spec.NewNullaryFactory("batchnorm", BatchNorm),
		spec.NewNullaryFactory("layernorm", LayerNorm),
		{Usage: "groupnorm(groups)", Build: func(a *spec.Arguments) Layer { return GroupNorm(a.Int("groups", 1)) }},
		spec.NewNullaryFactory("rmsnorm", RMSNorm),
		{Usage: "embedding(count,width,padding_idx=none)", Build: parseEmbedding},
		{Usage: "masking(value=0)", Build: func(a *spec.Arguments) Layer { return Masking(a.Float("value")) }},
		spec.NewNullaryFactory("positions", Positions),
		newRecurrentFactory[LSTM](lstmCell),
		newRecurrentFactory[GRU](gruCell),
		newRecurrentFactory[RNN](rnnCell),
		{Usage: "attention(heads,causal=false)", Build: func(a *spec.Arguments) Layer { return Attention{a.Int("heads", 1), a.Bool("causal")} }},
		newBlockFactory("sequential", Sequential),
		newBlockFactory("residual", Residual),
		newBlockFactory("shortcut", Shortcut),
		newBlockFactory("concat", Concat),
		newBodyFactory("shared(name,layer...)", parseShared),
		newBodyFactory("standardized(mean,std_dev,layer layer ...)", parseStandardized),
		spec.NewNullaryFactory("relu", ReLU),
		{Usage: "leakyrelu(slope=0.01)", Build: func(a *spec.Arguments) Layer { return LeakyReLU(a.Float("slope")) }},
		spec.NewNullaryFactory("elu", ELU),
		spec.NewNullaryFactory("gelu", GELU),
		spec.NewNullaryFactory("silu", SiLU),
		spec.NewNullaryFactory("tanh", Tanh),
		spec.NewNullaryFactory("sigmoid", Sigmoid),
		spec.NewNullaryFactory("softplus", Softplus),
		spec.NewNullaryFactory("softmax", Softmax),
	})
}

// LayerSpecs returns the usage of each layer that [ParseLayers] accepts.
func LayerSpecs() []string { return spec.ListUsages(listLayerFactories()) }

// ParseLayers reads a list of layers, such as "flatten dense(64) tanh dense(10)",
// or the name of a preset, to which it appends a dense layer with the given number of outputs.
func ParseLayers(text string, outputs int) ([]Layer, error) {
	var presetNames []string
	for _, p := range Presets() {
		presetNames = append(presetNames, p.Name)
		if strings.EqualFold(strings.TrimSpace(text), p.Name) {
			text = fmt.Sprintf("%s dense(%d)", p.Layers, outputs)
		}
	}
	layers, err := parseLayerList(text)
	if errors.Is(err, spec.ErrUnknown) && !strings.ContainsAny(strings.TrimSpace(text), " ,(") {
		return nil, fmt.Errorf("unknown model %q; choose from %s, or list layers", text, strings.Join(presetNames, ", "))
	}
	return layers, err
}

func parseLayerList(text string) ([]Layer, error) {
	items, err := spec.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("model: %w", err)
	}
	layers, factories := make([]Layer, len(items)), listLayerFactories()
	for i, item := range items {
		if item.Name == customSpec {
			return nil, errCustomLayer
		}
		layers[i], err = spec.Build(factories, "layer", item)
		if err != nil {
			return nil, err
		}
	}
	return layers, nil
}

// customSpec is the placeholder for a layer or a loss that no spec can describe.
const customSpec = "custom"

var errCustomLayer = errors.New("the model has custom layers; build it with New in the program that defines them, and call LoadWeights")

// formatLayer returns a layer's spec. It lists exact types, because a custom layer may embed a built-in one.
func formatLayer(layer Layer) string {
	if model, ok := layer.(*Model); ok {
		return model.formatAsLayer()
	}
	switch l := dereference(layer).(type) {
	case pretrainedLayer:
		return l.String()
	case builtinLayer:
		return l.spec
	case shortcutLayer:
		return l.formatSpec()
	case Conv2D:
		return l.formatSpec()
	case ConvTranspose2D:
		return l.formatSpec()
	case Conv1D:
		return l.formatSpec()
	case Pool1D:
		return l.formatSpec()
	case Pool2D:
		return l.formatSpec()
	case LSTM:
		return RNN(l).formatSpec(lstmCell)
	case GRU:
		return RNN(l).formatSpec(gruCell)
	case RNN:
		return l.formatSpec(rnnCell)
	case Attention:
		return l.formatSpec()
	}
	return customSpec
}

// dereference returns *x if x is a pointer. A pointer to a layer or a loss implements the same interface.
func dereference(x any) any {
	if v := reflect.ValueOf(x); v.Kind() == reflect.Pointer && !v.IsNil() {
		return v.Elem().Interface()
	}
	return x
}

func formatLayers(layers []Layer) string {
	specs := make([]string, len(layers))
	for i, layer := range layers {
		specs[i] = formatLayer(layer)
	}
	return strings.Join(specs, " ")
}

// formatOption returns ",name=value" for a spec, or "" if value is zero or the default.
func formatOption(name string, value, defaultValue int) string {
	if value == 0 || value == defaultValue {
		return ""
	}
	return fmt.Sprintf(",%s=%d", name, value)
}
