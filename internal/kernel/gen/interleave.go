package main

// An interleavedBuilder is a vectorBuilder that applies each operation to
// interleaveFactor vectors. The dependency chain of a polynomial is longer than the
// out-of-order window, so chains overlap only if their instructions are interleaved. A
// constant is a single vector, shared by all chains.
type interleavedBuilder struct {
	t                *x86Builder
	interleaveFactor int
}

func getBroadcast[V any](values []V, i int) V { return values[min(i, len(values)-1)] }

func zip[V, W, R any](x []V, y []W, f func(V, W) R) (results []R) {
	for i := range max(len(x), len(y)) {
		results = append(results, f(getBroadcast(x, i), getBroadcast(y, i)))
	}
	return results
}

func zip3[V any](x []V, y, z []vec, f func(V, vec, vec) vec) (results []vec) {
	for i := range max(len(x), len(y), len(z)) {
		results = append(results, f(getBroadcast(x, i), getBroadcast(y, i), getBroadcast(z, i)))
	}
	return results
}

func mapVectors(x []vec, f func(vec) vec) []vec { return zip(x, x, func(x, _ vec) vec { return f(x) }) }

func (b interleavedBuilder) emitMapKernel(field string, operands []string, f func(x [][]vec) []vec) {
	b.t.emitMapKernel(field, operands, b.interleaveFactor, f)
}

func (b interleavedBuilder) emitUpdateKernel(field string, slices, scalars []string, f func(x, c [][]vec) [][]vec) {
	b.t.emitUpdateKernel(field, slices, scalars, b.interleaveFactor-1, f) // The scalars occupy registers.
}

func (b interleavedBuilder) zero() []vec { return []vec{b.t.zero()} }
func (b interleavedBuilder) constantBits(pattern uint64) []vec {
	return []vec{b.t.constantBits(pattern)}
}
func (b interleavedBuilder) add(x, y []vec) []vec      { return zip(x, y, b.t.add) }
func (b interleavedBuilder) sub(x, y []vec) []vec      { return zip(x, y, b.t.sub) }
func (b interleavedBuilder) mul(x, y []vec) []vec      { return zip(x, y, b.t.mul) }
func (b interleavedBuilder) div(x, y []vec) []vec      { return zip(x, y, b.t.div) }
func (b interleavedBuilder) sqrt(x []vec) []vec        { return mapVectors(x, b.t.sqrt) }
func (b interleavedBuilder) fma(x, y, z []vec) []vec   { return zip3(x, y, z, b.t.fma) }
func (b interleavedBuilder) clampMin(x, y []vec) []vec { return zip(x, y, b.t.clampMin) }
func (b interleavedBuilder) clampMax(x, y []vec) []vec { return zip(x, y, b.t.clampMax) }
func (b interleavedBuilder) max(x, y []vec) []vec      { return zip(x, y, b.t.max) }
func (b interleavedBuilder) min(x, y []vec) []vec      { return zip(x, y, b.t.min) }
func (b interleavedBuilder) and(x, y []vec) []vec      { return zip(x, y, b.t.and) }
func (b interleavedBuilder) or(x, y []vec) []vec       { return zip(x, y, b.t.or) }
func (b interleavedBuilder) xor(x, y []vec) []vec      { return zip(x, y, b.t.xor) }
func (b interleavedBuilder) addInt(x, y []vec) []vec   { return zip(x, y, b.t.addInt) }

func (b interleavedBuilder) shiftLeft(x []vec, n int) []vec {
	return mapVectors(x, func(x vec) vec { return b.t.shiftLeft(x, n) })
}

func (b interleavedBuilder) shiftRight(x []vec, n int) []vec {
	return mapVectors(x, func(x vec) vec { return b.t.shiftRight(x, n) })
}

func (b interleavedBuilder) compare(x []vec, p predicate, y []vec) []mask {
	return zip(x, y, func(x, y vec) mask { return b.t.compare(x, p, y) })
}

func (b interleavedBuilder) blend(k []mask, ifTrue, ifFalse []vec) []vec {
	return zip3(k, ifTrue, ifFalse, b.t.blend)
}
