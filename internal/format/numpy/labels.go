package numpy

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/shapes"
)

const (
	maxStringLength  = 1000
	maxUniqueStrings = 20_000
)

// ReadLabels is like [Read], but also accepts a vector of strings. If texts is not nil,
// the array holds indices into it. 64-bit integers that float64 cannot represent are
// returned as text too, so that distinct labels stay distinct.
func ReadLabels(r io.Reader) (a array.Array, texts []string, err error) {
	h, err := readHeader(r)
	if err != nil {
		return a, nil, err
	}
	switch code := h.dtype.Code; {
	case code[0] == 'U' || code[0] == 'S':
		return h.readStrings(r)
	case (code == "i8" || code == "u8") && h.isVector():
		return h.readInt64s(r)
	}
	a, err = h.readNumbers(r)
	return a, nil, err
}

func (h header) isVector() bool { return len(h.shape) > 0 && shapes.Size(h.shape) == h.shape[0] }

func (h header) readInt64s(r io.Reader) (a array.Array, texts []string, err error) {
	var encoded bytes.Buffer
	a, err = array.Read(io.TeeReader(r, &encoded), h.dtype, h.shape)
	if err != nil || !slices.ContainsFunc(a.Float64s, func(x float64) bool { return math.Abs(x) >= 1<<53 }) {
		return a, nil, err
	}
	for i := range a.Float64s {
		bits := h.dtype.ByteOrder.Uint64(encoded.Next(8))
		text := strconv.FormatUint(bits, 10)
		if h.dtype.Code == "i8" {
			text = strconv.FormatInt(int64(bits), 10)
		}
		a.Float64s[i], texts = float64(i), append(texts, text)
	}
	return a, texts, nil
}

// readStrings reads fixed-width strings: UTF-32 for dtype U, and bytes for dtype S.
func (h header) readStrings(r io.Reader) (a array.Array, texts []string, err error) {
	if err := shapes.Check(h.shape); err != nil {
		return a, nil, err
	}
	itemSize, _ := strconv.Atoi(h.dtype.Code[1:]) // A syntax error gives zero, which is rejected.
	if !h.isVector() || itemSize < 1 || itemSize > maxStringLength {
		return a, nil, fmt.Errorf("expected one string of 1 to %d characters per example, got dtype %q and shape %s",
			maxStringLength, h.dtype.Code, shapes.Format(h.shape))
	}
	if err := memory.Check("the labels", 16*float64(h.shape[0])); err != nil {
		return a, nil, err
	}
	if h.dtype.Code[0] == 'U' {
		itemSize *= 4
	}
	a = array.Array{Len: h.shape[0], Float64s: make([]float64, h.shape[0])}
	item, codes := make([]byte, itemSize), map[string]int{}
	for i := range a.Float64s {
		if _, err := io.ReadFull(r, item); err != nil {
			return a, nil, fileio.TranslateEOF(err)
		}
		code, found := codes[string(item)]
		if !found {
			code = len(texts)
			if code == maxUniqueStrings {
				return a, nil, fmt.Errorf("the array exceeds the limit of %d unique labels", maxUniqueStrings)
			}
			codes[string(item)], texts = code, append(texts, h.decodeString(item))
		}
		a.Float64s[i] = float64(code)
	}
	return a, texts, array.ExpectEOF(r, a.Len)
}

func (h header) decodeString(item []byte) string {
	text := string(item)
	if h.dtype.Code[0] == 'U' {
		runes := make([]rune, len(item)/4)
		for i := range runes {
			runes[i] = rune(h.dtype.ByteOrder.Uint32(item[4*i:]))
		}
		text = string(runes)
	}
	return strings.TrimSpace(strings.TrimRight(text, "\x00"))
}
