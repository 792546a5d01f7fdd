package array

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/shapes"
)

// A Dtype is the type of the elements in a file.
type Dtype struct {
	Code      string // NumPy's kind and item size, such as "u1" or "f4"
	ByteOrder binary.ByteOrder
}

// newDecoder returns nil for an unsupported dtype.
func (d Dtype) newDecoder() func([]byte) float64 {
	order := d.ByteOrder
	return map[string]func([]byte) float64{
		"b1": func(b []byte) float64 { return float64(b[0]) },
		"u1": func(b []byte) float64 { return float64(b[0]) },
		"i1": func(b []byte) float64 { return float64(int8(b[0])) },
		"u2": func(b []byte) float64 { return float64(order.Uint16(b)) },
		"i2": func(b []byte) float64 { return float64(int16(order.Uint16(b))) },
		"u4": func(b []byte) float64 { return float64(order.Uint32(b)) },
		"i4": func(b []byte) float64 { return float64(int32(order.Uint32(b))) },
		"u8": func(b []byte) float64 { return float64(order.Uint64(b)) },
		"i8": func(b []byte) float64 { return float64(int64(order.Uint64(b))) },
		"f4": func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) },
		"f8": func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) },
	}[d.Code]
}

// IsSupported reports whether [Read] can decode the dtype.
func (d Dtype) IsSupported() bool { return d.newDecoder() != nil }

func (d Dtype) getKind() Kind {
	switch {
	case d.Code == "u1":
		return Uint8
	case d.Code[0] == 'u' || d.Code[0] == 'i':
		return Integer
	}
	return Float
}

// Read reads the rest of r as an array of a supported dtype. It stores uint8
// elements as they are, and all others as float64.
func Read(r io.Reader, dtype Dtype, shape []int) (Array, error) {
	if len(shape) == 0 {
		return Array{}, errors.New("expected an array, got a scalar")
	}
	if err := shapes.Check(shape); err != nil {
		return Array{}, err
	}
	a := Array{Len: shape[0], Shape: shape[1:], Kind: dtype.getKind()}
	size, itemSize, storedItemSize := shapes.Size(shape), int(dtype.Code[1]-'0'), 8.0
	if a.Kind == Uint8 {
		storedItemSize = 1
	}
	const copyCount = 2 // Preprocessing may copy the array once.
	if err := memory.Check("the data", copyCount*float64(size)*storedItemSize); err != nil {
		return Array{}, err
	}
	// Reading 1/32 of the data first bounds the allocation that a corrupt header can cause.
	var prefix bytes.Buffer
	if _, err := io.CopyN(&prefix, r, int64(size)*int64(itemSize)/32); err != nil {
		return Array{}, fileio.TranslateEOF(err)
	}
	r = io.MultiReader(&prefix, r)
	var err error
	if a.Kind == Uint8 {
		a.Uint8s = make([]byte, size)
		_, err = io.ReadFull(r, a.Uint8s)
	} else {
		a.Float64s = make([]float64, size)
		err = decodeElements(a.Float64s, r, dtype.newDecoder(), itemSize)
	}
	if err != nil {
		return Array{}, fileio.TranslateEOF(err)
	}
	return a, ExpectEOF(r, a.Len)
}

func decodeElements(dst []float64, r io.Reader, decode func([]byte) float64, itemSize int) error {
	const chunkSize = 4096
	buffer := make([]byte, chunkSize*itemSize)
	for chunk := range slices.Chunk(dst, chunkSize) {
		if _, err := io.ReadFull(r, buffer[:len(chunk)*itemSize]); err != nil {
			return err
		}
		for i := range chunk {
			chunk[i] = decode(buffer[i*itemSize:])
		}
	}
	return nil
}

// ExpectEOF returns an error if data follows the last example. Reaching the end
// of a compressed stream also verifies its checksum.
func ExpectEOF(r io.Reader, exampleCount int) error {
	_, err := io.ReadFull(r, make([]byte, 1))
	if errors.Is(err, io.EOF) {
		return nil
	}
	return cmp.Or(fileio.TranslateEOF(err), fmt.Errorf("the file has more data than the %d examples that its header declares", exampleCount))
}
