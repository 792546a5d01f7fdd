package nn

import (
	"fmt"
	"math"
	"strings"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/spec"
)

func listLossFactories() []spec.Factory[Loss] {
	return []spec.Factory[Loss]{
		{Usage: "cross-entropy(smoothing=0,ignore_index=none,weights=none,class_axis=0)", Build: func(a *spec.Arguments) Loss {
			weights, ignoreIndex := parseClassSettings(a)
			return CrossEntropy{a.Float("smoothing"), weights, ignoreIndex, a.Int("class_axis", -1)}
		}},
		{Usage: "binary-cross-entropy(ignore_index=none,weights=none)", Build: func(a *spec.Arguments) Loss {
			weights, ignoreIndex := parseClassSettings(a)
			return BinaryCrossEntropy{weights, ignoreIndex}
		}},
		spec.NewNullaryFactory("squared", func() Loss { return SquaredError{} }),
		{Usage: "huber(delta=1)", Build: func(a *spec.Arguments) Loss { return Huber{a.Float("delta")} }},
	}
}

func parseClassSettings(a *spec.Arguments) (weights []float64, ignoreIndex *int) {
	if !a.IsNone("weights") {
		weights = a.Floats("weights")
	}
	if !a.IsNone("ignore_index") {
		ignoreIndex = new(a.Int("ignore_index", math.MinInt32))
	}
	return weights, ignoreIndex
}

// LossSpecs returns the usage of each loss that [ParseLoss] accepts.
func LossSpecs() []string { return spec.ListUsages(listLossFactories()) }

// ParseLoss reads the spec of a loss, such as "cross-entropy" or "huber(0.5)".
func ParseLoss(text string) (Loss, error) {
	item, err := spec.ParseOne(text)
	if err != nil {
		return nil, fmt.Errorf("loss: %w", err)
	}
	return spec.Build(listLossFactories(), "loss", item)
}

// formatLoss returns a loss's spec, or "" for nil.
func formatLoss(loss Loss) string {
	switch dereference(loss).(type) {
	case nil:
		return ""
	case CrossEntropy, BinaryCrossEntropy, SquaredError, Huber, NamedLosses:
		return fmt.Sprint(loss)
	}
	return customSpec
}

// parseStoredLoss returns nil for an empty spec, and a loss that fails for a custom one.
func parseStoredLoss(text string) (Loss, error) {
	switch text {
	case "":
		return nil, nil
	case customSpec: // Every path accepts an UnreducedLoss, so no other error precedes this one.
		return UnreducedLoss(func(output, _ graph.Node) graph.Node {
			return output.Graph().Errorf("the model was trained with a custom loss, which must be given again")
		}), nil
	}
	// The weights of many classes exceed the length that ParseLoss accepts.
	name, body, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	return spec.Build(listLossFactories(), "loss", spec.Item{Name: name, Body: body})
}
