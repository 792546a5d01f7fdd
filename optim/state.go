package optim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/descent/descent/internal/numeric"
)

// A State is everything that an optimizer needs to resume, except its point. It
// round-trips bit for bit through encoding/json and encoding/gob.
type State struct {
	Method  string // the method's name
	Len     int    // the number of parameters
	Steps   int
	Vectors map[string]Vector
	Scalars map[string]float64
	// Tensors is the problem's [Layout], if the method keeps state per tensor.
	Tensors []Tensor
}

// State returns a copy of the optimizer's state.
func (o *Optimizer) State() State {
	var state State
	o.CopyStateTo(&state)
	return state
}

// CopyStateTo sets *dst to a copy of the optimizer's state, overwriting and reusing the
// memory of dst. It allocates only when the entries of the state have changed, so a
// caller can save the state before every step and undo a step with [Optimizer.Restore].
func (o *Optimizer) CopyStateTo(dst *State) {
	s := &o.step
	dst.Method, dst.Len, dst.Steps = o.description.Name, s.W.Len(), s.T
	if dst.Vectors == nil || dst.Scalars == nil {
		dst.Vectors, dst.Scalars = map[string]Vector{}, map[string]float64{}
	}
	maps.DeleteFunc(dst.Vectors, func(name string, v Vector) bool {
		source, ok := s.vectors[name]
		return !ok || !v.isCompatible(source)
	})
	for name, source := range s.vectors {
		if v, ok := dst.Vectors[name]; ok {
			v.Copy(source)
		} else {
			dst.Vectors[name] = source.Clone()
		}
	}
	clear(dst.Scalars)
	for name, p := range s.scalars {
		dst.Scalars[name] = *p
	}
	if !slices.EqualFunc(dst.Tensors, o.tensors, Tensor.equal) {
		dst.Tensors = cloneTensors(o.tensors)
	}
}

// Restore continues from a copy of a state, bit for bit. It returns an error, and
// changes nothing, if the state has another method, length or element type, a
// value that is not finite, or a missing, extra or wrong-length entry.
//
// The next step makes two checks that Restore cannot: that per-tensor state fits
// the problem's layout, and that the vectors of a method from another package have
// the lengths that it requests. Such a method starts any missing entry at zero.
func (o *Optimizer) Restore(state State) error {
	s := &o.step
	if state.Method != o.description.Name {
		return fmt.Errorf("the state is for the method %s, expected %s", state.Method, o.description.Name)
	}
	if state.Steps < 0 || state.Len != s.W.Len() {
		return fmt.Errorf("the state has %d steps and %d parameters, expected at least 0 steps and %d parameters", state.Steps, state.Len, s.W.Len())
	}
	if err := state.checkValues(s.W); err != nil {
		return err
	}
	isPerTensor, err := o.checkEntries(state)
	if err != nil && (!isPerTensor || state.Tensors != nil) {
		return err
	}
	s.T, s.vectors = state.Steps, cloneVectors(state.Vectors)
	clear(s.scalars)
	for name, x := range state.Scalars {
		*s.Scalar(name) = x
	}
	o.tensors, o.needsLayoutCheck, o.hasStepped = cloneTensors(state.Tensors), isPerTensor, false
	s.dropCaches()
	return nil
}

// checkValues checks that all values are finite, and that vectors have the element type of w.
func (state State) checkValues(w Vector) error {
	for _, name := range slices.Sorted(maps.Keys(state.Vectors)) {
		switch v := state.Vectors[name]; {
		case v.Len() == 0:
			return fmt.Errorf("state vector %q is empty", name)
		case !v.hasTypeOf(w):
			return fmt.Errorf("state vector %q differs from the parameters in element type", name)
		case !v.IsFinite():
			return fmt.Errorf("state vector %q contains NaN or Inf", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(state.Scalars)) {
		if !numeric.IsFinite(state.Scalars[name]) {
			return fmt.Errorf("state scalar %q is %v", name, state.Scalars[name])
		}
	}
	return nil
}

// checkEntries compares the names and lengths in state with the method's schemas.
// isPerTensor reports whether the result depends on state.Tensors.
func (o *Optimizer) checkEntries(state State) (isPerTensor bool, err error) {
	root := &Step{Problem: fixedLayout{tensors: state.Tensors}, W: o.step.W, Grad: o.step.Grad}
	schemas, err := root.listSchemas(o.method, state)
	isPerTensor = root.tensorSteps != nil
	if err != nil {
		return isPerTensor, err
	}
	vectors, scalars := maps.Clone(state.Vectors), maps.Clone(state.Scalars)
	for _, schema := range schemas {
		if err := schema.removeEntries(vectors, scalars, state.Steps); err != nil {
			return isPerTensor, err
		}
	}
	if extra := slices.AppendSeq(slices.Collect(maps.Keys(vectors)), maps.Keys(scalars)); len(extra) > 0 {
		return isPerTensor, fmt.Errorf("the state has an entry %q, which %s does not use", slices.Min(extra), state.Method)
	}
	return isPerTensor, nil
}

// removeEntries checks the schema's entries in vectors and scalars, and deletes them from both.
func (schema *stateSchema) removeEntries(vectors map[string]Vector, scalars map[string]float64, stepCount int) error {
	prefix := schema.step.prefix
	if schema.isCustom {
		maps.DeleteFunc(vectors, func(name string, _ Vector) bool { return strings.HasPrefix(name, prefix) })
		maps.DeleteFunc(scalars, func(name string, _ float64) bool { return strings.HasPrefix(name, prefix) })
	}
	for _, entry := range schema.entries {
		name := prefix + entry.name
		v, isPresent := vectors[name]
		switch {
		case entry.length == 0:
			_, isPresent = scalars[name]
			delete(scalars, name)
		case isPresent && v.Len() != entry.length:
			return newLengthError(name, v.Len(), entry.length)
		default:
			delete(vectors, name)
		}
		if !isPresent && !entry.isOptional && stepCount > 0 {
			return fmt.Errorf("the state has no entry %q after %d steps", name, stepCount)
		}
	}
	return nil
}

func newLengthError(name string, actual, expected int) error {
	return fmt.Errorf("state vector %q has %d elements, expected %d", name, actual, expected)
}

// fixedLayout is a problem that has a layout and is never evaluated.
type fixedLayout struct {
	Problem
	tensors []Tensor
}

func (l fixedLayout) Tensors() []Tensor { return l.tensors }

func cloneVectors(vectors map[string]Vector) map[string]Vector {
	clones := make(map[string]Vector, len(vectors))
	for name, v := range vectors {
		clones[name] = v.Clone()
	}
	return clones
}

func cloneTensors(tensors []Tensor) (clones []Tensor) {
	for _, t := range tensors {
		clones = append(clones, Tensor{t.Name, slices.Clone(t.Shape)})
	}
	return clones
}
