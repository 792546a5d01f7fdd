package numpy

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/descent/descent/internal/fileio"
)

// HasArchiveSignature reports whether header is the start of a ZIP file, as a .npz file is.
func HasArchiveSignature(header []byte) bool { return bytes.HasPrefix(header, []byte("PK\x03\x04")) }

// ListArchive reads a .npz file into memory and returns its members, each a .npy file.
func ListArchive(r io.Reader) ([]*zip.File, error) {
	contents, err := fileio.ReadAll(r)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(contents), int64(len(contents)))
	if err != nil {
		return nil, fmt.Errorf("the archive is corrupt or truncated: %w", err)
	}
	for _, member := range archive.File {
		if member.Name == "xl/workbook.xml" {
			return nil, errors.New("the file is an Excel workbook; save it as CSV")
		}
	}
	return archive.File, nil
}
