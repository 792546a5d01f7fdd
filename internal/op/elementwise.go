package op

import (
	"math"

	"github.com/descent/descent/internal/shapes"
)

// An Elementwise is an element-wise primitive. Its operands broadcast together.
type Elementwise uint8

// The element-wise primitives. Comparisons give 0 or 1, and Where takes any
// condition other than 0 as true.
const (
	StopGradient Elementwise = iota
	Neg
	Abs
	Sign
	Sqrt
	Exp
	Expm1
	Log
	Log1p
	Sin
	Cos
	Tan
	Atan
	Tanh
	Sigmoid
	Softplus
	Erf
	ReLU
	Add
	Sub
	Mul
	Div
	Pow
	Maximum
	Minimum
	Less
	LessEqual
	Equal
	NotEqual
	Where

	// ElementwiseCount is the number of element-wise primitives.
	ElementwiseCount
)

// An elementwiseRule defines an Elementwise. Back ends look up its kernel by name.
type elementwiseRule struct {
	name  string
	arity int
	eval  func(x []float64) float64
	// gradients[i] gives the gradient of operand i from g, that of the result y.
	// It is nil, or absent, for an operand that is not differentiable.
	gradients []func(x []Expr, y, g Expr) Expr
}

func unaryRule(name string, f func(float64) float64, gradient func(x, y, g Expr) Expr) elementwiseRule {
	rule := elementwiseRule{name: name, arity: 1, eval: func(x []float64) float64 { return f(x[0]) }}
	if gradient != nil {
		rule.gradients = append(rule.gradients, func(x []Expr, y, g Expr) Expr { return gradient(x[0], y, g) })
	}
	return rule
}

func binaryRule(name string, f func(a, b float64) float64, gradients ...func(a, b, y, g Expr) Expr) elementwiseRule {
	rule := elementwiseRule{name: name, arity: 2, eval: func(x []float64) float64 { return f(x[0], x[1]) }}
	for _, gradient := range gradients {
		rule.gradients = append(rule.gradients, func(x []Expr, y, g Expr) Expr { return gradient(x[0], x[1], y, g) })
	}
	return rule
}

func comparisonRule(name string, compare func(a, b float64) bool) elementwiseRule {
	return binaryRule(name, func(a, b float64) float64 {
		if compare(a, b) {
			return 1
		}
		return 0
	})
}

// extremumRule gives the gradient to the selected operand, or half to each if they are equal.
func extremumRule(name string, f func(a, b float64) float64) elementwiseRule {
	gradient := func(own, other, y, g Expr) Expr {
		return own.Apply(Equal, other).Apply(Where, g.mulScalar(0.5), g.keepWhere(own.Apply(Equal, y)))
	}
	return binaryRule(name, f, gradient, func(a, b, y, g Expr) Expr { return gradient(b, a, y, g) })
}

var elementwiseRules [ElementwiseCount]elementwiseRule

