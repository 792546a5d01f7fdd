package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"

	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/nn/curves"
)

// A plot of learning curves has a PNG text chunk, the run tag, before its final
// IEND chunk. The tag lets --resume recognize the plot that its own run drew.
const (
	runTagPrefix   = "tEXt" + "descent.run\x00"
	runTagLength   = 4 + len(runTagPrefix) + 2*sha256.Size + 4
	endChunkLength = 12
)

func writeCurvesFile(path, title string, epochs []nn.Epoch) error {
	var plot bytes.Buffer
	if err := curves.WritePNG(&plot, title, epochs); err != nil {
		return fmt.Errorf("cannot draw %s: %w", path, err)
	}
	body, endChunk := plot.Bytes()[:plot.Len()-endChunkLength], plot.Bytes()[plot.Len()-endChunkLength:]
	return atomicfile.WriteFile(path, slices.Concat(body, encodeRunTag(body, epochs[0]), endChunk))
}

// encodeRunTag hashes the image, so that an edited plot does not match, and the
// first epoch's loss, which identifies a run however often it is extended.
func encodeRunTag(body []byte, first nn.Epoch) []byte {
	digest := sha256.Sum256(fmt.Appendf(slices.Clip(body), "%d %x", first.Number, first.TrainLoss))
	content := fmt.Appendf(nil, "%s%x", runTagPrefix, digest)
	chunk := binary.BigEndian.AppendUint32(nil, uint32(len(content)-len("tEXt")))
	return binary.BigEndian.AppendUint32(append(chunk, content...), crc32.ChecksumIEEE(content))
}

// readRunTag returns a nil tag for a file that has none.
func readRunTag(path string) (body, tag []byte) {
	data, err := os.ReadFile(path)
	start := len(data) - endChunkLength - runTagLength
	if err != nil || start < 0 || !bytes.HasPrefix(data[start+4:], []byte(runTagPrefix)) {
		return nil, nil
	}
	return data[:start], data[start : start+runTagLength]
}

func isCurvesFile(path string) bool {
	_, tag := readRunTag(path)
	return tag != nil
}

// isCurvesFileOf reports whether the run in a checkpoint drew the file at path.
func isCurvesFileOf(path, checkpointPath string) bool {
	body, tag := readRunTag(path)
	if tag == nil {
		return false
	}
	history, err := nn.LoadHistory(checkpointPath)
	return err == nil && len(history) > 0 && bytes.Equal(tag, encodeRunTag(body, history[0]))
}
