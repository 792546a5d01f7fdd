package main

import (
	"fmt"
	"slices"
	"strings"
)

// A neonBuilder emits arm64 assembly, which avo does not support. The Go assembler lacks
// most floating-point vector instructions, so they are encoded with WORD.
type neonBuilder struct {
	*tableBuilder
	text, stubs *strings.Builder
	constants   []uint64

	// body is the loop body under construction. A value is the index of the instruction that
	// defines it.
	body []instruction
}

type instruction struct {
	operands []int
	// emit receives the register numbers of the result and the operands.
	emit func(result int, operands []int)
}

const neonWidth = 16

func (n *neonBuilder) emitLine(format string, args ...any) {
	fmt.Fprintf(n.text, "\t"+format+"\n", args...)
}
func (n *neonBuilder) emitLabel(name string) { fmt.Fprintf(n.text, "%s:\n", name) }

// arrangement returns the assembler's suffix for the lane size and count.
func (n *neonBuilder) arrangement() string { return byPrecision(n, "S4", "D2") }

func (n *neonBuilder) beginFunction(name, signature string, argumentBytes int) string {
	name = n.symbolName(name)
	fmt.Fprintf(n.stubs, "\n//go:noescape\nfunc %s(%s)\n", name, n.instantiate(signature))
	fmt.Fprintf(n.text, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", name, argumentBytes)
	return name
}

func (n *neonBuilder) addInstruction(emit func(result int, operands []int), operands ...int) int {
	n.body = append(n.body, instruction{operands, emit})
	return len(n.body) - 1
}

// emitWord encodes an instruction of the form "name result, first, second".
func (n *neonBuilder) emitWord(name string, opcode uint32, result int, operands ...int) {
	for i, register := range operands {
		opcode |= uint32(register) << [...]int{5, 16}[i]
	}
	n.emitLine("WORD $0x%08x // %s %d, %v", opcode|uint32(result), name, result, operands)
}

func (n *neonBuilder) addOp(name string, opcode uint32, operands ...int) int {
	return n.addInstruction(func(result int, operands []int) { n.emitWord(name, opcode, result, operands...) }, operands...)
}

func (n *neonBuilder) addFloatOp(name string, opcode uint32, operands ...int) int {
	return n.addOp(name, opcode|byPrecision[uint32](n, 0, 1<<22), operands...)
}

// addDestructiveOp adds an instruction that overwrites its first operand, and applies it
// to a copy of first.
func (n *neonBuilder) addDestructiveOp(name string, opcode uint32, first, x, y int) int {
	return n.addInstruction(func(result int, r []int) {
		n.emitLine("VMOV V%d.B16, V%d.B16", r[0], result)
		n.emitWord(name, opcode, result, r[1], r[2])
	}, first, x, y)
}

func (n *neonBuilder) zero() int { return n.addOp("movi", 0x4f00e400) }

func (n *neonBuilder) constantBits(pattern uint64) int {
	if !slices.Contains(n.constants, pattern) {
		n.constants = append(n.constants, pattern)
	}
	offset := neonWidth * slices.Index(n.constants, pattern)
	return n.addInstruction(func(result int, _ []int) { n.emitLine("FMOVQ %d(R10), F%d", offset, result) })
}

func (n *neonBuilder) add(x, y int) int      { return n.addFloatOp("fadd", 0x4e20d400, x, y) }
func (n *neonBuilder) sub(x, y int) int      { return n.addFloatOp("fsub", 0x4ea0d400, x, y) }
func (n *neonBuilder) mul(x, y int) int      { return n.addFloatOp("fmul", 0x6e20dc00, x, y) }
func (n *neonBuilder) div(x, y int) int      { return n.addFloatOp("fdiv", 0x6e20fc00, x, y) }
func (n *neonBuilder) sqrt(x int) int        { return n.addFloatOp("fsqrt", 0x6ea1f800, x) }
func (n *neonBuilder) max(x, y int) int      { return n.addFloatOp("fmax", 0x4e20f400, x, y) }
func (n *neonBuilder) min(x, y int) int      { return n.addFloatOp("fmin", 0x4ea0f400, x, y) }
func (n *neonBuilder) clampMin(x, y int) int { return n.max(x, y) }
func (n *neonBuilder) clampMax(x, y int) int { return n.min(x, y) }
func (n *neonBuilder) and(x, y int) int      { return n.addOp("and", 0x4e201c00, x, y) }
func (n *neonBuilder) or(x, y int) int       { return n.addOp("orr", 0x4ea01c00, x, y) }
func (n *neonBuilder) xor(x, y int) int      { return n.addOp("eor", 0x6e201c00, x, y) }
func (n *neonBuilder) not(x int) int         { return n.addOp("not", 0x6e205800, x) }
func (n *neonBuilder) addInt(x, y int) int   { return n.addFloatOp("add", 0x4ea08400, x, y) }

func (n *neonBuilder) fma(x, y, z int) int {
	return n.addDestructiveOp("fmla", 0x4e20cc00|byPrecision[uint32](n, 0, 1<<22), z, x, y)
}

func (n *neonBuilder) blend(k, ifTrue, ifFalse int) int {
	return n.addDestructiveOp("bsl", 0x6e601c00, k, ifTrue, ifFalse)
}

func (n *neonBuilder) shiftLeft(x, shift int) int {
	return n.addOp("shl", 0x4f005400|uint32(8*n.size+shift)<<16, x)
}

func (n *neonBuilder) shiftRight(x, shift int) int {
	return n.addOp("ushr", 0x6f000400|uint32(16*n.size-shift)<<16, x)
}

func (n *neonBuilder) compare(x int, p predicate, y int) int {
	switch p {
	case less:
		return n.addFloatOp("fcmgt", 0x6ea0e400, y, x)
	case lessEqual:
		return n.addFloatOp("fcmge", 0x6e20e400, y, x)
	case notEqual:
		return n.not(n.compare(x, equal, y))
	case unordered:
		return n.not(n.and(n.compare(x, equal, x), n.compare(y, equal, y)))
	}
	return n.addFloatOp("fcmeq", 0x4e20e400, x, y)
}

// firstScalarRegister is the first of the vector registers that hold a kernel's scalar
// parameters.
const firstScalarRegister = 24

// emitBody allocates registers by linear scan, emits the body, and returns the registers
// of results.
func (n *neonBuilder) emitBody(results []int) (resultRegisters []int) {
	lastUse := make([]int, len(n.body))
	for i, in := range n.body {
		for _, operand := range in.operands {
			lastUse[operand] = i
		}
	}
	for _, result := range results {
		lastUse[result] = len(n.body)
	}
	registers, liveUntil := make([]int, len(n.body)), slices.Repeat([]int{-1}, firstScalarRegister)
	for i, in := range n.body {
		registers[i] = slices.IndexFunc(liveUntil, func(until int) bool { return until < i })
		liveUntil[registers[i]] = lastUse[i]
		var operands []int
		for _, operand := range in.operands {
			operands = append(operands, registers[operand])
		}
		in.emit(registers[i], operands)
	}
	for _, result := range results {
		resultRegisters = append(resultRegisters, registers[result])
	}
	return resultRegisters
}

// emitLoops emits a loop over full vectors, and a remainder loop over single elements
// with the same arithmetic. R1 is the length. Source i is at R(2+i), and is broadcast if
// R(6+i) is zero. Result i of f is stored at R(11+i).
func (n *neonBuilder) emitLoops(sourceCount int, f func(x []int) []int) {
	n.emitLine("MOVD $constants%s<>(SB), R10", n.suffix())
	for _, count := range []int{n.lanes(), 1} {
		move := map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}[count*n.size] + ".P"
		n.body = nil
		x := make([]int, sourceCount)
		for i := range x {
			x[i] = n.addInstruction(func(result int, _ []int) {
				n.emitLine("CBNZ R%d, 3(PC)", 6+i)
				n.emitLine("VLD1R (R%d), [V%d.%s]", 2+i, result, n.arrangement())
				n.emitLine("B 2(PC)")
				n.emitLine("%s %d(R%d), F%d", move, count*n.size, 2+i, result)
			})
		}
		loop, done := fmt.Sprint("loop", count), fmt.Sprint("done", count)
		n.emitLabel(loop)
		n.emitLine("CMP $%d, R1", count)
		n.emitLine("BLT %s", done)
		for i, register := range n.emitBody(f(x)) {
			n.emitLine("%s F%d, %d(R%d)", move, register, count*n.size, 11+i)
		}
		n.emitLine("SUB $%d, R1", count)
		n.emitLine("B %s", loop)
		n.emitLabel(done)
	}
	n.emitLine("RET")
}

