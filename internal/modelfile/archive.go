package modelfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/nlpodyssey/safetensors"

	"github.com/descent/descent/internal/memory"
)

const (
	maxHeaderBytes = 16 << 20
	checksumKey    = "descent.crc32"
)

var errTruncated = errors.New("the file is truncated")

// An Archive is the contents of any safetensors file: named tensors and string metadata.
type Archive struct {
	Metadata map[string]string
	Tensors  map[string]Tensor
	// HasChecksum reports whether ReadArchive found a checksum, which it verified.
	HasChecksum bool
}

// computeChecksum does not depend on the order of the entries in the file.
func (a *Archive) computeChecksum() string {
	hash := crc32.NewIEEE()
	for _, key := range slices.Sorted(maps.Keys(a.Metadata)) {
		hash.Write([]byte(key + "\x00" + a.Metadata[key] + "\x00"))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Tensors)) {
		hash.Write([]byte(name + "\x00"))
		hash.Write(a.Tensors[name].data)
	}
	return fmt.Sprintf("%08x", hash.Sum32())
}

// Encode returns the archive as a safetensors file with a checksum. The encoding is deterministic.
func (a *Archive) Encode() ([]byte, error) {
	metadata := map[string]string{checksumKey: a.computeChecksum()}
	maps.Copy(metadata, a.Metadata)
	views := map[string]tensorView{}
	for name, t := range a.Tensors {
		views[name] = tensorView{t}
	}
	data, err := safetensors.Serialize(views, metadata)
	if err == nil && binary.LittleEndian.Uint64(data) > maxHeaderBytes {
		return nil, fmt.Errorf("the file's header would exceed the limit of %d MiB", maxHeaderBytes>>20)
	}
	return data, err
}

// ReadArchive reads a safetensors file, and verifies its checksum if it has one.
// It allocates in proportion to the bytes that r delivers, not to the sizes that
// the header declares.
func ReadArchive(r io.Reader) (*Archive, error) {
	var buffer bytes.Buffer
	readBytes := func(count uint64) error {
		_, err := io.CopyN(&buffer, r, int64(count))
		if errors.Is(err, io.EOF) {
			return errTruncated
		}
		return err
	}
	if err := readBytes(8); err != nil {
		return nil, err
	}
	headerBytes := binary.LittleEndian.Uint64(buffer.Bytes())
	if headerBytes > maxHeaderBytes {
		return nil, fmt.Errorf("not a safetensors file: it starts with %q", buffer.Bytes())
	}
	if err := readBytes(headerBytes); err != nil {
		return nil, err
	}
	var header safetensors.Metadata
	if err := json.Unmarshal(buffer.Bytes()[8:], &header); err != nil {
		return nil, fmt.Errorf("the safetensors header is corrupt: %w", err)
	}
	var dataBytes uint64
	for _, info := range header.Tensors() {
		dataBytes = max(dataBytes, info.DataOffsets[1])
	}
	const copyCount = 4 // The buffer is copied as it grows, and again when the tensors are decoded.
	if err := memory.Check("the file", copyCount*float64(dataBytes)); err != nil {
		return nil, err
	}
	if err := readBytes(dataBytes); err != nil {
		return nil, err
	}
	if readBytes(1) == nil {
		return nil, errors.New("the file has trailing data after its last tensor")
	}
	return decodeArchive(buffer.Bytes(), header.Metadata())
}

func decodeArchive(data []byte, metadata map[string]string) (*Archive, error) {
	decoded, err := safetensors.Deserialize(data)
	if err != nil {
		return nil, fmt.Errorf("the safetensors header is corrupt: %w", err)
	}
	checksum, hasChecksum := metadata[checksumKey]
	delete(metadata, checksumKey)
	archive := &Archive{Metadata: metadata, Tensors: map[string]Tensor{}, HasChecksum: hasChecksum}
	for _, entry := range decoded.Tensors() {
		t := Tensor{dtype: entry.TensorView.DType(), data: entry.TensorView.Data()}
		for _, length := range entry.TensorView.Shape() {
			t.Shape = append(t.Shape, int(min(length, math.MaxInt)))
		}
		archive.Tensors[entry.Name] = t
	}
	if hasChecksum && archive.computeChecksum() != checksum {
		return nil, errors.New("the file is corrupt: its checksum does not match its contents")
	}
	return archive, nil
}
