package optim

import (
	"math"
	"slices"
)

// A normAccumulator computes Vector.Norm of a vector that it receives as segments, in
// ascending order. It sums the same chunks as Vector.Dot, apart from those that are
// all zero, so clipping gives the same bits for a sparse gradient as for a dense one.
type normAccumulator struct {
	chunk        Vector // the elements from chunkStart on
	chunkStart   int
	length       int // of the whole vector
	sumOfSquares float64
	sortedRows   []uint64
}

func (a *normAccumulator) addSegment(start int, values Vector) {
	for values.Len() > 0 {
		if start >= a.chunkStart+chunkLength {
			a.flushChunk()
			a.chunkStart = start - start%chunkLength
		}
		from := start - a.chunkStart
		n := min(values.Len(), chunkLength-from)
		a.chunk.Slice(from, from+n).Copy(values.Slice(0, n))
		start, values = start+n, values.Slice(n, values.Len())
	}
}

func (a *normAccumulator) flushChunk() {
	chunk := a.chunk.Slice(0, min(chunkLength, a.length-a.chunkStart))
	a.sumOfSquares += chunk.Dot(chunk)
	chunk.Clear()
}

// computeGradientNorm returns the Euclidean norm of the gradient, including s.tables.
func (s *Step) computeGradientNorm() float64 {
	if len(s.tables) == 0 {
		return s.Grad.Norm()
	}
	a := &s.normAccumulator
	a.chunk.resizeLike(s.W, chunkLength)
	a.chunkStart, a.length, a.sumOfSquares = 0, s.W.Len(), 0
	s.forEachGradientSegment(a.addSegment)
	a.flushChunk()
	if isSquareAccurate(a.sumOfSquares) {
		return math.Sqrt(a.sumOfSquares)
	}
	norm := 0.0
	s.forEachGradientSegment(func(_ int, values Vector) { norm = values.accumulateHypot(norm) })
	return norm
}

// forEachGradientSegment visits the dense spans and the rows of s.tables, in ascending order of start.
func (s *Step) forEachGradientSegment(visit func(start int, values Vector)) {
	start := 0
	for i := range s.tables {
		g, keys := &s.tables[i], s.normAccumulator.sortedRows[:0]
		visit(start, s.Grad.Slice(start, g.Offset))
		for index, row := range g.rows {
			keys = append(keys, uint64(row)<<32|uint64(index))
		}
		slices.Sort(keys)
		for _, key := range keys {
			row, index := int(key>>32), int(uint32(key))
			visit(g.Offset+row*g.RowLength, g.values.Slice(index*g.RowLength, (index+1)*g.RowLength))
		}
		start, s.normAccumulator.sortedRows = g.getEnd(), keys
	}
	visit(start, s.Grad.Slice(start, s.Grad.Len()))
}
