package kernel

// PackPanels copies the k × n matrix b to dst, as consecutive row-major panels of
// [DispatchTable.PanelCols] columns. The last panel may be narrower.
func (t *DispatchTable[T]) PackPanels(dst []T, b Matrix[T], k, n int) {
	for j := 0; j < n; j += t.PanelCols() {
		cols := min(t.PanelCols(), n-j)
		t.Copy(dst[j*k:], cols, b.Submatrix(0, j), k, cols)
	}
}

// MatMulPacked sets the row-major m × n matrix c to a·B, or adds a·B to it if accumulate is
// set. a is m × k, and packedB is from [DispatchTable.PackPanels]. It has no blocking and no
// setup cost, which suits many multiplications of a few rows by the same B.
func (t *DispatchTable[T]) MatMulPacked(c []T, a Matrix[T], packedB []T, m, n, k int, accumulate bool) {
	// A 2-row tile has too few accumulators to hide FMA latency, so the last 8 rows become two 4-row tiles.
	firstRows := m
	if m > 2 && m%t.microkernels[len(t.microkernels)-1][0].tileRows == 2 {
		firstRows -= 4
	}
	for j := 0; j < n; j += t.PanelCols() {
		cols := min(t.PanelCols(), n-j)
		panel := Matrix[T]{packedB[j*k:], cols, 1}
		t.multiplyPanel(c[j:], n, a, panel, firstRows, cols, k, accumulate, prefetchRegion{})
		if firstRows < m {
			t.multiplyPanel(c[firstRows*n+j:], n, a.Submatrix(firstRows, 0), panel, m-firstRows, cols, k, accumulate, prefetchRegion{})
		}
	}
}
