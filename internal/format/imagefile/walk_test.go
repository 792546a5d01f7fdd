package imagefile_test

import (
	"bytes"
	"errors"
	"image"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"golang.org/x/image/tiff"

	"github.com/descent/descent/internal/format/imagefile"
)

func TestWalkSkipsSymlinkToPhysicalAncestor(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"store/a/1.png", "store/cat/2.png", "store/dog/3.png", "data/notes.txt"} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.Symlink("../store/cat", filepath.Join(root, "data/cat")), os.Symlink("..", filepath.Join(root, "store/cat/up"))); err != nil {
		t.Skip("symlinks are unavailable:", err)
	}
	actual, _, err := imagefile.Walk(os.DirFS(filepath.Join(root, "data")), "cat")
	if expected := []string{"cat/2.png"}; err != nil || !slices.Equal(actual, expected) {
		t.Errorf("got %v with error %v, expected %v", actual, err, expected)
	}
}

func TestWalkListsUnsupportedVariants(t *testing.T) {
	var plain bytes.Buffer
	if err := tiff.Encode(&plain, image.NewGray(image.Rect(0, 0, 2, 2)), nil); err != nil {
		t.Fatal(err)
	}
	// setTag changes a SHORT entry of the little-endian file.
	setTag := func(tag string, from, to byte) *fstest.MapFile {
		entry := tag + "\x03\x00\x01\x00\x00\x00"
		return &fstest.MapFile{Data: bytes.Replace(plain.Bytes(), append([]byte(entry), from), append([]byte(entry), to), 1)}
	}
	supported, unsupported, err := imagefile.Walk(fstest.MapFS{
		"plain.tif":     {Data: plain.Bytes()},
		"corrupt.tif":   {Data: plain.Bytes()[:30]},
		"cmyk.tif":      setTag("\x06\x01", 1, 5),
		"jpeg.tif":      setTag("\x03\x01", 1, 7),
		"animated.webp": {Data: []byte("RIFF\x00\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x02")},
	}, ".")
	if err != nil || !slices.Equal(supported, []string{"corrupt.tif", "plain.tif"}) || !slices.Equal(unsupported, []string{"animated.webp", "cmyk.tif", "jpeg.tif"}) {
		t.Errorf("got supported %v and unsupported %v with error %v", supported, unsupported, err)
	}
}
