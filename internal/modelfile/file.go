// Package modelfile reads and writes model files: safetensors archives with a
// checksum and a versioned header. It uses no Gorgonia types.
package modelfile

import (
	"encoding/json"
	"errors"
	"io"
)

// headerKey is the key of the header in the archive's metadata.
const headerKey = "descent"

// StatePrefix starts the names of the tensors that hold training state. A model ignores them.
const StatePrefix = "state."

// A File is the contents of a model file.
type File struct {
	// Header is nil if another program wrote the file.
	Header  *Header
	Tensors map[string]Tensor
}

// Read reads a model file, or a safetensors file that holds only weights.
func Read(r io.Reader) (*File, error) {
	archive, err := ReadArchive(r)
	if err != nil {
		return nil, err
	}
	text, hasHeader := archive.Metadata[headerKey]
	if !hasHeader {
		return &File{Tensors: archive.Tensors}, nil
	}
	if !archive.HasChecksum {
		return nil, errors.New("the file is corrupt: its checksum is missing")
	}
	header, err := decodeHeader(text)
	if err != nil {
		return nil, err
	}
	return &File{Header: header, Tensors: archive.Tensors}, nil
}

// Encode returns the bytes of a file that has a header. The encoding is deterministic.
func (f *File) Encode() ([]byte, error) {
	text, err := json.Marshal(f.Header)
	if err != nil {
		return nil, err
	}
	archive := Archive{Metadata: map[string]string{headerKey: string(text)}, Tensors: f.Tensors}
	return archive.Encode()
}
