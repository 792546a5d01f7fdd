// Package fileio holds the I/O helpers that the readers of data files share.
package fileio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/descent/descent/internal/memory"
)

var errTruncated = errors.New("the file is truncated")

// TranslateEOF replaces io.EOF and io.ErrUnexpectedEOF by an error that names the cause.
func TranslateEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

// WrapPathError prefixes err with path, unless err is nil or already names it.
func WrapPathError(path string, err error) error {
	if err == nil || path == "" || strings.Contains(err.Error(), path+": ") {
		return err
	}
	return fmt.Errorf("%s: %w", path, TranslateEOF(err))
}

// ReadAll is like io.ReadAll, but returns an error if the contents exceed the available memory.
func ReadAll(r io.Reader) ([]byte, error) {
	var contents bytes.Buffer
	for chunkSize := int64(1 << 20); ; chunkSize *= 2 {
		if err := memory.Check("the file", 4*float64(chunkSize)); err != nil {
			return nil, err
		}
		_, err := io.CopyN(&contents, r, chunkSize)
		if errors.Is(err, io.EOF) {
			return contents.Bytes(), nil
		}
		if err != nil {
			return nil, err
		}
	}
}
