package main

import "golang.org/x/sys/cpu"

func runFMALoop256(iterations int)
func runFMALoop512(iterations int)

// runFMALoop saturates the FMA units, and returns the number of accumulator bytes that it updated.
func runFMALoop() int {
	const iterations, accumulatorCount = 1 << 21, 12
	switch {
	case cpu.X86.HasAVX512F:
		runFMALoop512(iterations)
		return iterations * accumulatorCount * 64
	case cpu.X86.HasFMA:
		runFMALoop256(iterations)
		return iterations * accumulatorCount * 32
	}
	return 0
}
