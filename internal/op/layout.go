package op

import (
	"errors"
	"fmt"
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// The primitives in this file rearrange elements. Callers check that axes exist.

// Reshape keeps the elements in row-major order.
type Reshape struct {
	allInputsDifferentiable
	To []int
}

func (r Reshape) String() string { return fmt.Sprint("reshape", shapes.Format(r.To)) }

func (r Reshape) InferShape(in [][]int) ([]int, error) {
	if err := shapes.Check(r.To); err != nil {
		return nil, err
	}
	if from, to := shapes.Size(in[0]), shapes.Size(r.To); from != to {
		return nil, fmt.Errorf("%d elements cannot become %d", from, to)
	}
	return r.To, nil
}

func (Reshape) Eval(out Array, in []Array) error {
	copy(out.Data, in[0].Data)
	return nil
}

func (Reshape) Gradient(_ int, in []Expr, _, grad Expr) Expr { return grad.Reshape(in[0].Shape()) }

func (Reshape) batch(b batchOperands) Expr {
	return b.batched[0].Reshape(shapes.Prepend(b.size, b.outShape))
}

// Broadcast repeats its input under NumPy's rules.
type Broadcast struct {
	allInputsDifferentiable
	To []int
}

func (b Broadcast) String() string { return fmt.Sprint("broadcast", shapes.Format(b.To)) }

func (b Broadcast) InferShape(in [][]int) ([]int, error) {
	if shape, err := shapes.Broadcast(in[0], b.To); err != nil || !slices.Equal(shape, b.To) {
		return nil, errors.New("only axes of length 1 can be repeated")
	}
	return b.To, nil
}

func (Broadcast) Eval(out Array, in []Array) error {
	for index, y := range out.all() {
		*y = *in[0].at(index...)
	}
	return nil
}

func (Broadcast) Gradient(_ int, _ []Expr, _, grad Expr) Expr { return grad }

func (Broadcast) batch(b batchOperands) Expr {
	return b.alignRanks()[0].BroadcastTo(shapes.Prepend(b.size, b.outShape))
}

// Transpose makes axis Order[i] of its input axis i of its result.
type Transpose struct {
	allInputsDifferentiable
	Order []int
}

func (t Transpose) String() string { return fmt.Sprint("transpose", t.Order) }

func (t Transpose) InferShape(in [][]int) ([]int, error) {
	if !slices.Equal(slices.Sorted(slices.Values(t.Order)), shapes.Iota(len(in[0]))) {
		return nil, errors.New("the order must name each axis once")
	}
	return shapes.Permute(in[0], t.Order), nil
}

func (t Transpose) Eval(out Array, in []Array) error {
	for index, x := range in[0].all() {
		*out.at(shapes.Permute(index, t.Order)...) = *x
	}
	return nil
}

func (t Transpose) Gradient(_ int, _ []Expr, _, grad Expr) Expr {
	return grad.Apply(Transpose{Order: shapes.Invert(t.Order)})
}

func (t Transpose) batch(b batchOperands) Expr {
	return b.applyToFirst(Transpose{Order: shapes.Prepend(0, shiftAxes(t.Order))})
}

// A Span is Count indices along Axis, which begin at Start and are Step apart.
type Span struct{ Axis, Start, Count, Step int }

// Slice keeps a Span, which lies within its input.
type Slice struct {
	allInputsDifferentiable
	Span
}

func (s Slice) String() string { return fmt.Sprintf("slice%+v", s.Span) }
func (s Slice) InferShape(in [][]int) ([]int, error) {
	return shapes.WithAxis(in[0], s.Axis, s.Count), nil
}

func (s Slice) Eval(out Array, in []Array) error {
	for index, y := range out.all() {
		index[s.Axis] = s.Start + s.Step*index[s.Axis]
		*y = *in[0].at(index...)
	}
	return nil
}

func (s Slice) Gradient(_ int, in []Expr, _, grad Expr) Expr {
	return grad.Apply(Pad{Span: s.Span, Length: in[0].Shape()[s.Axis]})
}

func (s Slice) batch(b batchOperands) Expr {
	s.Axis++
	return b.applyToFirst(s)
}

// Pad is the adjoint of Slice. It puts its input at a Span of an axis of zeros.
type Pad struct {
	allInputsDifferentiable
	Span
	Length int
}

func (p Pad) String() string { return fmt.Sprintf("pad%+v to %d", p.Span, p.Length) }
func (p Pad) InferShape(in [][]int) ([]int, error) {
	return shapes.WithAxis(in[0], p.Axis, p.Length), nil
}

func (p Pad) Eval(out Array, in []Array) error {
	for index, x := range in[0].all() {
		index[p.Axis] = p.Start + p.Step*index[p.Axis]
		*out.at(index...) = *x
	}
	return nil
}

func (p Pad) Gradient(_ int, _ []Expr, _, grad Expr) Expr { return grad.Apply(Slice{Span: p.Span}) }

func (p Pad) batch(b batchOperands) Expr {
	p.Axis++
	return b.applyToFirst(p)
}

// Concat joins its inputs along Axis.
type Concat struct{ Axis int }

func (c Concat) String() string { return fmt.Sprintf("concat[%d]", c.Axis) }

func (c Concat) InferShape(in [][]int) ([]int, error) {
	length := 0
	for _, shape := range in {
		if len(shape) != len(in[0]) || !slices.Equal(shapes.WithAxis(shape, c.Axis, 0), shapes.WithAxis(in[0], c.Axis, 0)) {
			return nil, errors.New("the other axes must agree")
		}
		length += shape[c.Axis]
	}
	return shapes.WithAxis(in[0], c.Axis, length), nil
}

func (c Concat) Eval(out Array, in []Array) error {
	start := 0
	for _, input := range in {
		for index, x := range input.all() {
			index[c.Axis] += start
			*out.at(index...) = *x
		}
		start += input.Shape[c.Axis]
	}
	return nil
}

func (c Concat) Gradients(in []Expr, _, grad Expr) []Expr {
	grads, span := make([]Expr, len(in)), Span{Axis: c.Axis, Step: 1}
	for i, x := range in {
		span.Start, span.Count = span.Start+span.Count, x.Shape()[c.Axis]
		grads[i] = grad.Apply(Slice{Span: span})
	}
	return grads
}

func (c Concat) batch(b batchOperands) Expr {
	in := b.alignRanks()
	for i, x := range in {
		in[i] = x.BroadcastTo(shapes.Prepend(b.size, b.in[i].Shape()))
	}
	return in[0].Apply(Concat{Axis: c.Axis + 1}, in[1:]...)
}
