package dataset

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/packing"
)

// namedFields describes a set whose inputs and targets are packed from named tensors.
type namedFields struct {
	inputSchema, targetSchema packing.Schema
	// targetSets holds a set without inputs for each field of targetSchema.
	targetSets map[string]*Set
}

// NewNamed returns a set of packed examples. Targets of an integer type are class labels.
func NewNamed(inputs, targets map[string]*tensor.Dense) (*Set, error) {
	s := &Set{namedFields: namedFields{targetSets: map[string]*Set{}}}
	var err error
	s.inputSchema, s.inputs.Array, err = PackTensors(inputs)
	if err == nil {
		err = s.inputs.CheckFinite()
	}
	if err != nil {
		return nil, fmt.Errorf("inputs: %w", err)
	}
	s.targetSchema, s.targets.Array, err = packTargets(targets, s.targetSets)
	if err != nil {
		return nil, fmt.Errorf("targets: %w", err)
	}
	if s.inputs.Len != s.targets.Len {
		return nil, fmt.Errorf("got %d inputs but %d targets", s.inputs.Len, s.targets.Len)
	}
	return s, nil
}

// packTargets is PackTensors for targets. It also adds each of them to targetSets.
func packTargets(tensors map[string]*tensor.Dense, targetSets map[string]*Set) (packing.Schema, array.Array, error) {
	arrays, err := copyTensors(tensors)
	if err != nil {
		return nil, array.Array{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		targetSets[name], err = newTargetSet(arrays[name], arrays[name].Kind != array.Float)
		if err != nil {
			return nil, array.Array{}, fmt.Errorf("%q: %w", name, err)
		}
		arrays[name] = targetSets[name].targets.Array
	}
	return packArrays(arrays)
}

// PackTensors copies tensors whose first axis indexes the examples into packed examples.
func PackTensors(tensors map[string]*tensor.Dense) (packing.Schema, array.Array, error) {
	arrays, err := copyTensors(tensors)
	if err != nil {
		return nil, array.Array{}, err
	}
	return packArrays(arrays)
}

func copyTensors(tensors map[string]*tensor.Dense) (_ map[string]array.Array, err error) {
	if len(tensors) == 0 {
		return nil, errors.New("expected at least 1 named tensor, got 0")
	}
	arrays := map[string]array.Array{}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		arrays[name], err = CopyTensor(tensors[name])
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	return arrays, nil
}

// packArrays stores the result as float32 if that rounds no element.
func packArrays(arrays map[string]array.Array) (packing.Schema, array.Array, error) {
	schema := packing.NewSchema(arrays, func(a array.Array) []int { return a.Shape })
	packed, needsFloat64 := array.Array{Len: arrays[schema[0].Name].Len, Shape: []int{schema.Size()}}, false
	for _, field := range schema {
		a := arrays[field.Name]
		if a.Len != packed.Len {
			return nil, array.Array{}, fmt.Errorf("%q has %d examples, but %q has %d", field.Name, a.Len, schema[0].Name, packed.Len)
		}
		needsFloat64 = needsFloat64 || slices.ContainsFunc(a.Float64s, func(x float64) bool { return float64(float32(x)) != x })
	}
	if err := memory.Check("the data", 8*float64(packed.Len)*float64(schema.Size())); err != nil {
		return nil, array.Array{}, err
	}
	if needsFloat64 {
		packed.Float64s = packElements[float64](schema, arrays, packed.Len)
	} else {
		packed.Float32s = packElements[float32](schema, arrays, packed.Len)
	}
	return schema, packed, nil
}

func packElements[T float32 | float64](schema packing.Schema, arrays map[string]array.Array, exampleCount int) []T {
	packed := make([]T, exampleCount*schema.Size())
	for i, field := range schema {
		if a := arrays[field.Name]; a.Float32s != nil {
			packing.CopyToField(schema, i, packed, dense.Convert[T](a.Float32s))
		} else {
			packing.CopyToField(schema, i, packed, dense.Convert[T](a.Float64s))
		}
	}
	return packed
}

// InputSchema returns the named inputs, or nil. The caller must not modify them.
func (s *Set) InputSchema() packing.Schema { return s.inputSchema }

// TargetSchema returns the named targets, or nil. The caller must not modify them.
func (s *Set) TargetSchema() packing.Schema { return s.targetSchema }

// SelectTarget returns the examples with one named target and no inputs, or nil if there is no such target.
func (s *Set) SelectTarget(name string) *Set {
	if s.targetSets[name] == nil {
		return nil
	}
	selected := *s.targetSets[name]
	selected.rows = s.rows
	return &selected
}
