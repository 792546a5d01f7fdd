package nn

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/descent/descent/datasets"
)

// InferInputType returns the InputType and the Padding of [datasets.Options] that suit layers.
// The first layer that needs a particular shape determines them: embedding takes tokens; conv1d,
// 1-D pooling, attention, positions, masking and the recurrent layers take sequences; and any
// other takes features. padding is nil unless that layer is a source of a padding mask.
func InferInputType(layers ...Layer) (inputType string, padding *float64) {
	for _, match := range specItemPattern.FindAllStringSubmatch(formatLayers(layers), -1) {
		switch name, arguments := match[1], match[2]; name {
		case "embedding":
			_, paddingIndex, _ := strings.Cut(arguments, "padding_idx=")
			return datasets.Tokens, parseLeadingNumber(paddingIndex)
		case "masking":
			return datasets.Sequences, parseLeadingNumber(arguments)
		case "conv1d", "maxpool1d", "avgpool1d", "lstm", "gru", "rnn", "attention", "positions":
			return datasets.Sequences, nil
		case "reshape", "flatten", "conv", "convtranspose", "maxpool", "avgpool", "globalavgpool", "globalmaxpool", customSpec:
			return datasets.Features, nil
		}
	}
	return datasets.Features, nil
}

// specItemPattern matches the name of each layer of a spec, at any depth, and its arguments if they begin
// with a number. The first alternative skips the name of a shared layer, which may be that of a layer type.
var specItemPattern = regexp.MustCompile(`shared\([^,]*,|([a-z]\w*)(?:\(([-\d][^()]*)\))?`)

// parseLeadingNumber returns the first of some comma-separated arguments, or nil if it is not a number.
func parseLeadingNumber(arguments string) *float64 {
	text, _, _ := strings.Cut(arguments, ",")
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil
	}
	return &value
}
