package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// sparsify keeps each element of x with probability density, and zeroes the others.
func sparsify[T Float](rng *rand.Rand, x []T, density float64) {
	for i := range x {
		if rng.Float64() > density {
			x[i] = 0
		}
	}
}

func TestGEMM(t *testing.T) { forEachTable(t, testGEMM, testGEMM) }

func testGEMM[T Float](t *testing.T, table *DispatchTable[T]) {
	rng := rand.New(rand.NewPCG(5, 5))
	sizes := [][3]int{{900, 70, 130}, {20, 3, 2500}, {9, 130, 1100}}
	for m := 1; m <= 19; m++ {
		for n := 1; n <= 140; n += 1 + rng.IntN(3) {
			sizes = append(sizes, [3]int{m, n, 1 + rng.IntN(80)})
		}
	}
	scratch := make([]T, table.ScratchLen())
	for _, size := range sizes {
		m, n, k := size[0], size[1], size[2]
		a, b := generateLayouts[T](rng, m, k)[rng.IntN(7)], generateLayouts[T](rng, k, n)[rng.IntN(7)]
		sparsify(rng, a.Data, []float64{0.03, 0.2, 1}[rng.IntN(3)])
		sparsify(rng, b.Data, []float64{0.1, 1}[rng.IntN(2)])
		p := GEMMParams[T]{LDC: n + 1, A: a, B: b, M: m, N: n, K: k, Accumulate: rng.IntN(2) == 0, FiniteB: rng.IntN(2) == 0}
		if !p.FiniteB {
			b.Data[rng.IntN(len(b.Data))] = T(math.Inf(1))
		}
		expected := generateNormal[T](rng, m*p.LDC)
		actual, checkGuards := copyWithGuards(t, expected)
		partial := slices.Clone(expected)
		for i := range m {
			for j := range n {
				var sum float64
				if p.Accumulate {
					sum = float64(expected[i*p.LDC+j])
				}
				for l := range k {
					sum += float64(a.Data[i*a.RowStride+l*a.ColStride]) * float64(b.Data[l*b.RowStride+j*b.ColStride])
				}
				expected[i*p.LDC+j] = T(sum)
			}
		}
		p.C = actual
		table.MatMul(&p, scratch)
		checkGuards()
		assertClose(t, fmt.Sprint(size), actual, expected, k)

		// A submatrix computed on the dense path must be bit-identical.
		i, j := rng.IntN(m), rng.IntN(n)
		p.C, p.A, p.B, p.M, p.N = partial[i*p.LDC+j:], a.Submatrix(i, 0), b.Submatrix(0, j), m-i, n-j
		table.multiplyDense(&p, scratch)
		assertClose(t, fmt.Sprint(size, " submatrix"), p.C[:p.N], actual[i*p.LDC+j:][:p.N], 0)
	}
}

func TestIndirectGEMM(t *testing.T) { forEachTable(t, testIndirectGEMM, testIndirectGEMM) }

func testIndirectGEMM[T Float](t *testing.T, table *DispatchTable[T]) {
	rng, scratch := rand.New(rand.NewPCG(9, 5)), make([]T, table.ScratchLen())
	for n := 1; n < 140; n++ {
		m, k := 1+rng.IntN(27), 1+rng.IntN(40)
		if n%50 == 0 {
			k = 1100
		}
		if n%25 == 0 { // Many rows and terms make the multiplication pack B.
			m, k = m+60, k+400
		}
		expected := generateNormal[T](rng, m*(n+1))
		actual, checkGuards := copyWithGuards(t, expected)
		p := IndirectGEMM[T]{C: actual, A: generateNormal[T](rng, 200), B: generateNormal[T](rng, 100+n), LDC: n + 1, N: n, RowOffsets: rng.Perm(100)[:m], Accumulate: rng.IntN(2) == 0}
		var a, b []T // explicit copies: column-major A and row-major B
		for l := range k {
			offsets := [2]int{rng.IntN(100), rng.IntN(100)}
			if l%8 < 2 {
				offsets[1] = 90 * (l % 8)
			}
			for _, rowOffset := range p.RowOffsets {
				a = append(a, p.A[rowOffset+offsets[0]])
			}
			p.KOffsets, b = append(p.KOffsets, offsets), append(b, p.B[offsets[1]:][:n]...)
		}
		if n%25 == 0 && !p.benefitsFromPacking(table.PanelCols()) {
			t.Errorf("expected packing for m = %d and k = %d", m, k)
		}
		table.IndirectMatMul(&p, scratch)
		checkGuards()
		table.MatMul(&GEMMParams[T]{C: expected, LDC: n + 1, A: Matrix[T]{a, 1, m}, B: Matrix[T]{b, n, 1}, M: m, N: n, K: k, Accumulate: p.Accumulate}, scratch)
		assertClose(t, fmt.Sprint(m, n, k), actual, expected, 0)
	}
}

