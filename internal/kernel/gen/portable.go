package main

import (
	"cmp"
	"fmt"
	"strings"
)

const elementwiseTemplate = generatedHeader + `package kernel

import "math"

// elementwiseKernels holds one kernel for each element-wise op. See [Elementwise].
type elementwiseKernels[T Float] struct {
%s}

func newPortableElementwise[T Float]() elementwiseKernels[T] {
return elementwiseKernels[T]{
%s}
}

// LookupElementwise returns the kernel of the element-wise op with the given
// name, and whether there is one.
func (t *elementwiseKernels[T]) LookupElementwise(name string) (Elementwise[T], bool) {
switch name {
%s}
return Elementwise[T]{}, false
}
`

const accuracyTemplate = generatedHeader + `package kernel

// maxULPs bounds the difference between each element-wise op's assembly and
// portable kernels, in units in the last place.
var maxULPs = map[string]float64{
%s}
`

// generatePortable writes the Go code that is derived from elementwiseOps.
func generatePortable() error {
	var fields, loops, cases, bounds strings.Builder
	// No vector formula is emitted here, so any instruction set can list the ops.
	for _, op := range (formulas[int, int]{vectorBuilder: &neonBuilder{}}).elementwiseOps() {
		arity, operands := len(op.vector.operands), strings.Join(op.vector.operands, ", ")
		fmt.Fprintf(&fields, "%s func(dst, %s []T)\n", op.field, operands)
		fmt.Fprintf(&loops, "%s: %s,\n", op.field, formatPortableLoop(op.vector.operands, op.scalar))
		fmt.Fprintf(&cases, "case %q:\nreturn Elementwise[T]{%s: t.%s, Cost: %d}, true\n",
			op.name, []string{1: "Unary", "Binary", "Ternary"}[arity], op.field, op.cost)
		fmt.Fprintf(&bounds, "%q: %d,\n", op.name, op.maxULPs)
	}
	return cmp.Or(
		writeSource("../elementwise_gen.go", fmt.Sprintf(elementwiseTemplate, &fields, &loops, &cases)),
		writeSource("../elementwise_gen_test.go", fmt.Sprintf(accuracyTemplate, &bounds)))
}

// formatPortableLoop returns a function literal that sets each element of dst to
// expression, in which each of operands names an element of the slice of that name.
// The loop is written out because a generic helper for three operands is not inlined.
func formatPortableLoop(operands []string, expression string) string {
	var strides, loads strings.Builder
	for _, name := range operands {
		fmt.Fprintf(&strides, "%sStride := broadcastStride(%[1]s)\n", name)
		fmt.Fprintf(&loads, "%s := %[1]s[i*%[1]sStride]\n", name)
	}
	return fmt.Sprintf("func(dst, %s []T) {\n%sfor i := range dst {\n%sdst[i] = %s\n}\n}", strings.Join(operands, ", "), &strides, &loads, expression)
}
