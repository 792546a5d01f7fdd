package op

import (
	"fmt"
	"math"
	"slices"

	"github.com/descent/descent/internal/shapes"
)

// The primitives in this file take indices, of type Int32 or stored as floating-point numbers.

// ToIndex converts x to an index into an axis of length n.
func ToIndex(x float64, n int) (int, error) {
	if !(x >= 0 && x < float64(n)) || x != math.Trunc(x) {
		return 0, fmt.Errorf("index %.10g is not an integer from 0 to %d", x, n-1)
	}
	return int(x), nil
}

// Gather selects, along Axis of its first input, the indices in its second input, a vector.
type Gather struct {
	firstInputDifferentiable
	Axis int
}

func (g Gather) String() string { return fmt.Sprintf("gather[%d]", g.Axis) }
func (g Gather) InferShape(in [][]int) ([]int, error) {
	return shapes.WithAxis(in[0], g.Axis, in[1][0]), nil
}

func (g Gather) Eval(out Array, in []Array) error {
	for index, y := range out.all() {
		i, err := ToIndex(in[1].Data[index[g.Axis]], in[0].Shape[g.Axis])
		if err != nil {
			return err
		}
		index[g.Axis] = i
		*y = *in[0].at(index...)
	}
	return nil
}

func (g Gather) Gradient(_ int, in []Expr, _, grad Expr) Expr {
	return grad.Apply(Scatter{Axis: g.Axis, Length: in[0].Shape()[g.Axis]}, in[1])
}

func (g Gather) batch(b batchOperands) Expr {
	g.Axis++
	return b.applyToFirst(g)
}

// Scatter is the adjoint of Gather. It adds its first input into an axis of zeros.
type Scatter struct {
	firstInputDifferentiable
	Axis, Length int
}

func (s Scatter) String() string { return fmt.Sprintf("scatter[%d] to %d", s.Axis, s.Length) }
func (s Scatter) InferShape(in [][]int) ([]int, error) {
	return shapes.WithAxis(in[0], s.Axis, s.Length), nil
}

func (s Scatter) Eval(out Array, in []Array) error {
	for index, x := range in[0].all() {
		i, err := ToIndex(in[1].Data[index[s.Axis]], s.Length)
		if err != nil {
			return err
		}
		index[s.Axis] = i
		*out.at(index...) += *x
	}
	return nil
}

func (s Scatter) Gradient(_ int, in []Expr, _, grad Expr) Expr {
	return grad.Apply(Gather{Axis: s.Axis}, in[1])
}

func (s Scatter) batch(b batchOperands) Expr {
	s.Axis++
	return b.applyToFirst(s)
}

// OneHot adds a last axis of the given length, with a 1 at the index that each input element holds.
type OneHot struct{ Length int }

func (o OneHot) String() string { return fmt.Sprintf("one-hot(%d)", o.Length) }
func (o OneHot) InferShape(in [][]int) ([]int, error) {
	return append(slices.Clone(in[0]), o.Length), nil
}

func (o OneHot) Eval(out Array, in []Array) error {
	for row, x := range in[0].Data {
		i, err := ToIndex(x, o.Length)
		if err != nil {
			return err
		}
		out.Data[row*o.Length+i] = 1
	}
	return nil
}
