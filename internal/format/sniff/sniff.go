// Package sniff detects a file's format from its first bytes, and decompresses gzip.
package sniff

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/descent/descent/internal/format/idx"
	"github.com/descent/descent/internal/format/imagefile"
	"github.com/descent/descent/internal/format/numpy"
)

// A Format is a file format.
type Format int

// The formats. Text is any file that matches no signature.
const (
	Text Format = iota
	IDX
	NPY
	NPZ
	Image
)

// signatures are tested in order.
var signatures = []struct {
	format  Format
	matches func(header []byte) bool
	// declaresSize is set if the format's reader checks a declared size, so that it needs no expansion limit.
	declaresSize bool
}{
	{IDX, idx.HasSignature, true},
	{NPY, numpy.HasSignature, true},
	{NPZ, numpy.HasArchiveSignature, false},
	{Image, imagefile.HasSignature, false},
}

// Detect returns the decompressed contents of file, and their format.
func Detect(file io.Reader) (io.Reader, Format, error) {
	compressed := &countingReader{r: file}
	buffered := bufio.NewReaderSize(compressed, 1<<16)
	var limited io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		decompressed, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, 0, err
		}
		buffered = bufio.NewReader(decompressed)
		limited = &expansionLimiter{countingReader{r: buffered}, compressed}
	}
	header, _ := buffered.Peek(imagefile.SignatureLength) // The first read reports any error.
	if len(header) >= 8 && string(header[:2]) == "\x00\x00" && string(header[4:8]) == "ftyp" {
		return nil, 0, errors.New("HEIC and AVIF images are not supported; convert them to " + imagefile.Formats)
	}
	for _, signature := range signatures {
		if !signature.matches(header) {
			continue
		}
		if signature.declaresSize {
			return buffered, signature.format, nil
		}
		return limited, signature.format, nil
	}
	return limited, Text, nil
}

type countingReader struct {
	r         io.Reader
	byteCount int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.byteCount += int64(n)
	return n, err
}

// An expansionLimiter rejects a decompression bomb: a compression ratio far above that of any real table.
type expansionLimiter struct {
	countingReader
	compressed *countingReader
}

func (l *expansionLimiter) Read(p []byte) (int, error) {
	const exemptBytes, maxRatio = 32 << 20, 300
	if l.byteCount > exemptBytes && l.byteCount > maxRatio*l.compressed.byteCount {
		return 0, fmt.Errorf("the compression ratio exceeds %d; if the file is valid, decompress it first", maxRatio)
	}
	return l.countingReader.Read(p)
}
