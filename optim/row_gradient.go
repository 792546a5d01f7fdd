package optim

import (
	"fmt"
	"math/bits"
	"runtime"
	"slices"

	"github.com/descent/descent/internal/kernel"
)

// A RowGradient is the gradient of a table, such as an embedding, that is zero
// outside a few rows. Its time and memory depend on those rows, not on RowCount.
// Set the exported fields, and then call AddRows.
type RowGradient struct {
	// Offset is the index in the point of the table's first element. The table
	// is RowCount contiguous rows of RowLength elements.
	Offset, RowCount, RowLength int

	rows   []int
	values Vector
	// buckets is a hash table with linear probing. An entry is 0, or 1 plus an index into rows.
	buckets []uint32
}

// Rows returns the distinct rows that were added, in the order of their first
// occurrence. The caller must not modify the slice.
func (g *RowGradient) Rows() []int { return g.rows }

// Values returns the gradient of each of Rows in turn.
func (g *RowGradient) Values() Vector { return g.values }

// Reset removes all rows, and keeps their memory for reuse.
func (g *RowGradient) Reset() {
	g.rows, g.values = g.rows[:0], g.values.Slice(0, 0)
	clear(g.buckets)
}

// AddRows adds scale times values, which holds RowLength elements for each of rows, to
// the gradient. Rows may repeat, and are summed in order. An error changes nothing.
func (g *RowGradient) AddRows(rows []int, scale float64, values Vector) error {
	if g.RowLength < 1 || values.Len() != len(rows)*g.RowLength {
		return fmt.Errorf("got %d values for %d rows, expected RowLength (%d, at least 1) for each", values.Len(), len(rows), g.RowLength)
	}
	if i := slices.IndexFunc(rows, func(row int) bool { return row < 0 || row >= g.RowCount }); i >= 0 {
		return fmt.Errorf("row %d is out of range for a RowCount of %d", rows[i], g.RowCount)
	}
	if len(rows) == 0 {
		return nil
	}
	if len(g.rows) > 0 && !g.values.hasTypeOf(values) {
		return fmt.Errorf("the values differ in element type from those of the %d earlier rows", len(g.rows))
	}
	g.reserveBuckets(min(len(g.rows)+len(rows), g.RowCount))
	if values.data32 != nil {
		g.values = Vector{data32: addRows(g, kernels32, g.values.data32, rows, float32(scale), values.data32)}
	} else {
		g.values = Vector{data64: addRows(g, kernels64, g.values.data64, rows, scale, values.data64)}
	}
	return nil
}

// addRows returns sums, which is g's values, extended by the new rows.
func addRows[T kernel.Float](g *RowGradient, k *kernel.DispatchTable[T], sums []T, rows []int, scale T, values []T) []T {
	n, capacity := g.RowLength, min(len(g.rows)+len(rows), g.RowCount)*g.RowLength
	used := len(g.rows) * n
	sums = slices.Grow(sums[:used], capacity-used)[:capacity]
	clear(sums[used:])
	for i, row := range rows {
		bucket := g.findBucket(row)
		if *bucket == 0 {
			g.rows = append(g.rows, row)
			*bucket = uint32(len(g.rows))
		}
		k.AddScaled(sums[int(*bucket-1)*n:][:n], values[i*n:], scale)
	}
	return sums[:len(g.rows)*n]
}

// findBucket returns the bucket that holds row, or the empty one in which to insert it.
func (g *RowGradient) findBucket(row int) *uint32 {
	const fibonacciMultiplier = 0x9e3779b97f4a7c15
	mask := uint64(len(g.buckets) - 1)
	for i := uint64(row) * fibonacciMultiplier >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if entry := g.buckets[i]; entry == 0 || g.rows[entry-1] == row {
			return &g.buckets[i]
		}
	}
}

// reserveBuckets keeps the load factor of the hash table at or below 1/4 for rowCount rows.
func (g *RowGradient) reserveBuckets(rowCount int) {
	if 4*rowCount <= len(g.buckets) {
		return
	}
	g.buckets = make([]uint32, 1<<bits.Len(uint(4*rowCount-1)))
	for i, row := range g.rows {
		*g.findBucket(row) = uint32(i + 1)
	}
}

// getEnd returns the index in the point that follows the table.
func (g *RowGradient) getEnd() int { return g.Offset + g.RowCount*g.RowLength }

// prefetch loads the rows of v that match the elements from up to to of Values into the cache.
func (g *RowGradient) prefetch(v Vector, from, to int) {
	// Only whole rows are read, because another thread may be writing the rest of a partial row.
	end := to / g.RowLength
	rows := g.rows[min((from+g.RowLength-1)/g.RowLength, end):end]
	if v.data32 != nil {
		prefetchRows(v.data32[g.Offset:], rows, g.RowLength)
	} else {
		prefetchRows(v.data64[g.Offset:], rows, g.RowLength)
	}
}

// prefetchRows reads one element per cache line. The loop is short enough for the
// CPU to overlap many cache misses, which it does not across calls of copy.
func prefetchRows[T kernel.Float](table []T, rows []int, rowLength int) {
	const cacheLineBytes = 64
	var sum T
	for column := 0; column < rowLength; column += cacheLineBytes / kernel.SizeOf[T]() {
		for _, row := range rows {
			sum += table[row*rowLength+column]
		}
	}
	runtime.KeepAlive(sum)
}

// gather copies g's rows of v, which has the layout of the point, into packed.
// packed has the layout of Values, starting at the element from.
func (g *RowGradient) gather(packed, v Vector, from int) {
	copyRows(g, packed.data32, v.data32, from, false)
	copyRows(g, packed.data64, v.data64, from, false)
}

// scatter is the inverse of gather.
func (g *RowGradient) scatter(v, packed Vector, from int) {
	copyRows(g, packed.data32, v.data32, from, true)
	copyRows(g, packed.data64, v.data64, from, true)
}

func copyRows[T kernel.Float](g *RowGradient, packed, point []T, from int, isScatter bool) {
	for i, column := from/g.RowLength, from%g.RowLength; len(packed) > 0; i, column = i+1, 0 {
		row := point[g.Offset+g.rows[i]*g.RowLength:][column:g.RowLength]
		if isScatter {
			packed = packed[copy(row, packed):]
		} else {
			packed = packed[copy(packed, row):]
		}
	}
}

// storeDense writes the whole table's gradient to its segment of grad.
func (g *RowGradient) storeDense(grad Vector) {
	grad.Slice(g.Offset, g.getEnd()).Clear()
	g.scatter(grad, g.values, 0)
}
