package main

import "fmt"

func (n *neonBuilder) emitMicrokernels() {
	n.assignMicrokernels(4, func(rows, vectors int) (strided, indirect, depthwise string) {
		t := neonMicrokernel{n, rows, vectors, []string{"R11", "R12", "R13", "R14", "R15", "R19", "R20", "R21"}[:rows]}
		strided, indirect, depthwise = t.emitStrided(), t.emitIndirect(false), t.emitIndirect(true)
		if vectors == 1 {
			strided = fmt.Sprintf("addScalarFallback(%d, %d, %s)", rows, n.lanes(), strided)
			indirect = fmt.Sprintf("addIndirectScalarFallback(%d, indirectGEMMScalar, %s)", n.lanes(), indirect)
			depthwise = fmt.Sprintf("addIndirectScalarFallback(%d, depthwiseScalar, %s)", n.lanes(), depthwise)
		}
		return strided, indirect, depthwise
	})
}

// A neonMicrokernel emits the microkernels for rows × vectors tiles. They require n ≥
// lanes: NEON has no masked moves, so the last vector of a row overlaps the previous
// one.
type neonMicrokernel struct {
	*neonBuilder
	rows, vectors int
	aRowPointers  []string
}

// Registers that the strided and indirect microkernels share.
const (
	regC, regA, regCount, regLastOffset, regLDC = "R0", "R1", "R2", "R3", "R4"
	regRow, regRemainingK, regTemp              = "R8", "R9", "R10"
	firstB, firstA                              = 24, 28 // vector registers, after the accumulators

	loadVector, storeVector = "FMOVQ %s, F%d", "FMOVQ F%[2]d, %[1]s"
)

// loadAsBytes loads a parameter that is in elements into register, and converts it to
// bytes.
func (t neonMicrokernel) loadAsBytes(parameter, register string) {
	t.emitLine("MOVD %s(FP), %s", parameter, register)
	t.emitLine("LSL $%d, %s", byPrecision(t, 2, 3), register)
}

// transferRow loads or stores, according to format, the row at pointer, using the vector
// registers from first on.
func (t neonMicrokernel) transferRow(format string, first int, pointer string) {
	for j := range t.vectors - 1 {
		t.emitLine(format, fmt.Sprintf("%d(%s)", neonWidth*j, pointer), first+j)
	}
	t.emitLine("ADD %s, %s, %s", regLastOffset, pointer, regTemp)
	t.emitLine(format, "("+regTemp+")", first+t.vectors-1)
}

func (t neonMicrokernel) transferTile(format, pointer string) {
	for i := range t.rows {
		t.transferRow(format, i*t.vectors, pointer)
		t.emitLine("ADD %s, %s", regLDC, pointer)
	}
}

// emitPrologue begins the loop over tiles. It loads the accumulators from C if the
// parameter accumulate is set, and zeroes them otherwise.
func (t neonMicrokernel) emitPrologue(accumulate string) {
	t.emitLine("MOVD c_base+0(FP), %s", regC)
	t.emitLine("MOVD a_base+24(FP), %s", regA)
	t.emitLine("SUB $%d, %s", neonWidth, regLastOffset)
	t.emitLabel("tile")
	for i := range t.rows * t.vectors {
		t.emitLine("VEOR V%d.B16, V%[1]d.B16, V%[1]d.B16", i)
	}
	t.emitLine("MOVBU %s(FP), %s", accumulate, regRemainingK)
	t.emitLine("CBZ %s, start", regRemainingK)
	t.emitLine("MOVD %s, %s", regC, regRow)
	t.transferTile(loadVector, regRow)
	t.emitLabel("start")
}

// accumulate adds the product of vector register a and vector j of B to row i of the tile.
func (t neonMicrokernel) accumulate(i, j, a int) {
	t.emitLine("VFMLA V%d.%[4]s, V%[2]d.%[4]s, V%[3]d.%[4]s", firstB+j, a, i*t.vectors+j, t.arrangement())
}

// addOuterProduct accumulates one outer product, whose elements of A are loaded by splat.
func (t neonMicrokernel) addOuterProduct(splat func(aRowPointer, vector string)) {
	for i, pointer := range t.aRowPointers {
		splat(pointer, fmt.Sprintf("[V%d.%s]", firstA+i%4, t.arrangement()))
		for j := range t.vectors {
			t.accumulate(i, j, firstA+i%4)
		}
	}
}

