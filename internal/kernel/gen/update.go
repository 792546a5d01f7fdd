package main

func (f formulas[V, M]) emitUpdates() {
	flushDenormal := func(x V) V {
		return f.blend(f.compare(f.abs(x), less, f.constant(f.smallestNormal())), f.zero(), x)
	}
	axpby := func(v, x, a, b V) V { return flushDenormal(f.fma(b, x, f.mul(a, v))) }
	axpbySquare := func(v, x, a, b V) V { return flushDenormal(f.fma(f.mul(b, x), x, f.mul(a, v))) }
	addDivSqrt := func(w, x, v, a, b, eps V) V { return f.fma(a, f.div(x, f.fma(b, f.sqrt(v), eps)), w) }

	for _, kernel := range []struct {
		field   string
		formula func(v, x, a, b V) V
	}{
		{"Axpby", axpby},
		{"AxpbySquare", axpbySquare},
		{"Affine", func(_, x, a, b V) V { return f.fma(a, x, b) }},
		{"Clamp", func(_, x, a, b V) V { return f.clampMax(f.clampMin(x, a), b) }},
	} {
		f.emitUpdateKernel(kernel.field, []string{"v", "x"}, []string{"a", "b"}, func(x, c []V) []V {
			return []V{kernel.formula(x[0], x[1], c[0], c[1])}
		})
	}
	f.emitUpdateKernel("AddScaled", []string{"w", "x"}, []string{"a"}, func(x, c []V) []V {
		return []V{f.fma(c[0], x[1], x[0])}
	})
	f.emitUpdateKernel("AddDivSqrt", []string{"w", "x", "v"}, []string{"a", "b", "eps"}, func(x, c []V) []V {
		return []V{addDivSqrt(x[0], x[1], x[2], c[0], c[1], c[2])}
	})
	f.emitUpdateKernel("Adam", []string{"w", "m", "v", "x"}, []string{"ma", "mb", "va", "vb", "a", "b", "eps"}, func(x, c []V) []V {
		m, v := axpby(x[1], x[3], c[0], c[1]), axpbySquare(x[2], x[3], c[2], c[3])
		return []V{addDivSqrt(x[0], m, v, c[4], c[5], c[6]), m, v}
	})
}
