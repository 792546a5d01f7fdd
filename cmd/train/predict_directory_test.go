package main

import (
	"bytes"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/image/bmp"
)

func TestPredictDirectoryListsVisibleImages(t *testing.T) {
	enterReleasedDirectory(t)
	var encoded bytes.Buffer
	if err := bmp.Encode(&encoded, image.NewGray(image.Rect(0, 0, 6, 6))); err != nil {
		t.Fatal(err)
	}
	file := &fstest.MapFile{Data: encoded.Bytes()}
	if err := os.CopyFS("new", fstest.MapFS{"a.bmp": file, "b/c": file, "d.heic": file, ".cache/e.png": file, "__MACOSX/f.png": file}); err != nil {
		t.Fatal(err)
	}
	var stdout, stderr bytes.Buffer
	if err := run(t.Context(), &console{out: &stdout, log: &stderr}, []string{"predict", "images.safetensors", "new"}); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, record := range parseCSVRecords(t, stdout.String()) {
		names = append(names, filepath.ToSlash(record["file"]))
	}
	if !slices.Equal(names, []string{"new/a.bmp", "new/b/c"}) || !strings.Contains(stderr.String(), "d.heic") {
		t.Errorf("got predictions for %q and the warnings %q", names, stderr.String())
	}
}
