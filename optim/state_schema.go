package optim

import (
	"fmt"
	"math"
	"strconv"
)

// A stateSchema lists the memory that a method uses for the whole point or for one tensor.
// Restore validates against it, and per-tensor methods allocate from it before they update any tensor.
type stateSchema struct {
	method  Method
	step    *Step
	entries []stateEntry
	// scratchCount is the number of scratch vectors, and workspaceLength the length of Step.workspace.
	scratchCount, workspaceLength int
	// isCustom marks a method from another package, whose entries are unknown.
	isCustom bool
	// isLazy marks a method whose result depends on which rows of a table the loss reads.
	isLazy bool
	// squaresGradient marks a method whose state averages squares of an unclipped gradient.
	squaresGradient bool
}

type stateEntry struct {
	name       string
	length     int // 0 for a scalar
	isOptional bool
}

func (schema *stateSchema) addEntries(length int, isOptional bool, names ...string) {
	for _, name := range names {
		schema.entries = append(schema.entries, stateEntry{name, length, isOptional})
		schema.squaresGradient = schema.squaresGradient || name == "v" || name == "rows"
	}
}

func (schema *stateSchema) addVectors(names ...string) {
	schema.addEntries(schema.step.W.Len(), false, names...)
}
func (schema *stateSchema) addScalars(names ...string) { schema.addEntries(0, false, names...) }

// listSchemas returns the schemas of method on s. Which entries are optional depends on state.
//
// It switches on concrete types because a custom method that embeds a built-in
// one would inherit an interface method, although its state may differ.
func (s *Step) listSchemas(method Method, state State) ([]stateSchema, error) {
	switch m := method.(type) {
	case *Controlled:
		schemas, err := s.listSchemas(m.Method, state)
		for i := range schemas {
			schemas[i].squaresGradient = schemas[i].squaresGradient && m.Clip == 0
		}
		if m.Average > 0 {
			average := stateSchema{method: m, step: s}
			average.addVectors(iterateName)
			schemas = append([]stateSchema{average}, schemas...)
		}
		return schemas, err
	case Groups:
		if err := m.assignMethods(s); err != nil {
			return nil, err
		}
		return s.listTensorSchemas(func(p *Step) ([]stateSchema, error) { return p.listSchemas(p.method, state) })
	case *LAMB, *Adafactor, *Muon, *SOAP:
		return s.listTensorSchemas(func(p *Step) ([]stateSchema, error) {
			return []stateSchema{newTensorSchema(method, p, state.Steps)}, nil
		})
	}
	schema, err := newPointSchema(method, s, state.Scalars)
	return []stateSchema{schema}, err
}

func (s *Step) listTensorSchemas(list func(tensorStep *Step) ([]stateSchema, error)) (all []stateSchema, err error) {
	tensorSteps, err := s.SplitByTensor()
	if err != nil {
		return nil, err
	}
	for _, p := range tensorSteps {
		schemas, err := list(p)
		if err != nil {
			return nil, err
		}
		all = append(all, schemas...)
	}
	return all, nil
}

// newPointSchema returns the schema of a method that treats s.W as one vector.
func newPointSchema(method Method, s *Step, scalars map[string]float64) (stateSchema, error) {
	schema := stateSchema{method: method, step: s}
	switch m := method.(type) {
	case *GD:
	case *SGD:
		if m.Momentum != 0 {
			schema.addVectors("b")
		}
	case *Momentum, *NAG, *Lion:
		schema.addVectors("m")
	case *Adagrad:
		schema.addVectors("v")
	case *RMSprop:
		schema.addVectors(m.appendStateNames(nil)...)
	case *Adadelta:
		schema.addVectors("v", "s")
	case *Adam, *AdamW, *RAdam, *AdaBelief:
		schema.addVectors("m", "v")
	case *LazyAdam:
		schema.addVectors("m", "v")
		schema.isLazy = true
	case *AMSGrad:
		schema.addVectors("m", "v", "largest")
	case *Adamax:
		schema.addVectors("m", "u")
	case *NAdam:
		schema.addVectors("m", "v")
		schema.addScalars("1-product", "g weight", "m weight")
	case *Eve:
		schema.addVectors("m", "v")
		schema.addScalars("d", "F")
	case *Eve2018:
		schema.addVectors("m", "v")
		schema.addScalars("d", "f")
	case *Rprop:
		schema.addVectors("step", "sign")
	case *Prodigy:
		schema.addVectors("m", "v", "start", "s")
		schema.addScalars("distance", "r", "scale", "gamma")
		schema.scratchCount = 1
	case *ScheduleFree:
		schema.addVectors("z", "v")
		schema.addScalars("peak", "total")
		schema.addEntries(0, scalars["peak"] == 0, "c")
	case *Newton:
		schema.addEntries(0, m.Plain, "damping")
	case *LBFGS:
		pairCount := scalars["pairs"]
		if pairCount < 0 || pairCount > math.MaxInt32 || pairCount != math.Trunc(pairCount) {
			return schema, fmt.Errorf(`state scalar "pairs" is %v, expected a non-negative integer`, pairCount)
		}
		schema.addScalars("pairs")
		for i := range m.HistorySize { // Slots from pairCount on remain after the history is reset.
			schema.addEntries(s.W.Len(), i >= int(pairCount), "s"+strconv.Itoa(i), "y"+strconv.Itoa(i))
		}
	default:
		schema.isCustom = true
	}
	return schema, nil
}

// newTensorSchema returns the schema of a per-tensor method on the tensor step p.
func newTensorSchema(method Method, p *Step, stepCount int) stateSchema {
	schema := stateSchema{method: method, step: p}
	matrix, isMatrix := p.asMatrix(p.W)
	if _, isLAMB := method.(*LAMB); isMatrix && !isLAMB {
		schema.scratchCount = 3
	}
	switch m := method.(type) {
	case *Adafactor:
		if isMatrix {
			schema.addEntries(matrix.rows, false, "rows")
			schema.addEntries(matrix.cols, false, "columns")
		} else {
			schema.addVectors("v")
			schema.scratchCount = 1
		}
		return schema
	case *Muon:
		if isMatrix {
			schema.addVectors("m")
			return schema
		}
	case *SOAP:
		if isMatrix {
			schema.addEntries(p.W.Len(), stepCount < 2, "m", "v") // The first step only computes eigenvectors.
			for i, side := range [...]int{matrix.rows, matrix.cols} {
				if name := "LR"[i : i+1]; side <= m.MaxPreconditionDim {
					schema.addEntries(side*side, false, name, "Q"+name)
					schema.workspaceLength = max(schema.workspaceLength, side*side)
				}
			}
			return schema
		}
	}
	schema.addVectors("m", "v")
	return schema
}

// canFailAfterWrite reports whether the first step since New or Restore needs a backup.
// A custom method may request a vector, which can fail, after it has written to
// another. SOAP's first step computes an eigendecomposition for each tensor in turn.
func (schema stateSchema) canFailAfterWrite() bool {
	_, isSOAP := schema.method.(*SOAP)
	return schema.isCustom || isSOAP && schema.step.T == 1
}

// allocate creates the schema's vectors, so that the update cannot run out of memory.
func (schema *stateSchema) allocate() {
	for _, entry := range schema.entries {
		if entry.length > 0 {
			schema.step.Buffer(entry.name, entry.length)
		}
	}
	if schema.scratchCount > 0 {
		schema.step.Scratch(schema.scratchCount - 1)
	}
	schema.step.growWorkspace(schema.workspaceLength)
}
