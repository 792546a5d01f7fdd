package op

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// A LoopSignature describes the operands and the results of a loop.
//
// The operands are the initial carries, the per-step inputs, whose first axis runs over
// the steps, and the captured values. The body takes the current carries, one index of
// each per-step input, and the captured values. It returns the next carries and any
// number of outputs. The results are the final carries, and the outputs stacked along a new first axis.
type LoopSignature struct {
	Length                 int
	CarryCount, InputCount int
	// Reverse runs the steps from the last index to the first. Outputs keep the indices of the inputs.
	Reverse bool
}

// GetIndex returns the index of the per-step inputs and outputs that an iteration uses.
func (s LoopSignature) GetIndex(iteration int) int {
	if s.Reverse {
		return s.Length - 1 - iteration
	}
	return iteration
}

// IsPerStep reports whether an operand is a per-step input.
func (s LoopSignature) IsPerStep(operand int) bool {
	return operand >= s.CarryCount && operand < s.CarryCount+s.InputCount
}

// GetResultShape returns the shape of a result of the loop, given that of the body's result.
func (s LoopSignature) GetResultShape(result int, bodyShape []int) []int {
	if result < s.CarryCount {
		return bodyShape
	}
	return shapes.Prepend(s.Length, bodyShape)
}

// Scan is a loop of a fixed number of steps. A node has one output, so the results
// are concatenated in a vector, which no compiled plan materializes.
type Scan struct {
	LoopSignature
	Body *Body
}

func (s Scan) String() string {
	if s.Reverse {
		return fmt.Sprintf("reverse-scan[%d]", s.Length)
	}
	return fmt.Sprintf("scan[%d]", s.Length)
}

func (s Scan) getResultShape(result int) []int {
	return s.GetResultShape(result, s.Body.getShape(s.Body.Results[result]))
}

// listResultSpans returns the span of each result in the output vector.
func (s Scan) listResultSpans() []Span {
	spans, start := make([]Span, len(s.Body.Results)), 0
	for i := range spans {
		spans[i] = Span{Start: start, Count: shapes.Size(s.getResultShape(i)), Step: 1}
		start += spans[i].Count
	}
	return spans
}

// unpackResults returns the results that out, the output of s, holds.
func (s Scan) unpackResults(out Expr) (results []Expr) {
	for i, span := range s.listResultSpans() {
		results = append(results, out.Apply(Slice{Span: span}).Reshape(s.getResultShape(i)))
	}
	return results
}

func (s Scan) InferShape(in [][]int) ([]int, error) {
	if len(in) != len(s.Body.Arguments) {
		return nil, fmt.Errorf("expected %d operands, got %d", len(s.Body.Arguments), len(in))
	}
	for i, expected := range s.Body.Arguments {
		if s.IsPerStep(i) {
			expected = shapes.Prepend(s.Length, expected)
		}
		if !slices.Equal(in[i], expected) {
			return nil, fmt.Errorf("operand %d has shape %s, expected %s", i, shapes.Format(in[i]), shapes.Format(expected))
		}
	}
	size := 0
	for i := range s.Body.Results {
		shape := s.getResultShape(i)
		if shapes.Check(shape) != nil || shapes.Size(shape) > shapes.MaxSize-size {
			return nil, errors.New("the outputs and the values that the gradient needs exceed the size limit of a node")
		}
		size += shapes.Size(shape)
	}
	return []int{size}, nil
}

func (s Scan) Eval(out Array, in []Array) (err error) {
	evalNode := func(n BodyNode, inputs []Array) Array {
		result := NewArray(n.Shape)
		err = cmp.Or(err, n.Primitive.Eval(result, inputs))
		return result
	}
	arguments, spans := slices.Clone(in), s.listResultSpans()
	for iteration := 0; iteration < s.Length && err == nil; iteration++ {
		index := s.GetIndex(iteration)
		for i, shape := range s.Body.Arguments {
			if size := shapes.Size(shape); s.IsPerStep(i) {
				arguments[i] = Array{shape, in[i].Data[index*size:][:size]}
			}
		}
		for i, result := range SelectValues(InterpretBody(s.Body, arguments, evalNode), s.Body.Results) {
			offset := spans[i].Start
			if i < s.CarryCount {
				arguments[i] = result
			} else {
				offset += index * len(result.Data)
			}
			copy(out.Data[offset:], result.Data)
		}
	}
	return err
}

// instantiate traces the body on new placeholders, and returns every value.
func (s Scan) instantiate(b *Builder) []Expr {
	arguments := make([]Expr, len(s.Body.Arguments))
	for i, shape := range s.Body.Arguments {
		arguments[i] = b.newTypedPlaceholder(shape, s.AcceptsInteger(i))
	}
	return InterpretBody(s.Body, arguments, func(n BodyNode, inputs []Expr) Expr { return b.Apply(n.Primitive, inputs...) })
}

// batch adds the batch axis to every carry, since the carries of a scan in a gradient are all linear in the seed.
func (s Scan) batch(b batchOperands) Expr {
	builder := b.in[0].Builder
	values, loop := s.instantiate(builder), newLoopBuilder(builder, s.Length, s.Reverse)
	batched := map[Expr]Expr{}
	for i, x := range b.batched {
		variable := values[i]
		if !isSet(x) && i < s.CarryCount {
			x = b.in[i].BroadcastTo(shapes.Prepend(b.size, b.in[i].Shape()))
		}
		if isSet(x) {
			variable = builder.newTypedPlaceholder(shapes.Prepend(b.size, variable.Shape()), variable.IsInteger())
			batched[values[i]] = variable
		}
		switch {
		case i < s.CarryCount:
			loop.addCarry(variable, x)
		case !s.IsPerStep(i):
			loop.captured[variable] = cmp.Or(x, b.in[i])
		case isSet(x):
			loop.stacked[variable] = swapLeadingAxes(x)
		default:
			loop.stacked[variable] = b.in[i]
		}
	}
	bodyResults := vectorize(SelectValues(values, s.Body.Results), batched, b.size)
	if builder.Err() != nil {
		return Expr{Builder: builder}
	}
	results := loop.build(bodyResults)
	for i, x := range results {
		if i >= s.CarryCount {
			x = swapLeadingAxes(x)
		}
		results[i] = x.Reshape([]int{b.size, x.Size() / b.size})
	}
	return builder.Apply(Concat{Axis: 1}, results...)
}

func swapLeadingAxes(x Expr) Expr {
	order := shapes.Iota(max(2, len(x.Shape())))
	order[0], order[1] = 1, 0
	return x.Apply(Transpose{Order: order})
}
