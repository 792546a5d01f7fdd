package op

import "fmt"

// The primitives in this file traverse one axis. Callers check that it exists.

// Flip reverses the order of the indices along Axis.
type Flip struct {
	allInputsDifferentiable
	Axis int
}

func (f Flip) String() string                     { return fmt.Sprintf("flip[%d]", f.Axis) }
func (Flip) InferShape(in [][]int) ([]int, error) { return in[0], nil }

func (f Flip) Eval(out Array, in []Array) error {
	for index, y := range out.all() {
		index[f.Axis] = out.Shape[f.Axis] - 1 - index[f.Axis]
		*y = *in[0].at(index...)
	}
	return nil
}

func (f Flip) Gradient(_ int, _ []Expr, _, grad Expr) Expr { return grad.Apply(f) }

func (f Flip) batch(b batchOperands) Expr {
	f.Axis++
	return b.applyToFirst(f)
}

// CumSum gives the inclusive prefix sums along Axis, or the suffix sums if Reverse is set.
type CumSum struct {
	allInputsDifferentiable
	Axis    int
	Reverse bool
}

func (c CumSum) String() string {
	if c.Reverse {
		return fmt.Sprintf("reverse-cumsum[%d]", c.Axis)
	}
	return fmt.Sprintf("cumsum[%d]", c.Axis)
}

func (CumSum) InferShape(in [][]int) ([]int, error) { return in[0], nil }

func (c CumSum) Eval(out Array, in []Array) error {
	for index := range out.all() {
		position, step := index[c.Axis], 1
		if c.Reverse {
			index[c.Axis], step = out.Shape[c.Axis]-1-position, -1
		}
		y := out.at(index...)
		*y = *in[0].at(index...)
		if position > 0 {
			index[c.Axis] -= step
			*y += *out.at(index...)
		}
	}
	return nil
}

func (c CumSum) Gradient(_ int, _ []Expr, _, grad Expr) Expr {
	c.Reverse = !c.Reverse
	return grad.Apply(c)
}

func (c CumSum) batch(b batchOperands) Expr {
	c.Axis++
	return b.applyToFirst(c)
}
