package cpu

import (
	"cmp"
	"fmt"
	"math"
	"time"
	"unsafe"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/parallel"
)

// An integer is stored in the first four bytes of an element of type T. Buffers, views and
// the routines that only move elements therefore serve both types, and zeros are zeros in both.

func asInteger[T kernel.Float](element *T) *int32 { return (*int32)(unsafe.Pointer(element)) }

// PackIntegers stores src in dst, as a plan reads an input of type op.Int32.
func PackIntegers[T kernel.Float, I int | int32 | int64 | uint8](dst []T, src []I) error {
	for i, x := range src {
		if int64(int32(x)) != int64(x) {
			return op.CheckInt32(int64(x))
		}
		*asInteger(&dst[i]) = int32(x)
	}
	return nil
}

// UnpackIntegers fills dst from src, as a plan writes an output of type op.Int32.
func UnpackIntegers[N int | int32 | float64, T kernel.Float](dst []N, src []T) {
	for i := range dst {
		dst[i] = N(*asInteger(&src[i]))
	}
}

// getConstantData returns the elements of c as a plan stores them.
func getConstantData[T kernel.Float](c *op.Constant) ([]T, error) {
	integers, ok := c.Data.([]int32)
	if !ok {
		return c.Data.([]T), nil
	}
	data := make([]T, len(integers))
	return data, PackIntegers(data, integers)
}

// An indexView is a contiguous view of indices, which are integers or floating-point numbers.
type indexView[T kernel.Float] struct {
	view[T]
	isInteger bool
}

func (l *lowering[T]) indicesOf(v *ir.Value) indexView[T] {
	return indexView[T]{l.contiguousViewOf(v), v.Dtype == op.Int32}
}

// at returns element i as an index into an axis of the given length.
func (v *indexView[T]) at(i, length int) (int, error) {
	element := &v.buffer.data[v.offset+i]
	if v.isInteger {
		return op.ToIndex(float64(*asInteger(element)), length)
	}
	return op.ToIndex(float64(*element), length)
}

// An integerRoutine runs an op.IntegerOp, one tile at a time.
type integerRoutine[T kernel.Float] struct {
	function op.IntegerOp
	operands []view[T]
}

func (l *lowering[T]) lowerIntegerOp(v *ir.Value, f op.IntegerOp) view[T] {
	r := &integerRoutine[T]{function: f}
	for _, input := range v.Node.Inputs {
		r.operands = append(r.operands, l.viewOf(input).broadcast(v.Shape).asMatrices())
	}
	return l.emit(&step[T]{
		routine: r, name: f.String(), inputs: r.operands, scratchLen: len(r.operands) * tileLen[T](), estimate: time.Duration(v.Size()),
	}, v.Shape)
}

func (r *integerRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	start, end := parallel.PartitionRange(len(dst), cacheLineLen[T](), partition, partitions)
	for ; start < end; start += tileLen[T]() {
		out := dst[start:min(end, start+tileLen[T]())]
		var in [3][]T
		for i := range r.operands {
			in[i] = w.scratch[i*tileLen[T]():][:len(out)]
			r.operands[i].read(w.DispatchTable, in[i], start)
		}
		if err := r.computeTile(w, out, in[0], in[1], in[2]); err != nil {
			w.reportError(r.function, err)
			return
		}
	}
}

// reportError records the error of an op, unless an earlier step failed, which may be its cause.
func (w *workspace[T]) reportError(o ir.Op, err error) {
	w.err = cmp.Or(w.err, fmt.Errorf("%v: %w", o, err))
}

