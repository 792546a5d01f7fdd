package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// forEachTable runs a subtest for each supported dispatch table, in both precisions.
func forEachTable(t *testing.T, testFloat32 func(*testing.T, *DispatchTable[float32]), testFloat64 func(*testing.T, *DispatchTable[float64])) {
	for _, table := range listSupportedTables[float32]() {
		t.Run(table.Name+"/float32", func(t *testing.T) { testFloat32(t, table) })
	}
	for _, table := range listSupportedTables[float64]() {
		t.Run(table.Name+"/float64", func(t *testing.T) { testFloat64(t, table) })
	}
}

const guardValue = 12345

func generateNormal[T Float](rng *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(rng.NormFloat64())
	}
	return x
}

// copyWithGuards returns a copy of x between guard elements, and a function
// that fails the test if they were overwritten.
func copyWithGuards[T Float](t *testing.T, x []T) (inner []T, checkGuards func()) {
	guards := slices.Repeat([]T{guardValue}, 17)
	buffer := slices.Concat(guards, x, guards)
	return buffer[17:][:len(x):len(x)], func() {
		t.Helper()
		if !slices.Equal(buffer[:17], guards) || !slices.Equal(buffer[17+len(x):], guards) {
			t.Fatalf("out-of-bounds write around a slice of %d elements", len(x))
		}
	}
}

// computeULPError returns |actual − expected| in units in the last place of expected.
func computeULPError[T Float](actual, expected T) float64 {
	x, y := float64(actual), float64(expected)
	if x == y || math.IsNaN(x) && math.IsNaN(y) {
		return 0
	}
	unit := math.Nextafter(math.Abs(y), math.Inf(1)) - math.Abs(y)
	if SizeOf[T]() == 4 {
		unit = float64(math.Nextafter32(float32(math.Abs(y)), float32(math.Inf(1)))) - math.Abs(y)
	}
	if e := math.Abs(x-y) / unit; !math.IsNaN(e) {
		return e
	}
	return math.Inf(1)
}

// assertClose fails the test unless actual is within the rounding error of a sum of
// termCount terms from expected. A termCount of 0 requires equality.
func assertClose[T Float](t *testing.T, description string, actual, expected []T, termCount int) {
	t.Helper()
	tolerance := 0x1p-50 * float64(termCount)
	if SizeOf[T]() == 4 {
		tolerance = 0x1p-21 * float64(termCount)
	}
	for i := range expected {
		if computeULPError(actual[i], expected[i]) > 0 && !(math.Abs(float64(actual[i]-expected[i])) <= tolerance*(1+math.Abs(float64(expected[i])))) {
			t.Fatalf("%s: element %d of %d is %v, expected %v", description, i, len(expected), actual[i], expected[i])
		}
	}
}

// generateEdgeCases returns n random numbers of all magnitudes, including special values.
func generateEdgeCases[T Float](rng *rand.Rand, n int) []T {
	special := []float64{
		0, math.Copysign(0, -1), 1, -1, 0.5, math.Inf(1), math.Inf(-1), math.NaN(), 88.7, 88.8, -87.4, -103,
		709.7, 709.9, -708.5, -745, 1e-40, 1e-310, math.MaxFloat32, math.MaxFloat64, 40.01, -40.01,
	}
	x := make([]T, n)
	for i := range x {
		switch rng.IntN(6) {
		case 0:
			x[i] = T(special[rng.IntN(len(special))])
		case 1:
			x[i] = T(math.Ldexp(rng.NormFloat64(), rng.IntN(240)-120))
		default:
			x[i] = T(math.Ldexp(rng.NormFloat64(), rng.IntN(10)-3))
		}
	}
	return x
}

func TestElementwise(t *testing.T) { forEachTable(t, testElementwise, testElementwise) }

func testElementwise[T Float](t *testing.T, table *DispatchTable[T]) {
	for name, bound := range maxULPs {
		rng := rand.New(rand.NewPCG(1, 1))
		for trial := range 120 {
			n := trial % 40
			if trial >= 115 {
				n = 4000 + trial
			}
			var operands [3][]T
			for i := range operands {
				operands[i] = generateEdgeCases[T](rng, []int{n, n, n, 1}[rng.IntN(4)])
			}
			actual, checkGuards := copyWithGuards(t, make([]T, n))
			expected := make([]T, n)
			applyElementwise(t, table, name, actual, operands)
			applyElementwise(t, newPortableTable[T](), name, expected, operands)
			checkGuards()
			for i := range expected {
				if e := computeULPError(actual[i], expected[i]); e > bound {
					x := operands[0][min(i, len(operands[0])-1)]
					t.Fatalf("%s(%v) = %v, expected %v: error of %.1f ULPs", name, x, actual[i], expected[i], e)
				}
			}
		}
	}
}

