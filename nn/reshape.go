package nn

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/graph"
	"github.com/descent/descent/internal/shapes"
	"github.com/descent/descent/internal/spec"
)

// Reshape returns a layer that gives each example another shape with the same
// elements in row-major order. One length may be -1, and is then inferred.
func Reshape(shape ...int) Layer {
	shape = slices.Clone(shape)
	lengths := make([]string, len(shape))
	for i, length := range shape {
		lengths[i] = strconv.Itoa(length)
	}
	layerSpec := "reshape(" + strings.Join(lengths, ",") + ")"
	return newBuiltinLayer(layerSpec, func(s *Scope, x graph.Node) graph.Node {
		exampleShape := x.Shape()[1:]
		resolved, err := resolveShape(shape, shapes.Size(exampleShape))
		if err != nil {
			return s.Errorf("%s cannot take examples of shape %v: %w", layerSpec, exampleShape, err)
		}
		return s.traceProbabilities(x, x.Reshape(shapes.Prepend(x.Shape()[0], resolved)...), false)
	})
}

// resolveShape returns shape with its -1, if any, replaced so that it has elementCount elements.
func resolveShape(shape []int, elementCount int) ([]int, error) {
	resolved, inferredAxis, quotient := slices.Clone(shape), slices.Index(shape, -1), elementCount
	for axis, length := range shape {
		switch {
		case axis == inferredAxis:
		case length < 1:
			return nil, fmt.Errorf("expected lengths of at least 1 and at most one -1, got %d", length)
		case quotient%length != 0: // Dividing avoids the overflow of a product.
			return nil, fmt.Errorf("the product of the lengths does not divide %d elements", elementCount)
		default:
			quotient /= length
		}
	}
	if inferredAxis >= 0 {
		resolved[inferredAxis] = quotient
	} else if quotient != 1 {
		return nil, fmt.Errorf("expected %d elements, got %d", elementCount/quotient, elementCount)
	}
	return resolved, nil
}

// parseReshape builds the layer of the spec "reshape(body)".
func parseReshape(body string) (Layer, error) {
	var shape []int
	for _, arg := range (spec.Item{Body: body}).Args() {
		length, err := strconv.ParseInt(arg.Value, 10, 32)
		if err != nil || arg.Key != "" {
			return nil, fmt.Errorf("expected a list of integers, got %.40q", body)
		}
		shape = append(shape, int(length))
	}
	return Reshape(shape...), nil
}
