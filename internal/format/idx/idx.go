// Package idx reads IDX files, the format of MNIST.
package idx

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/fileio"
)

var dtypeCodes = map[byte]string{0x08: "u1", 0x09: "i1", 0x0b: "i2", 0x0c: "i4", 0x0d: "f4", 0x0e: "f8"}

// HasSignature reports whether header can be the start of an IDX file.
func HasSignature(header []byte) bool { return bytes.HasPrefix(header, []byte{0, 0}) }

// Read reads an uncompressed IDX file.
func Read(r io.Reader) (array.Array, error) {
	var magic [4]byte // two zeros, the dtype and the rank
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return array.Array{}, fileio.TranslateEOF(err)
	}
	code := dtypeCodes[magic[2]]
	if !HasSignature(magic[:]) || code == "" {
		return array.Array{}, fmt.Errorf("not an IDX file: it starts with %q", magic[:])
	}
	dimensions := make([]uint32, magic[3])
	if err := binary.Read(r, binary.BigEndian, dimensions); err != nil {
		return array.Array{}, fileio.TranslateEOF(err)
	}
	shape := make([]int, len(dimensions))
	for axis, dimension := range dimensions {
		shape[axis] = int(min(uint64(dimension), math.MaxInt))
	}
	return array.Read(r, array.Dtype{Code: code, ByteOrder: binary.BigEndian}, shape)
}