// applyElementwise runs the named kernel on the first 1, 2 or 3 operands of x.
func applyElementwise[T Float](t *testing.T, table *DispatchTable[T], name string, dst []T, x [3][]T) {
	switch kernel, ok := table.LookupElementwise(name); {
	case !ok:
		t.Fatalf("no kernel named %q", name)
	case kernel.Unary != nil:
		kernel.Unary(dst, x[0])
	case kernel.Binary != nil:
		kernel.Binary(dst, x[0], x[1])
	default:
		kernel.Ternary(dst, x[0], x[1], x[2])
	}
}

func TestLookupElementwise(t *testing.T) {
	operands := [3][]float64{{0, 4}, {3}, {5, 6}}
	for name, expected := range map[string][]float64{"sqrt": {0, 2}, "maximum": {3, 4}, "where": {5, 3}} {
		actual := make([]float64, 2)
		applyElementwise(t, Float64, name, actual, operands)
		if !slices.Equal(actual, expected) {
			t.Errorf("%s = %v, expected %v", name, actual, expected)
		}
	}
	if _, ok := Float64.LookupElementwise("unknown"); ok {
		t.Error(`found a kernel named "unknown"`)
	}
}

func TestUpdates(t *testing.T) { forEachTable(t, testUpdates, testUpdates) }

func testUpdates[T Float](t *testing.T, table *DispatchTable[T]) {
	rng := rand.New(rand.NewPCG(2, 2))
	for n := range 70 {
		x, v := generateNormal[T](rng, n), generateNormal[T](rng, n)
		table.Abs(v, v)
		for name, update := range map[string]func(*DispatchTable[T], []T){
			"Axpby":       func(table *DispatchTable[T], w []T) { table.Axpby(w, x, 0.9, 0.3) },
			"AxpbySquare": func(table *DispatchTable[T], w []T) { table.AxpbySquare(w, x, 0.9, 0.3) },
			"Affine":      func(table *DispatchTable[T], w []T) { table.Affine(w, x, 0.9, 0.3) },
			"Clamp":       func(table *DispatchTable[T], w []T) { table.Clamp(w, x, -0.2, 0.9) },
			"AddScaled":   func(table *DispatchTable[T], w []T) { table.AddScaled(w, x, -0.7) },
			"AddDivSqrt":  func(table *DispatchTable[T], w []T) { table.AddDivSqrt(w, x, v, -0.7, 1.3, 0.1) },
		} {
			expected := generateNormal[T](rng, n)
			actual, checkGuards := copyWithGuards(t, expected)
			update(table, actual)
			update(newPortableTable[T](), expected)
			checkGuards()
			assertClose(t, name, actual, expected, 1)
		}
	}
}

func TestAdamMatchesUnfusedUpdates(t *testing.T) { forEachTable(t, testAdam, testAdam) }

func testAdam[T Float](t *testing.T, table *DispatchTable[T]) {
	rng := rand.New(rand.NewPCG(3, 2))
	for n := range 70 {
		x, expected := generateNormal[T](rng, n), generateNormal[T](rng, 3*n)
		table.Abs(expected[2*n:], expected[2*n:])
		actual, checkGuards := copyWithGuards(t, expected)
		table.Adam(actual[:n], actual[n:2*n], actual[2*n:], x, 0.9, 0.2, 0.8, 0.3, -0.7, 1.3, 0.1)
		checkGuards()
		w, m, v := expected[:n], expected[n:2*n], expected[2*n:]
		table.Axpby(m, x, 0.9, 0.2)
		table.AxpbySquare(v, x, 0.8, 0.3)
		table.AddDivSqrt(w, m, v, -0.7, 1.3, 0.1)
		assertClose(t, "Adam", actual, expected, 0)
	}
}

