package kernel

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// A fast path gives the same result as the general one, so the tests in this file
// also count the work that reaches each kernel.

type workCounts struct {
	multiplyAdds       int // by dense and sparse GEMM microkernels
	transposedElements int // by the vector transpose kernel
	finiteChecks       int // calls of SumColumns
}

// instrumentTable returns a copy of table whose kernels add their work to counts.
func instrumentTable[T Float](table *DispatchTable[T], counts *workCounts) *DispatchTable[T] {
	instrumented := *table
	instrumented.microkernels, instrumented.sparseMicrokernels = nil, nil
	for _, list := range table.microkernels {
		wrapped := slices.Clone(list)
		for i, micro := range list {
			wrapped[i].strided = func(c, a, b []T, tileCount, n, k, ldc, aRowStride, aColStride, ldb int, accumulate bool, prefetch prefetchRegion) {
				counts.multiplyAdds += tileCount * micro.tileRows * n * k
				micro.strided(c, a, b, tileCount, n, k, ldc, aRowStride, aColStride, ldb, accumulate, prefetch)
			}
		}
		instrumented.microkernels = append(instrumented.microkernels, wrapped)
	}
	for _, micro := range table.sparseMicrokernels {
		instrumented.sparseMicrokernels = append(instrumented.sparseMicrokernels,
			func(c, a, b []T, nonzero []uint64, n, ldc, aRowStride, aColStride, ldb int, accumulate bool, prefetch prefetchRegion) {
				for _, word := range nonzero {
					counts.multiplyAdds += bits.OnesCount64(word) * n
				}
				micro(c, a, b, nonzero, n, ldc, aRowStride, aColStride, ldb, accumulate, prefetch)
			})
	}
	instrumented.transpose = func(dst, src []T, rows, cols, dstStride, srcStride int) {
		counts.transposedElements += rows * cols
		table.transpose(dst, src, rows, cols, dstStride, srcStride)
	}
	instrumented.SumColumns = func(dst, src []T, rows, stride int) {
		counts.finiteChecks++
		table.SumColumns(dst, src, rows, stride)
	}
	return &instrumented
}

// countGEMMWork computes p, asserts that the result equals that of the dense
// path, and returns the work that it took.
func countGEMMWork[T Float](t *testing.T, table *DispatchTable[T], p GEMMParams[T]) (counts workCounts) {
	t.Helper()
	scratch, expected := make([]T, table.ScratchLen()), make([]T, p.M*p.N)
	actual, checkGuards := copyWithGuards(t, expected)
	p.C, p.LDC = actual, p.N
	instrumentTable(table, &counts).MatMul(&p, scratch)
	checkGuards()
	p.C = expected
	table.multiplyDense(&p, scratch)
	assertClose(t, fmt.Sprint("m, n, k = ", p.M, p.N, p.K), actual, expected, 0)
	return counts
}

// generateGEMM returns a GEMM of random size with dense row-major operands.
func generateGEMM[T Float](rng *rand.Rand) GEMMParams[T] {
	m, n, k := 64+rng.IntN(300), 40+rng.IntN(300), 30+rng.IntN(100)
	return GEMMParams[T]{A: Matrix[T]{generateNormal[T](rng, m*k), k, 1}, B: Matrix[T]{generateNormal[T](rng, k*n), n, 1}, M: m, N: n, K: k}
}

// testDensity is the fraction of nonzero elements in a sparse operand.
const testDensity = 0.1

// assertZerosSkipped asserts that the multiply-adds of p are proportional to testDensity.
func assertZerosSkipped[T Float](t *testing.T, table *DispatchTable[T], p GEMMParams[T]) {
	t.Helper()
	fraction := float64(countGEMMWork(t, table, p).multiplyAdds) / float64(p.M*p.N*p.K)
	if fraction < testDensity/2 || fraction > 2*testDensity {
		t.Errorf("m, n, k = %d, %d, %d: performed %.2f of the multiply-adds, expected about %v", p.M, p.N, p.K, fraction, testDensity)
	}
}

func requireSparseKernels[T Float](t *testing.T, table *DispatchTable[T]) {
	if table.Name == "NEON" {
		t.Skip("NEON has no sparse microkernels")
	}
}

func TestZerosOfAAreSkipped(t *testing.T) { forEachTable(t, testSparseA, testSparseA) }

func testSparseA[T Float](t *testing.T, table *DispatchTable[T]) {
	requireSparseKernels(t, table)
	rng, scratch := rand.New(rand.NewPCG(7, 5)), make([]T, table.ScratchLen())
	for trial := range 6 {
		p := generateGEMM[T](rng)
		if trial%2 == 1 {
			p.A.RowStride, p.A.ColStride = 1, p.M
		}
		if table.SkipsZeros(&p, scratch) {
			t.Error("Skips = true for a dense A")
		}
		sparsify(rng, p.A.Data, testDensity)
		if !table.SkipsZeros(&p, scratch) {
			t.Errorf("Skips = false for an A of density %v", testDensity)
		}
		assertZerosSkipped(t, table, p)

		p.B.Data[rng.IntN(len(p.B.Data))] = T(math.Inf(1))
		countGEMMWork(t, table, p) // 0·Inf must still give NaN.
	}
}

func TestZerosOfBAreSkipped(t *testing.T) { forEachTable(t, testSparseB, testSparseB) }

func testSparseB[T Float](t *testing.T, table *DispatchTable[T]) {
	requireSparseKernels(t, table)
	rng := rand.New(rand.NewPCG(8, 5))
	for range 6 {
		p := generateGEMM[T](rng)
		p.A.RowStride, p.A.ColStride = 1, p.M
		sparsify(rng, p.B.Data, testDensity)
		assertZerosSkipped(t, table, p)

		p.A.Data[rng.IntN(len(p.A.Data))] = T(math.Inf(1))
		countGEMMWork(t, table, p) // Inf·0 must still give NaN.
	}
}

func TestFiniteBSkipsFiniteCheck(t *testing.T) { forEachTable(t, testFiniteB, testFiniteB) }

func testFiniteB[T Float](t *testing.T, table *DispatchTable[T]) {
	requireSparseKernels(t, table)
	rng := rand.New(rand.NewPCG(10, 5))
	p := generateGEMM[T](rng)
	sparsify(rng, p.A.Data, testDensity)
	for _, finiteB := range []bool{false, true} {
		p.FiniteB = finiteB
		if checkCount := countGEMMWork(t, table, p).finiteChecks; (checkCount == 0) != finiteB {
			t.Errorf("FiniteB = %v: B was checked %d times", finiteB, checkCount)
		}
	}
}

func TestCopiesUseVectorTranspose(t *testing.T) {
	forEachTable(t, testVectorTranspose, testVectorTranspose)
}

func testVectorTranspose[T Float](t *testing.T, table *DispatchTable[T]) {
	const size = 32
	src, dst := make([]T, size*size), make([]T, size*size)

	var counts workCounts
	instrumentTable(table, &counts).Copy(dst, size, Matrix[T]{src, 1, size}, size, size)
	if counts.transposedElements != size*size {
		t.Errorf("Copy transposed %d elements with the vector kernel, expected %d", counts.transposedElements, size*size)
	}

	counts = workCounts{}
	instrumentTable(table, &counts).Interleave(dst, src, size, table.lanes-1, size)
	if counts.transposedElements != size*table.lanes {
		t.Errorf("Interleave transposed %d elements with the vector kernel, expected %d", counts.transposedElements, size*table.lanes)
	}
}
