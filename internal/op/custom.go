package op

// A GradientRule is [JointlyDifferentiable.Gradients] as a function.
type GradientRule func(in []Expr, out, grad Expr) []Expr

// CustomGradient has the value of its first input, and the gradients of Rule.
// Compilation replaces it with that input, so no plan or stored graph needs the rule.
type CustomGradient struct{ Rule GradientRule }

func (*CustomGradient) String() string                       { return "custom-gradient" }
func (*CustomGradient) InferShape(in [][]int) ([]int, error) { return in[0], nil }

func (*CustomGradient) Eval(out Array, in []Array) error {
	copy(out.Data, in[0].Data)
	return nil
}

func (c *CustomGradient) Gradients(in []Expr, out, grad Expr) []Expr { return c.Rule(in, out, grad) }

// AcceptsInteger implements [IntegerConsumer].
func (*CustomGradient) AcceptsInteger(input int) bool { return input > 0 }
