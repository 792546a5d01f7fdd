package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMatMulPackedMatchesMatMul(t *testing.T) { forEachTable(t, testMatMulPacked, testMatMulPacked) }

func testMatMulPacked[T Float](t *testing.T, table *DispatchTable[T]) {
	rng, scratch := rand.New(rand.NewPCG(6, 6)), make([]T, table.ScratchLen())
	for m := 1; m <= 21; m++ {
		for n := 1; n <= 140; n += 1 + rng.IntN(20) {
			k, accumulate := 1+rng.IntN(30), rng.IntN(2) == 0
			a, b := generateLayouts[T](rng, m, k)[rng.IntN(7)], generateLayouts[T](rng, k, n)[rng.IntN(7)]
			expected := generateNormal[T](rng, m*n)
			actual, checkResultGuards := copyWithGuards(t, expected)
			packed, checkPackedGuards := copyWithGuards(t, make([]T, k*n))
			table.MatMul(&GEMMParams[T]{C: expected, LDC: n, A: a, B: b, M: m, N: n, K: k, Accumulate: accumulate}, scratch)
			table.PackPanels(packed, b, k, n)
			table.MatMulPacked(actual, a, packed, m, n, k, accumulate)
			checkPackedGuards()
			checkResultGuards()
			if !slices.Equal(actual, expected) {
				t.Fatalf("with m=%d, n=%d and k=%d, got %v, expected %v", m, n, k, actual, expected)
			}
		}
	}
}
