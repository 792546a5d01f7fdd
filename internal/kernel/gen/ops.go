package main

import "fmt"

// An elementwiseOp defines the kernels of one
// element-wise primitive. V is the vector type of an instruction set.
type elementwiseOp[V any] struct {
	name  string // the name of the primitive in package op, and the lookup key
	field string // the name of the kernel in the dispatch table
	cost  int    // the time per element, relative to an addition
	// scalar is the portable implementation: a Go expression of type T in the
	// operands. It may call package math and the functions in portable.go.
	scalar string
	vector vectorFormula[V]
	// maxULPs bounds the difference between vector and scalar, in units in the
	// last place. It includes the error of scalar, about 1 ULP in float64.
	maxULPs int
}

// A vectorFormula is the SIMD implementation of an elementwiseOp.
type vectorFormula[V any] struct {
	operands []string
	// emit returns the result for the operands x. If it is nil, every
	// instruction set uses the portable implementation.
	emit func(x []V) V
}

// Values of elementwiseOp.cost.
const (
	costDivision   = 3
	costPolynomial = 10
	costScalar     = 200 // for an op that has no SIMD implementation
)

// elementwiseOps lists the element-wise kernels. To add one, add a row and run
// go generate: the assembly, the portable loop, the dispatch table entry, the
// lookup by name and the accuracy test are all derived from the row.
func (f formulas[V, M]) elementwiseOps() []elementwiseOp[V] {
	unaryScalar, binaryScalar := vectorFormula[V]{operands: []string{"x"}}, vectorFormula[V]{operands: []string{"x", "y"}}
	return []elementwiseOp[V]{
		{"neg", "Neg", 1, "-x", unary(f.neg), 0},
		{"abs", "Abs", 1, viaFloat64("math.Abs"), unary(f.abs), 0},
		{"sqrt", "Sqrt", costDivision, viaFloat64("math.Sqrt"), unary(f.sqrt), 0},
		{"relu", "ReLU", 1, "max(x, 0)", unary(f.relu), 0},
		{"sign", "Sign", 1, "sign(x)", unary(f.sign), 0},

		{"add", "Add", 1, "x + y", binary(f.add), 0},
		{"sub", "Sub", 1, "x - y", binary(f.sub), 0},
		{"mul", "Mul", 1, "x * y", binary(f.mul), 0},
		{"div", "Div", costDivision, "x / y", binary(f.div), 0},
		{"maximum", "Max", 1, "max(x, y)", binary(f.max), 0},
		{"minimum", "Min", 1, "min(x, y)", binary(f.min), 0},

		{"less", "Less", 1, "indicator[T](x < y)", f.indicator(less), 0},
		{"less-equal", "LessEqual", 1, "indicator[T](x <= y)", f.indicator(lessEqual), 0},
		{"equal", "Equal", 1, "indicator[T](x == y)", f.indicator(equal), 0},
		{"not-equal", "NotEqual", 1, "indicator[T](x != y)", f.indicator(notEqual), 0},
		{"where", "Where", 1, "where(cond, x, y)", vectorFormula[V]{[]string{"cond", "x", "y"}, f.where}, 0},

		{"exp", "Exp", costPolynomial, viaFloat64("exp"), unary(f.exp), 2},
		{"log", "Log", costPolynomial, viaFloat64("log"), unary(f.log), 1},
		{"log1p", "Log1p", costPolynomial, viaFloat64("math.Log1p"), unary(f.log1p), 2},
		{"expm1", "Expm1", costPolynomial, viaFloat64("math.Expm1"), unary(f.expm1), 2},
		{"tanh", "Tanh", costPolynomial, viaFloat64("math.Tanh"), unary(f.tanh), 4},
		{"sigmoid", "Sigmoid", costPolynomial, viaFloat64("sigmoid"), unary(f.sigmoid), 4},
		{"erf", "Erf", 2 * costPolynomial, viaFloat64("math.Erf"), unary(f.erf), 4},

		{"sin", "Sin", costScalar, viaFloat64("math.Sin"), unaryScalar, 0},
		{"cos", "Cos", costScalar, viaFloat64("math.Cos"), unaryScalar, 0},
		{"tan", "Tan", costScalar, viaFloat64("math.Tan"), unaryScalar, 0},
		{"atan", "Atan", costScalar, viaFloat64("math.Atan"), unaryScalar, 0},
		{"pow", "Pow", costScalar, "T(math.Pow(float64(x), float64(y)))", binaryScalar, 0},
	}
}

// viaFloat64 returns the expression that applies a float64 function to x.
func viaFloat64(function string) string { return fmt.Sprintf("T(%s(float64(x)))", function) }

func unary[V any](emit func(x V) V) vectorFormula[V] {
	return vectorFormula[V]{[]string{"x"}, func(x []V) V { return emit(x[0]) }}
}

func binary[V any](emit func(x, y V) V) vectorFormula[V] {
	return vectorFormula[V]{[]string{"x", "y"}, func(x []V) V { return emit(x[0], x[1]) }}
}

func (f formulas[V, M]) relu(x V) V { return f.clampMin(x, f.zero()) }

func (f formulas[V, M]) sign(x V) V {
	negative := f.blend(f.compare(x, less, f.zero()), f.constant(-1), x)
	return f.blend(f.compare(f.zero(), less, x), f.constant(1), negative)
}

// indicator returns the formula that is 1 where p is true of x and y, and 0 elsewhere.
func (f formulas[V, M]) indicator(p predicate) vectorFormula[V] {
	return binary(func(x, y V) V { return f.blend(f.compare(x, p, y), f.constant(1), f.zero()) })
}

func (f formulas[V, M]) where(x []V) V {
	return f.blend(f.compare(x[0], notEqual, f.zero()), x[1], x[2])
}