func TestMovingAveragesFlushDenormals(t *testing.T) {
	forEachTable(t, testFlushDenormals, testFlushDenormals)
}

func testFlushDenormals[T Float](t *testing.T, table *DispatchTable[T]) {
	for _, update := range []func(v, x []T, a, b T){table.Axpby, table.AxpbySquare} {
		v := []T{1, -1, T(math.NaN())}
		for range 8000 { // Without flushing, 0.9 times the smallest denormal rounds to itself.
			update(v, make([]T, 3), 0.9, 0.1)
		}
		if v[0] != 0 || v[1] != 0 || !math.IsNaN(float64(v[2])) {
			t.Errorf("decayed to %v, expected 0, 0 and NaN", v)
		}
	}
}

func TestReductions(t *testing.T) { forEachTable(t, testReductions, testReductions) }

func testReductions[T Float](t *testing.T, table *DispatchTable[T]) {
	rng := rand.New(rand.NewPCG(3, 3))
	for cols := 1; cols < 150; cols++ {
		rows := 1 + rng.IntN(9)
		src := generateNormal[T](rng, rows*(cols+2))
		for i := range src {
			src[i] -= 5 // so that a masked-out zero lane would be the maximum
		}
		if cols%3 == 0 {
			src[rng.IntN(len(src))] = T(math.NaN())
		}
		for name, c := range map[string]struct {
			resultCount int
			reduce      func(*DispatchTable[T], []T)
		}{
			"SumRows":    {rows, func(table *DispatchTable[T], dst []T) { table.SumRows(dst, src, cols) }},
			"MaxRows":    {rows, func(table *DispatchTable[T], dst []T) { table.MaxRows(dst, src, cols) }},
			"SumColumns": {cols, func(table *DispatchTable[T], dst []T) { table.SumColumns(dst, src, rows, cols+2) }},
			"MaxColumns": {cols, func(table *DispatchTable[T], dst []T) { table.MaxColumns(dst, src, rows, cols+2) }},
			"Dot":        {1, func(table *DispatchTable[T], dst []T) { dst[0] = table.Dot(src[:cols], src[2:][:cols]) }},
		} {
			expected := generateNormal[T](rng, c.resultCount)
			actual, checkGuards := copyWithGuards(t, expected)
			c.reduce(table, actual)
			c.reduce(newPortableTable[T](), expected)
			checkGuards()
			assertClose(t, name, actual, expected, 2)
		}
	}
}

// generateLayouts returns random rows × cols matrices with each kind of strides: row-major
// and column-major with and without padding, broadcast, and non-unit.
func generateLayouts[T Float](rng *rand.Rand, rows, cols int) []Matrix[T] {
	var all []Matrix[T]
	for _, s := range [][2]int{{cols, 1}, {cols + 3, 1}, {1, rows}, {1, rows + 1}, {1, 0}, {0, 1}, {2 * cols, 2}} {
		all = append(all, Matrix[T]{generateNormal[T](rng, (rows-1)*s[0]+(cols-1)*s[1]+1), s[0], s[1]})
	}
	return all
}

func TestCopy(t *testing.T) { forEachTable(t, testCopy, testCopy) }

func testCopy[T Float](t *testing.T, table *DispatchTable[T]) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 200 {
		rows, cols := 1+rng.IntN(20), 1+rng.IntN(50)
		for _, src := range generateLayouts[T](rng, rows, cols) {
			expected := generateNormal[T](rng, rows*(cols+1))
			actual, checkGuards := copyWithGuards(t, expected)
			table.Copy(actual, cols+1, src, rows, cols)
			copyStrided(expected, cols+1, src, rows, cols)
			checkGuards()
			assertClose(t, fmt.Sprint("strides ", src.RowStride, src.ColStride), actual, expected, 0)
		}
	}
}

func TestInterleave(t *testing.T) { forEachTable(t, testInterleave, testInterleave) }

func testInterleave[T Float](t *testing.T, table *DispatchTable[T]) {
	rng := rand.New(rand.NewPCG(5, 5))
	for range 500 {
		rows, cols := 1+rng.IntN(40), 1+rng.IntN(8)
		src, expected := Matrix[T]{generateNormal[T](rng, 16*48), 1, 48}, make([]T, rows*cols)
		actual, checkGuards := copyWithGuards(t, make([]T, rows*cols+rng.IntN(20)))
		table.Interleave(actual, src.Data, rows, cols, src.ColStride)
		copyStrided(expected, cols, src, rows, cols)
		checkGuards()
		assertClose(t, fmt.Sprint(rows, " × ", cols), actual[:len(expected)], expected, 0)
	}
}