// The rules refer to the table, through Apply, so it cannot have an initializer.
func init() {
	elementwiseRules = [ElementwiseCount]elementwiseRule{
		StopGradient: unaryRule("stop-gradient", func(x float64) float64 { return x }, nil),

		Neg: unaryRule("neg", func(x float64) float64 { return -x },
			func(_, _, g Expr) Expr { return g.neg() }),
		Abs: unaryRule("abs", math.Abs,
			func(x, _, g Expr) Expr { return g.mul(x.Apply(Sign)) }),
		Sign: unaryRule("sign", func(x float64) float64 {
			if x == 0 || math.IsNaN(x) {
				return x
			}
			return math.Copysign(1, x)
		}, nil),
		Sqrt: unaryRule("sqrt", math.Sqrt,
			func(_, y, g Expr) Expr { return g.div(y.mulScalar(2)) }),
		Exp: unaryRule("exp", math.Exp,
			func(_, y, g Expr) Expr { return g.mul(y) }),
		Expm1: unaryRule("expm1", math.Expm1,
			func(x, _, g Expr) Expr { return g.mul(x.Apply(Exp)) }),
		Log: unaryRule("log", math.Log,
			func(x, _, g Expr) Expr { return g.div(x) }),
		Log1p: unaryRule("log1p", math.Log1p,
			func(x, _, g Expr) Expr { return g.div(x.addScalar(1)) }),
		Sin: unaryRule("sin", math.Sin,
			func(x, _, g Expr) Expr { return g.mul(x.Apply(Cos)) }),
		Cos: unaryRule("cos", math.Cos,
			func(x, _, g Expr) Expr { return g.mul(x.Apply(Sin)).neg() }),
		Tan: unaryRule("tan", math.Tan,
			func(_, y, g Expr) Expr { return g.mul(y.mul(y).addScalar(1)) }),
		Atan: unaryRule("atan", math.Atan,
			func(x, _, g Expr) Expr { return g.div(x.mul(x).addScalar(1)) }),
		Tanh: unaryRule("tanh", math.Tanh,
			func(_, y, g Expr) Expr { return g.mul(y.mul(y).oneMinus()) }),
		Sigmoid: unaryRule("sigmoid", func(x float64) float64 { return math.Exp(min(x, 0)) / (1 + math.Exp(-math.Abs(x))) },
			func(_, y, g Expr) Expr { return g.mul(y.mul(y.oneMinus())) }),
		// Composed from max and abs, softplus would have no curvature at zero.
		Softplus: unaryRule("softplus", func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
			func(x, _, g Expr) Expr { return g.mul(x.Apply(Sigmoid)) }),
		Erf: unaryRule("erf", math.Erf,
			func(x, _, g Expr) Expr { return g.mul(x.mul(x).neg().Apply(Exp).mulScalar(2 / math.SqrtPi)) }),
		ReLU: unaryRule("relu", func(x float64) float64 { return max(x, 0) },
			func(_, y, g Expr) Expr { return g.keepWhere(y) }),

		Add: binaryRule("add", func(a, b float64) float64 { return a + b },
			func(_, _, _, g Expr) Expr { return g },
			func(_, _, _, g Expr) Expr { return g }),
		Sub: binaryRule("sub", func(a, b float64) float64 { return a - b },
			func(_, _, _, g Expr) Expr { return g },
			func(_, _, _, g Expr) Expr { return g.neg() }),
		Mul: binaryRule("mul", func(a, b float64) float64 { return a * b },
			func(_, b, _, g Expr) Expr { return g.mul(b) },
			func(a, _, _, g Expr) Expr { return g.mul(a) }),
		Div: binaryRule("div", func(a, b float64) float64 { return a / b },
			func(_, b, _, g Expr) Expr { return g.div(b) },
			func(_, b, y, g Expr) Expr { return g.div(b).mul(y).neg() }),
		// Both rules avoid 0·∞ at a = 0, where the derivative exists.
		Pow: binaryRule("pow", math.Pow,
			func(a, b, _, g Expr) Expr {
				zero := a.Scalar(0)
				singular := a.Apply(Equal, zero).keepWhere(b.Apply(Equal, zero))
				return g.mul(b.mul(a.Apply(Pow, b.addScalar(-1).zeroWhere(singular))))
			},
			func(a, _, y, g Expr) Expr { return g.mul(y).mul(a.Apply(Where, a, a.Scalar(1)).Apply(Log)) }),
		Maximum: extremumRule("maximum", func(a, b float64) float64 { return max(a, b) }),
		Minimum: extremumRule("minimum", func(a, b float64) float64 { return min(a, b) }),

		Less:      comparisonRule("less", func(a, b float64) bool { return a < b }),
		LessEqual: comparisonRule("less-equal", func(a, b float64) bool { return a <= b }),
		Equal:     comparisonRule("equal", func(a, b float64) bool { return a == b }),
		NotEqual:  comparisonRule("not-equal", func(a, b float64) bool { return a != b }),
		Where: {"where", 3, func(x []float64) float64 {
			if x[0] != 0 {
				return x[1]
			}
			return x[2]
		}, []func(x []Expr, y, g Expr) Expr{
			nil,
			func(x []Expr, _, g Expr) Expr { return g.keepWhere(x[0]) },
			func(x []Expr, _, g Expr) Expr { return g.zeroWhere(x[0]) },
		}},
	}
}

// Arity returns the number of operands.
func (f Elementwise) Arity() int { return elementwiseRules[f].arity }

func (f Elementwise) String() string                     { return elementwiseRules[f].name }
func (Elementwise) InferShape(in [][]int) ([]int, error) { return shapes.Broadcast(in...) }

func (f Elementwise) Eval(out Array, in []Array) error {
	x := make([]float64, len(in))
	for index, y := range out.all() {
		for i, operand := range in {
			x[i] = *operand.at(index...)
		}
		*y = elementwiseRules[f].eval(x)
	}
	return nil
}

func (f Elementwise) IsDifferentiable(input int) bool {
	gradients := elementwiseRules[f].gradients
	return input < len(gradients) && gradients[input] != nil
}

func (f Elementwise) Gradient(i int, in []Expr, out, grad Expr) Expr {
	return elementwiseRules[f].gradients[i](in, out, grad)
}

func (f Elementwise) batch(b batchOperands) Expr {
	in := b.alignRanks()
	return in[0].Apply(f, in[1:]...)
}
