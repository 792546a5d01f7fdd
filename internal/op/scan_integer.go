package op

import "slices"

// TraceScan calls step once, on placeholders, and adds a [Scan] of the function that
// it computes. It returns the final carries and the stacked outputs, which are invalid
// after an error. inputs is not empty.
//
// The results of a Scan share one floating-point vector, so integer carries and
// outputs cross the boundary of the loop as pairs of halves.
func TraceScan(carries, inputs []Expr, reverse bool, step func(carries, inputs []Expr) (next, outputs []Expr)) (final, stacked []Expr) {
	var stepOutputs []Expr
	final, stacked = traceFloatScan(splitIntegers(carries), inputs, reverse, func(current, inputs []Expr) (_, _ []Expr) {
		var next []Expr
		next, stepOutputs = step(joinIntegers(current, carries), inputs)
		for i := range min(len(next), len(carries)) {
			if next[i].IsInteger() != carries[i].IsInteger() {
				carries[i].Builder.Fail("scan: the step changes carry %d between integers and floating-point numbers", i)
			}
		}
		return splitIntegers(next), splitIntegers(stepOutputs)
	})
	return joinIntegers(final, carries), joinIntegers(stacked, stepOutputs)
}

// AcceptsInteger implements [IntegerConsumer].
func (s Scan) AcceptsInteger(input int) bool { return slices.Contains(s.Body.IntegerArguments, input) }

// splitIntegers returns list with splitInteger applied to each integer node.
func splitIntegers(list []Expr) []Expr {
	list = slices.Clone(list)
	for i, x := range list {
		if x.IsInteger() {
			list[i] = splitInteger(x)
		}
	}
	return list
}

// joinIntegers returns list with joinInteger applied where originals has an integer node.
func joinIntegers(list, originals []Expr) []Expr {
	list = slices.Clone(list)
	for i, x := range originals {
		if x.IsInteger() {
			list[i] = joinInteger(list[i])
		}
	}
	return list
}

const halfRadix = 1 << 16

// splitInteger returns the high and the low 16 bits of x along a new last axis, as
// floating-point numbers, which represent them exactly.
func splitInteger(x Expr) Expr {
	column, radix := x.Reshape(append(slices.Clone(x.Shape()), 1)), x.Scalar(halfRadix)
	return column.Apply(FloorDiv, radix).Apply(Concat{Axis: len(x.Shape())}, column.Apply(Mod, radix)).ToFloat()
}

// joinInteger is the inverse of splitInteger.
func joinInteger(halves Expr) Expr {
	if halves.Node == nil {
		return halves
	}
	axis, integers := len(halves.Shape())-1, halves.ToInt()
	getHalf := func(i int) Expr { return integers.Apply(Slice{Span: Span{Axis: axis, Start: i, Count: 1, Step: 1}}) }
	return getHalf(0).mulScalar(halfRadix).add(getHalf(1)).Reshape(halves.Shape()[:axis])
}
