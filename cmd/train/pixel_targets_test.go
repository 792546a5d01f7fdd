package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func encodeUint8Array(shape string, values []byte) []byte {
	header := fmt.Sprintf("{'descr': '|u1', 'fortran_order': False, 'shape': (%s), }\n", shape)
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return append(append(file, header...), values...)
}

// writeSegmentationFiles writes images whose brightness determines the class of each pixel.
func writeSegmentationFiles(env *testscript.Env) error {
	const pixelCount = 2 * 5
	rng := rand.New(rand.NewPCG(1, 2))
	var images, labels, masks []byte
	var rows strings.Builder
	for i := range 20 * pixelCount {
		label := byte(rng.IntN(3))
		images, labels, masks = append(images, 120*label), append(labels, label), append(masks, 255*(label/2))
		separator := ","
		if (i+1)%pixelCount == 0 {
			separator = "\n"
		}
		rows.WriteString(strconv.Itoa(int(label)) + separator)
	}
	header := "prediction"
	for i := 2; i <= pixelCount; i++ {
		header += fmt.Sprint(",prediction", i)
	}
	for name, contents := range map[string][]byte{
		"images.npy": encodeUint8Array("20, 2, 5", images), "labels.npy": encodeUint8Array("20, 2, 5", labels),
		"masks.npy": encodeUint8Array("20, 1, 2, 5", masks), "expected.csv": []byte(header + "\n" + rows.String()),
	} {
		if err := os.WriteFile(filepath.Join(env.WorkDir, name), contents, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func TestPixelTargets(t *testing.T) {
	testscript.Run(t, testscript.Params{Files: []string{"testdata/pixel_targets.txtar"}, Setup: func(env *testscript.Env) error {
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		return writeSegmentationFiles(env)
	}})
}