// addElementwiseProducts accumulates the product of B and each row of A, which is at the
// index in register aOffset.
func (t neonMicrokernel) addElementwiseProducts(aOffset string) {
	for i, pointer := range t.aRowPointers {
		t.emitLine("ADD %s<<%d, %s, %s", aOffset, byPrecision(t, 2, 3), pointer, regRow)
		t.transferRow(loadVector, firstA, regRow)
		for j := range t.vectors {
			t.accumulate(i, j, firstA+j)
		}
	}
}

// emitEpilogue closes the k loop and the tile loop. Each tile subtracts countStep from regCount.
func (t neonMicrokernel) emitEpilogue(countStep int) {
	t.emitLine("SUBS $1, %s", regRemainingK)
	t.emitLine("BGT loopK")
	t.transferTile(storeVector, regC)
	t.emitLine("SUBS $%d, %s", countStep, regCount)
	t.emitLine("BGT tile")
	t.emitLine("RET")
}

// emitStrided emits a kernel.microkernelFunc, and returns its name.
func (t neonMicrokernel) emitStrided() string {
	const aRowStride, aColStride, ldb = "R5", "R6", "R7"
	name := t.beginFunction(fmt.Sprintf("gemm%dx%d", t.rows, t.vectors), stridedSignature, 3*sliceBytes+12*8)
	t.emitLine("MOVD tileCount+72(FP), %s", regCount)
	for _, p := range [][2]string{{"n+80", regLastOffset}, {"ldc+96", regLDC}, {"aRowStride+104", aRowStride}, {"aColStride+112", aColStride}, {"ldb+120", ldb}} {
		t.loadAsBytes(p[0], p[1])
	}
	t.emitPrologue("accumulate+128")
	for _, pointer := range t.aRowPointers {
		t.emitLine("MOVD %s, %s", regA, pointer)
		t.emitLine("ADD %s, %s", aRowStride, regA)
	}
	t.emitLine("MOVD b_base+48(FP), %s", regRow)
	t.emitLine("MOVD k+88(FP), %s", regRemainingK)
	t.emitLabel("loopK")
	t.transferRow(loadVector, firstB, regRow)
	t.emitLine("ADD %s, %s", ldb, regRow)
	t.addOuterProduct(func(aRowPointer, vector string) { t.emitLine("VLD1R.P (%s)(%s), %s", aRowPointer, aColStride, vector) })
	t.emitEpilogue(1)
	return name
}

// emitIndirect emits a kernel.indirectMicrokernelFunc, and returns its name.
func (t neonMicrokernel) emitIndirect(isDepthwise bool) string {
	const rowOffsets, kOffset, b, aOffset = "R5", "R6", "R7", "R22"
	name, shift := t.beginFunction(formatIndirectName(t.rows, t.vectors, isDepthwise), indirectSignature, 5*sliceBytes+2*8+1), byPrecision(t, 2, 3)
	t.emitLine("MOVD b_base+48(FP), %s", b)
	t.emitLine("MOVD rowOffsets_base+72(FP), %s", rowOffsets)
	t.emitLine("MOVD rowOffsets_len+80(FP), %s", regCount)
	t.loadAsBytes("n+120", regLastOffset)
	t.loadAsBytes("ldc+128", regLDC)
	t.emitPrologue("accumulate+136")
	for _, pointer := range t.aRowPointers {
		t.emitLine("MOVD.P 8(%s), %s", rowOffsets, pointer)
		t.emitLine("ADD %s<<%d, %s, %[1]s", pointer, shift, regA)
	}
	t.emitLine("MOVD kOffsets_base+96(FP), %s", kOffset)
	t.emitLine("MOVD kOffsets_len+104(FP), %s", regRemainingK)
	t.emitLabel("loopK")
	t.emitLine("LDP.P 16(%s), (%s, %s)", kOffset, aOffset, regRow)
	t.emitLine("ADD %s<<%d, %s, %[1]s", regRow, shift, b)
	t.transferRow(loadVector, firstB, regRow)
	if isDepthwise {
		t.addElementwiseProducts(aOffset)
	} else {
		t.addOuterProduct(func(aRowPointer, vector string) {
			t.emitLine("ADD %s<<%d, %s, %s", aOffset, shift, aRowPointer, regTemp)
			t.emitLine("VLD1R (%s), %s", regTemp, vector)
		})
	}
	t.emitEpilogue(t.rows)
	return name
}