func TestDepthwiseGEMM(t *testing.T) { forEachTable(t, testDepthwiseGEMM, testDepthwiseGEMM) }

// Each column of a depthwise product is an indirect GEMM with its own left operand.
func testDepthwiseGEMM[T Float](t *testing.T, table *DispatchTable[T]) {
	rng, scratch := rand.New(rand.NewPCG(9, 6)), make([]T, table.ScratchLen())
	for n := 1; n < 140; n++ {
		m := 1 + rng.IntN(27)
		expected := generateNormal[T](rng, m*(n+1))
		actual, checkGuards := copyWithGuards(t, expected)
		p := IndirectGEMM[T]{
			C: actual, A: generateNormal[T](rng, 200+n), B: generateNormal[T](rng, 100+n), LDC: n + 1, N: n,
			RowOffsets: rng.Perm(100)[:m], Accumulate: rng.IntN(2) == 0, Depthwise: true,
		}
		for range 1 + rng.IntN(12) {
			p.KOffsets = append(p.KOffsets, [2]int{rng.IntN(100), rng.IntN(100)})
		}
		table.IndirectMatMul(&p, scratch)
		checkGuards()
		for j := range n {
			column := p
			column.C, column.A, column.B, column.N, column.Depthwise = expected[j:], p.A[j:], p.B[j:], 1, false
			table.IndirectMatMul(&column, scratch)
		}
		assertClose(t, fmt.Sprint(m, n, len(p.KOffsets)), actual, expected, 0)
	}
}

func BenchmarkGEMM(b *testing.B) {
	rng := rand.New(rand.NewPCG(6, 6))
	for _, table := range listSupportedTables[float32]() {
		for _, c := range []struct {
			transposes string
			m, n, k    int
		}{
			{"NN", 16, 16, 16}, {"NN", 128, 10, 784}, {"NN", 1, 128, 784}, {"NN", 64, 128, 784}, {"TN", 784, 128, 64},
			{"NN", 128, 1000, 784}, {"TN", 784, 1000, 128}, {"NT", 128, 1000, 500}, {"NN", 1024, 1024, 1024},
		} {
			for _, density := range []float64{1, 0.5, 0.2} {
				b.Run(fmt.Sprintf("%s/%s/%dx%dx%d/%v", table.Name, c.transposes, c.m, c.n, c.k, density), func(b *testing.B) {
					layout, scratch := map[byte]int{'N': 0, 'T': 2}, make([]float32, table.ScratchLen())
					p := GEMMParams[float32]{
						C: make([]float32, c.m*c.n), LDC: c.n, M: c.m, N: c.n, K: c.k,
						A: generateLayouts[float32](rng, c.m, c.k)[layout[c.transposes[0]]],
						B: generateLayouts[float32](rng, c.k, c.n)[layout[c.transposes[1]]],
					}
					sparsify(rng, p.A.Data, density)
					for b.Loop() {
						table.MatMul(&p, scratch)
					}
					b.ReportMetric(2*float64(c.m*c.n*c.k*b.N)/float64(b.Elapsed()), "GFLOP/s")
				})
			}
		}
	}
}
