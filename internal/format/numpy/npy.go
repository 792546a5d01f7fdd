// Package numpy reads NumPy's .npy files, versions 1 to 3, and .npz archives.
package numpy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/shapes"
)

var (
	descrPattern        = regexp.MustCompile(`'descr':\s*'([<>|=])(\w+)'`)
	fortranOrderPattern = regexp.MustCompile(`'fortran_order':\s*True`)
	shapePattern        = regexp.MustCompile(`'shape':\s*\(([\d\sL,]*)\)`)
)

// HasSignature reports whether header is the start of a .npy file.
func HasSignature(header []byte) bool { return bytes.HasPrefix(header, []byte("\x93NUMPY")) }

type header struct {
	dtype          array.Dtype
	shape          []int
	isFortranOrder bool
}

func readHeader(r io.Reader) (header, error) {
	var preamble [12]byte // the signature, the version, and the header's length in 2 bytes or, from version 2, in 4
	if _, err := io.ReadFull(r, preamble[:10]); err != nil {
		return header{}, fileio.TranslateEOF(err)
	}
	version := preamble[6]
	if !HasSignature(preamble[:]) || version < 1 || version > 3 {
		return header{}, fmt.Errorf("not a .npy file: it starts with %q", preamble[:8])
	}
	if version > 1 {
		if _, err := io.ReadFull(r, preamble[10:]); err != nil {
			return header{}, fileio.TranslateEOF(err)
		}
	}
	text := make([]byte, min(binary.LittleEndian.Uint32(preamble[8:]), 1<<16))
	if _, err := io.ReadFull(r, text); err != nil {
		return header{}, fileio.TranslateEOF(err)
	}
	descr, shape := descrPattern.FindSubmatch(text), shapePattern.FindSubmatch(text)
	if descr == nil || shape == nil {
		return header{}, fmt.Errorf("expected an array of a scalar dtype, got the header %.80q", bytes.TrimSpace(text))
	}
	h := header{dtype: array.Dtype{Code: string(descr[2]), ByteOrder: binary.LittleEndian}, isFortranOrder: fortranOrderPattern.Match(text)}
	if string(descr[1]) == ">" {
		h.dtype.ByteOrder = binary.BigEndian
	}
	for field := range strings.FieldsFuncSeq(string(shape[1]), func(c rune) bool { return c < '0' || c > '9' }) {
		dimension, _ := strconv.Atoi(field) // An overflow gives math.MaxInt, which shapes.Check rejects.
		h.shape = append(h.shape, dimension)
	}
	return h, nil
}

// Read reads a .npy file of numbers.
func Read(r io.Reader) (array.Array, error) {
	h, err := readHeader(r)
	if err != nil {
		return array.Array{}, err
	}
	return h.readNumbers(r)
}

func (h header) readNumbers(r io.Reader) (array.Array, error) {
	if !h.dtype.IsSupported() {
		return array.Array{}, fmt.Errorf("dtype %q is not supported; save integers, float32 or float64, or labels as str", h.dtype.Code)
	}
	if !h.isFortranOrder {
		return array.Read(r, h.dtype, h.shape)
	}
	reversedAxes := shapes.Iota(len(h.shape))
	slices.Reverse(reversedAxes)
	a, err := array.Read(r, h.dtype, shapes.Permute(h.shape, reversedAxes))
	if err == nil {
		a.Transpose(reversedAxes)
	}
	return a, err
}