func TestNormalizePixelsRoundsCorrectly(t *testing.T) {
	forEachTable(t, testNormalizePixels, testNormalizePixels)
}

func testNormalizePixels[T Float](t *testing.T, table *DispatchTable[T]) {
	var src []byte
	var expected []T
	for n := range 300 {
		actual, checkGuards := copyWithGuards(t, make([]T, n))
		table.NormalizePixels(actual, src, src)
		checkGuards()
		assertClose(t, "pixels", actual, expected, 0)
		src, expected = append(src, byte(n)), append(expected, T(byte(n))/255)
	}
}

func TestFillUniform(t *testing.T) { forEachTable(t, testFillUniform, testFillUniform) }

func testFillUniform[T Float](t *testing.T, table *DispatchTable[T]) {
	const n = 10_003
	actual, checkGuards := copyWithGuards(t, make([]T, n))
	expected := make([]T, n)
	table.Random(actual, 1<<32-5, 77)
	fillUniform(expected, 1<<32-5, 77)
	checkGuards()
	assertClose(t, "fillUniform", actual, expected, 0)

	fillUniform(expected, 1<<32-5, 78)
	table.Affine(actual, actual, 1, -0.5)
	table.Affine(expected, expected, 1, -0.5)
	if variance, covariance := dot(actual, actual)/n, dot(actual, expected)/n; math.Abs(float64(variance)-1.0/12) > 0.003 || math.Abs(float64(covariance)) > 0.003 {
		t.Errorf("variance = %v, expected 1/12; covariance with key+1 = %v, expected 0", variance, covariance)
	}
}

func TestMaxPoolAndRowCopies(t *testing.T) {
	forEachTable(t, testMaxPoolAndRowCopies, testMaxPoolAndRowCopies)
}

func testMaxPoolAndRowCopies[T Float](t *testing.T, table *DispatchTable[T]) {
	rng := rand.New(rand.NewPCG(7, 7))
	for channels := 1; channels < 40; channels++ {
		const windowCount = 3
		offsets, size := []int{0, channels, 7 * channels}, 12*channels
		src, input := generateNormal[T](rng, size), make([]T, size)
		for i := range input {
			input[i] = T([]float64{0, 1, 1, -1, math.Inf(-1), math.NaN()}[rng.IntN(6)])
		}
		argmax := make([]T, windowCount*channels)
		newPortableTable[T]().MaxPool(slices.Clone(argmax), input, argmax, offsets, windowCount, channels, 2*channels)
		for name, run := range map[string]func(*DispatchTable[T], []T){
			"MaxPool": func(table *DispatchTable[T], dst []T) {
				table.MaxPool(dst, input, nil, offsets, windowCount, channels, 2*channels)
			},
			"with argmax": func(table *DispatchTable[T], dst []T) {
				table.MaxPool(dst, input, dst[size/2:], offsets, windowCount, channels, 2*channels)
			},
			"MaxPoolGather": func(table *DispatchTable[T], dst []T) {
				table.MaxPoolGather(dst, src, argmax, offsets, windowCount, channels, 2*channels)
			},
			"MaxPoolScatter": func(table *DispatchTable[T], dst []T) {
				table.MaxPoolScatter(dst, src, argmax, offsets, windowCount, channels, 2*channels)
			},
			"UnpickAdd": func(table *DispatchTable[T], dst []T) {
				table.MaxPoolScatterAdd(dst, src, argmax, offsets, windowCount, channels, channels)
			},
			"CopyWithPrefetch": func(table *DispatchTable[T], dst []T) { table.CopyWithPrefetch(dst[:channels], src, input) },
			"AddRows": func(table *DispatchTable[T], dst []T) {
				table.AddRows(dst, src, windowCount, 2*channels, channels, 3*channels)
			},
		} {
			expected := generateNormal[T](rng, size)
			actual, checkGuards := copyWithGuards(t, expected)
			run(table, actual)
			run(newPortableTable[T](), expected)
			checkGuards()
			assertClose(t, name, actual, expected, 0)
		}
	}
}
