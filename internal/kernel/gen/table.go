package main

import (
	"fmt"
	"strings"
)

// A tableBuilder collects the dispatch table entries of one instruction set and precision.
type tableBuilder struct {
	precision
	isa         string
	width       int // of a vector, in bytes
	assignments []string
}

// newTableBuilders returns the builders for float32 and float64. width is the
// size of a vector of isa, in bytes.
func newTableBuilders(isa string, width int) []*tableBuilder {
	return []*tableBuilder{
		{precision: precision{4}, isa: isa, width: width},
		{precision: precision{8}, isa: isa, width: width},
	}
}

func (b *tableBuilder) lanes() int     { return b.width / b.size }
func (b *tableBuilder) suffix() string { return fmt.Sprint(b.isa, "F", 8*b.size) }

// symbolName returns the unexported name of a kernel's assembly function.
func (b *tableBuilder) symbolName(name string) string {
	return strings.ToLower(name[:1]) + name[1:] + b.suffix()
}

// instantiate replaces T in signature with the element type.
func (b *tableBuilder) instantiate(signature string) string {
	return strings.ReplaceAll(signature, "T", b.goType())
}

// assignField makes the installer set a field of the dispatch table to a Go expression.
func (b *tableBuilder) assignField(field, expression string) {
	b.assignments = append(b.assignments, fmt.Sprintf("t.%s = %s", field, expression))
}

// formatInstaller returns the source of the function that performs the assignments.
func (b *tableBuilder) formatInstaller() string {
	return fmt.Sprintf("\nfunc install%s(t *DispatchTable[%s]) {\nt.Name, t.lanes = %q, %d\n%s\n}\n",
		b.suffix(), b.goType(), b.isa, b.lanes(), strings.Join(b.assignments, "\n"))
}