func (r *integerRoutine[T]) computeTile(w *workspace[T], out, x, y, z []T) error {
	switch r.function {
	case op.ToInt:
		for i := range out {
			truncated := math.Trunc(float64(x[i]))
			if err := op.CheckInt32(truncated); err != nil {
				return err
			}
			*asInteger(&out[i]) = int32(truncated)
		}
	case op.ToFloat:
		for i := range out {
			out[i] = T(*asInteger(&x[i]))
		}
	case op.IntNeg:
		return mapIntegers(out, x, x, func(a, _ int64) int64 { return -a })
	case op.IntAbs:
		return mapIntegers(out, x, x, func(a, _ int64) int64 { return max(a, -a) })
	case op.IntAdd:
		return mapIntegers(out, x, y, func(a, b int64) int64 { return a + b })
	case op.IntSub:
		return mapIntegers(out, x, y, func(a, b int64) int64 { return a - b })
	case op.IntMul:
		return mapIntegers(out, x, y, func(a, b int64) int64 { return a * b })
	case op.FloorDiv:
		return divideIntegers(out, x, y, floorDiv)
	case op.Mod:
		return divideIntegers(out, x, y, func(a, b int64) int64 { return a - b*floorDiv(a, b) })
	case op.IntMaximum:
		return mapIntegers(out, x, y, func(a, b int64) int64 { return max(a, b) })
	case op.IntMinimum:
		return mapIntegers(out, x, y, func(a, b int64) int64 { return min(a, b) })
	case op.IntLess:
		compareIntegers(out, x, y, [3]T{1, 0, 0})
	case op.IntLessEqual:
		compareIntegers(out, x, y, [3]T{1, 1, 0})
	case op.IntEqual:
		compareIntegers(out, x, y, [3]T{0, 1, 0})
	case op.IntNotEqual:
		compareIntegers(out, x, y, [3]T{1, 0, 1})
	case op.IntWhere:
		w.Where(out, x, y, z)
	default:
		return newNoLoweringError(r.function)
	}
	return nil
}

func mapIntegers[T kernel.Float](out, x, y []T, f func(a, b int64) int64) error {
	for i := range out {
		result := f(int64(*asInteger(&x[i])), int64(*asInteger(&y[i])))
		if int64(int32(result)) != result {
			return op.CheckInt32(result)
		}
		*asInteger(&out[i]) = int32(result)
	}
	return nil
}

func divideIntegers[T kernel.Float](out, x, y []T, f func(a, b int64) int64) error {
	for i := range y {
		if *asInteger(&y[i]) == 0 {
			return op.ErrDivisionByZero
		}
	}
	return mapIntegers(out, x, y, f)
}

func floorDiv(a, b int64) int64 {
	if a%b != 0 && (a < 0) != (b < 0) {
		return a/b - 1
	}
	return a / b
}

// compareIntegers stores results[0], results[1] or results[2] where x is less than, equal to or greater than y.
func compareIntegers[T kernel.Float](out, x, y []T, results [3]T) {
	for i := range out {
		out[i] = results[1+cmp.Compare(*asInteger(&x[i]), *asInteger(&y[i]))]
	}
}

// An argMaxRoutine runs op.ArgMax.
type argMaxRoutine[T kernel.Float] struct{ axisSource[T] }

func (l *lowering[T]) lowerArgMax(v *ir.Value, o op.ArgMax) view[T] {
	r := &argMaxRoutine[T]{l.newAxisSource(v.Operand(0), o.Axis)}
	return l.emitAlongAxis(v, r, r.src)
}

// run finds each maximum with a vector kernel, and then its first occurrence.
func (r *argMaxRoutine[T]) run(w *workspace[T], dst []T, partition, partitions int) {
	r.forEachStrip(partition, partitions, func(matrix, left, width int) {
		out, in := dst[matrix*r.inner+left:][:width], r.src.data()[matrix*r.length*r.inner+left:]
		if r.inner == 1 {
			w.MaxRows(out, in, r.length)
		} else {
			w.MaxColumns(out, in, r.length, r.inner)
		}
		for col, maximum := range out {
			index := 0
			for x := in[col]; x != maximum && !math.IsNaN(float64(x)); x = in[index*r.inner+col] {
				index++
			}
			*asInteger(&out[col]) = int32(index)
		}
	})
}
