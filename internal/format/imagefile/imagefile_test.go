package imagefile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encodeImage(encode func(io.Writer, image.Image) error, src image.Image) []byte {
	var buffer bytes.Buffer
	if err := encode(&buffer, src); err != nil {
		panic(err)
	}
	return buffer.Bytes()
}

func encodeJPEG(w io.Writer, src image.Image) error {
	return jpeg.Encode(w, src, &jpeg.Options{Quality: 100})
}

func encodeTIFF(w io.Writer, src image.Image) error { return tiff.Encode(w, src, nil) }

// grayImage is also the content of the files in testdata, which Pillow wrote.
var grayImage = &image.Gray{Pix: []byte{0, 51, 102, 153, 204, 255}, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}

func expectPixels(t *testing.T, name string, data []byte, size image.Point, expected []byte, tolerance int) {
	t.Helper()
	file := must(Parse(data))
	actual := must(file.Decode(file.Size())).Opaque8
	isClose := func(a, b byte) bool { return int(max(a, b)-min(a, b)) <= tolerance }
	if file.Size() != size || !slices.EqualFunc(actual, expected, isClose) {
		t.Errorf("%s: got %v of size %v, expected %v of size %v", name, actual, file.Size(), expected, size)
	}
}

func TestDecodeFormats(t *testing.T) {
	encodeGIF := func(w io.Writer, _ image.Image) error {
		frame := &image.Paletted{Pix: []byte{0, 1, 2, 3, 4, 5}, Stride: 3, Rect: grayImage.Rect}
		for _, y := range grayImage.Pix {
			frame.Palette = append(frame.Palette, color.Gray{y})
		}
		return gif.Encode(w, frame, nil)
	}
	for name, encode := range map[string]func(io.Writer, image.Image) error{"PNG": png.Encode, "BMP": bmp.Encode, "TIFF": encodeTIFF, "GIF": encodeGIF} {
		expectPixels(t, name, encodeImage(encode, grayImage), image.Pt(3, 2), grayImage.Pix, 0)
	}
	// Without range expansion, black decodes as 16 and white as 235.
	expectPixels(t, "lossy WebP", must(os.ReadFile("testdata/lossy.webp")), image.Pt(3, 2), grayImage.Pix, 4)
}

func TestTextHasNoSignature(t *testing.T) {
	for _, text := range []string{"BMI,age,target\n21.5,30,1\n", "GIF89a,count,target\n1,2,3\n", "GIF8,x\n", "RIFF,a,b\n", "II*,MM\n", ""} {
		if HasSignature([]byte(text)) {
			t.Errorf("%q was detected as an image", text)
		}
	}
}

func TestDecodeAppliesOrientation(t *testing.T) {
	// The expected pixels are those of Pillow's ImageOps.exif_transpose.
	for orientation, expected := range map[byte][]byte{
		1: {0, 51, 102, 153, 204, 255}, 2: {102, 51, 0, 255, 204, 153}, 3: {255, 204, 153, 102, 51, 0}, 4: {153, 204, 255, 0, 51, 102},
		5: {0, 153, 51, 204, 102, 255}, 6: {153, 0, 204, 51, 255, 102}, 7: {255, 102, 204, 51, 153, 0}, 8: {102, 255, 51, 204, 0, 153},
	} {
		size := image.Pt(3, 2)
		if orientation >= 5 {
			size = image.Pt(2, 3)
		}
		exif := slices.Concat([]byte("MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), []byte{orientation}, make([]byte, 6))

		plain := encodeImage(encodeJPEG, grayImage)
		segment := slices.Concat([]byte{0xff, 0xe1, 0, byte(len(exif) + 8)}, []byte("Exif\x00\x00"), exif)
		expectPixels(t, "JPEG", slices.Insert(plain, 2, segment...), size, expected, 2)

		const pngHeaderLength = 33
		chunk := append([]byte("eXIf"), exif...)
		chunk = slices.Concat([]byte{0, 0, 0, byte(len(exif))}, binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk)))
		expectPixels(t, "PNG", slices.Insert(encodeImage(png.Encode, grayImage), pngHeaderLength, chunk...), size, expected, 0)

		if orientation == 6 {
			for _, name := range []string{"testdata/orientation6.webp", "testdata/orientation6.tif"} {
				expectPixels(t, name, must(os.ReadFile(name)), size, expected, 0)
			}
		}
	}
}

func TestWalkFollowsSymlinksAndSkipsHiddenEntries(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{
		"set/a/1.JFIF", "set/a/no-extension", "set/a/2.heic", "set/a/._1.png", "set/a/.cache/1.png", "set/a/__MACOSX/1.png", "outside/3.png",
	} {
		path := filepath.Join(root, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, encodeImage(png.Encode, grayImage), 0o600))
	}
	must(0, os.WriteFile(filepath.Join(root, "set/a/notes.txt"), []byte("BMI of each subject in the study"), 0o600))
	for link, target := range map[string]string{"set/a/linked": "outside", "set/a/parent": "set", "outside/cycle": "set/a"} {
		if err := os.Symlink(filepath.Join(root, target), filepath.Join(root, link)); err != nil {
			t.Skip("cannot create symlinks:", err)
		}
	}
	supported, unsupported, err := Walk(os.DirFS(filepath.Join(root, "set")), "a")
	if err != nil || !slices.Equal(supported, []string{"a/1.JFIF", "a/linked/3.png", "a/no-extension"}) || !slices.Equal(unsupported, []string{"a/2.heic"}) {
		t.Errorf("got supported %q, unsupported %q and error %v", supported, unsupported, err)
	}
}