const sliceBytes = 24

func (n *neonBuilder) emitKernel(field, signature string, argumentBytes int, destination string) {
	n.assignField(field, n.beginFunction(field, signature, argumentBytes))
	n.emitLine("MOVD %s_base+0(FP), R11", destination)
	n.emitLine("MOVD %s_len+8(FP), R1", destination)
}

func (n *neonBuilder) emitMapKernel(field string, operands []string, f func(x []int) int) {
	n.emitKernel(field, "dst, "+strings.Join(operands, ", ")+" []T", sliceBytes*(1+len(operands)), "dst")
	for i, name := range operands {
		n.emitLine("MOVD %s_base+%d(FP), R%d", name, sliceBytes*(1+i), 2+i)
		n.emitLine("MOVD %s_len+%d(FP), R%d", name, sliceBytes*(1+i)+8, 6+i)
		n.emitLine("SUB $1, R%d", 6+i)
	}
	n.emitLoops(len(operands), func(x []int) []int { return []int{f(x)} })
}

func (n *neonBuilder) emitUpdateKernel(field string, vectors, scalars []string, f func(x, c []int) []int) {
	first := sliceBytes * len(vectors)
	n.emitKernel(field, fmt.Sprintf("%s []T, %s T", strings.Join(vectors, ", "), strings.Join(scalars, ", ")), first+n.size*len(scalars), vectors[0])
	for i, name := range vectors {
		n.emitLine("MOVD %s_base+%d(FP), R%d", name, sliceBytes*i, 2+i)
		n.emitLine("MOVD $1, R%d", 6+i)
		n.emitLine("MOVD R%d, R%d", 2+i, 11+i)
	}
	for i, name := range scalars {
		n.emitLine("%s %s+%d(FP), F%d", byPrecision(n, "FMOVS", "FMOVD"), name, first+n.size*i, firstScalarRegister+i)
		n.emitLine("VDUP V%d.%s[0], V%[1]d.%[3]s", firstScalarRegister+i, n.arrangement()[:1], n.arrangement())
	}
	n.emitLoops(len(vectors), func(x []int) []int {
		c := make([]int, len(scalars))
		for i := range c {
			c[i] = n.addInstruction(func(result int, _ []int) { n.emitLine("VMOV V%d.B16, V%d.B16", firstScalarRegister+i, result) })
		}
		return f(x, c)
	})
}

func (n *neonBuilder) emitConstants() {
	n.text.WriteString("\n")
	for i, pattern := range n.constants {
		for lane := range n.lanes() {
			fmt.Fprintf(n.text, "DATA constants%s<>+%d(SB)/%d, $0x%x\n", n.suffix(), neonWidth*i+n.size*lane, n.size, pattern)
		}
	}
	fmt.Fprintf(n.text, "GLOBL constants%s<>(SB), RODATA|NOPTR, $%d\n", n.suffix(), neonWidth*len(n.constants))
}
