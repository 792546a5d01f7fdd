package exprgraph

import (
	"unsafe"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/dense"
)

// Tensor returns a Gorgonia value as a tensor that shares its memory, or nil.
func Tensor(v gorgonia.Value) *tensor.Dense {
	switch v := v.(type) {
	case *tensor.Dense:
		return v
	case *gorgonia.F32:
		return dense.Wrap(unsafe.Slice((*float32)(v), 1), nil)
	case *gorgonia.F64:
		return dense.Wrap(unsafe.Slice((*float64)(v), 1), nil)
	case *gorgonia.I:
		return dense.Wrap(unsafe.Slice((*int)(v), 1), nil)
	case *gorgonia.I32:
		return dense.Wrap(unsafe.Slice((*int32)(v), 1), nil)
	case *gorgonia.I64:
		return dense.Wrap(unsafe.Slice((*int64)(v), 1), nil)
	case *gorgonia.U8:
		return dense.Wrap(unsafe.Slice((*uint8)(v), 1), nil)
	}
	return nil
}

// Value is the inverse of Tensor. Stock ops require Gorgonia's own types for scalars.
func Value(t *tensor.Dense) gorgonia.Value {
	switch {
	case t.Dims() > 0:
		return t
	case t.Dtype() == tensor.Float32:
		return (*gorgonia.F32)(&t.Float32s()[0])
	case t.Dtype() == tensor.Int:
		return (*gorgonia.I)(&t.Ints()[0])
	case t.Dtype() == tensor.Int32:
		return (*gorgonia.I32)(&t.Int32s()[0])
	case t.Dtype() == tensor.Int64:
		return (*gorgonia.I64)(&t.Int64s()[0])
	case t.Dtype() == tensor.Uint8:
		return (*gorgonia.U8)(&t.Uint8s()[0])
	}
	return (*gorgonia.F64)(&t.Float64s()[0])
}
