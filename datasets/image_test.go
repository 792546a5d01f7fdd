package datasets_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"gonum.org/v1/gonum/floats"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/internal/dataset"
)

func encodePNG(src image.Image) *fstest.MapFile {
	var buffer bytes.Buffer
	_ = png.Encode(&buffer, src)
	return &fstest.MapFile{Data: buffer.Bytes()}
}

func TestAllFormatsYieldEqualExamples(t *testing.T) {
	const n = 30
	train, _, err := sample.MNIST()
	expectedX, expectedY := readExamples(t, must(train, err).Head(n))
	var allPixels, labels []byte
	var numbers []float32
	for _, x := range expectedX {
		allPixels, numbers = append(allPixels, byte(255*x+0.5)), append(numbers, float32(byte(255*x+0.5)))
	}
	header, rows, directory := "label", "", fstest.MapFS{".DS_Store": {}, "5/Thumbs.db": {}, "5/._0.png": {}, "notes.txt": {}}
	for i := range 784 {
		header += fmt.Sprint(",pixel", i)
	}
	for i, y := range expectedY {
		pixels := allPixels[784*i:][:784]
		labels, rows = append(labels, byte(y)), rows+fmt.Sprint(y, ",", strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", pixels), "[]"), " ", ","), "\n")
		var src image.Image = &image.Gray{Pix: pixels, Stride: 28, Rect: image.Rect(0, 0, 28, 28)}
		if i%2 == 0 { // Grayscale is often saved as RGB.
			rgba := image.NewRGBA(src.Bounds())
			draw.Draw(rgba, rgba.Rect, src, image.Point{}, draw.Src)
			src = rgba
		}
		directory[fmt.Sprintf("%v/%d.PNG", y, i)] = encodePNG(src)
	}
	sets := map[string]*datasets.Set{"PNG": must(prepareFS(directory))}
	for name, file := range map[string]string{
		"Kaggle":    header + "\n" + rows,
		"no header": rows,
		"Keras":     encodeNPZ(map[string][]byte{"x_train": encodeNPY("|u1", "30, 28, 28", allPixels), "y_train": encodeNPY("|u1", "30,", labels)}),
		"flat":      encodeNPZ(map[string][]byte{"X": encodeNPY("<f4", "30, 784", numbers), "y": encodeNPY("<f8", "30, 1", expectedY)}),
		"channels":  encodeNPZ(map[string][]byte{"images": encodeNPY("|u1", "30, 28, 28, 1", allPixels), "labels": encodeNPY("|u1", "30,", labels)}),
	} {
		sets[name] = must(prepareFile(t, file, datasets.Options{}, datasets.Split{})).Train
	}
	for name, set := range sets {
		if x, y := readExamples(t, set); !slices.Equal(x, expectedX) || !slices.Equal(y, expectedY) || !slices.Equal(set.Shape(), train.Shape()) {
			t.Errorf("%s gives other examples, of shape %v", name, set.Shape())
		}
	}
}

func TestImagesOfVaryingSizesAreResized(t *testing.T) {
	directory := fstest.MapFS{}
	for i, name := range []string{"train/red/a.jpg", "train/red/b.jpeg", "train/blue/c.jpg", "train/blue/d.jpg", "test/red/e.jpg"} {
		src, fillColor := image.NewRGBA(image.Rect(0, 0, 20+i, 90)), color.RGBA{B: 255, A: 255}
		if strings.Contains(name, "red") {
			fillColor = color.RGBA{R: 255, A: 255}
		}
		draw.Draw(src, src.Rect, image.NewUniform(fillColor), image.Point{}, draw.Src)
		var buffer bytes.Buffer
		_ = jpeg.Encode(&buffer, src, nil)
		directory[name] = &fstest.MapFile{Data: buffer.Bytes()}
	}
	test := must(must(datasets.ReadFS(directory, datasets.Options{})).Prepare(datasets.Split{})).Test
	if x, y := readExamples(t, test); !slices.Equal(test.Shape(), []int{3, 64, 64}) || x[0] < 0.95 || x[len(x)-1] > 0.05 || test.Classes()[int(y[0])] != "red" {
		t.Errorf("the red photo has shape %v, runs from %v to %v, and is of class %v", test.Shape(), x[0], x[len(x)-1], y)
	}
	directory["train/red/a.jpg"].Data = directory["train/red/a.jpg"].Data[:400]
	_, err := prepareFS(directory)
	expectError(t, err, "train/red/a.jpg: ")
}

// newRowImage returns an image of one row, with 16-bit samples if the colors have them.
func newRowImage(colors ...color.Color) image.Image {
	bounds := image.Rect(0, 0, len(colors), 1)
	image16, image8 := image.NewNRGBA64(bounds), image.NewNRGBA(bounds)
	for x, c := range colors {
		image16.Set(x, 0, c)
		image8.Set(x, 0, c)
	}
	if _, is16Bit := colors[0].(color.Gray16); is16Bit {
		return image16
	}
	return image8
}

// prepareImages returns a set with one class per image.
func prepareImages(images ...image.Image) *datasets.Set {
	directory := fstest.MapFS{}
	for i, src := range images {
		directory[fmt.Sprintf("%d/%d.png", i, i)] = encodePNG(src)
	}
	return must(prepareFS(directory))
}

func expectSetInputs(t *testing.T, name string, set *datasets.Set, expected ...float64) {
	t.Helper()
	if actual, _ := readExamples(t, set); len(actual) != len(expected) || !floats.EqualApprox(actual, expected, 1e-7) {
		t.Errorf("%s: got %v, expected %v", name, actual, expected)
	}
}

func TestImageEncodingKeepsDepthAndTransparency(t *testing.T) {
	gray16 := func(a, b uint16) image.Image { return newRowImage(color.Gray16{a}, color.Gray16{b}) }
	gray8 := func(a, b uint8) image.Image { return newRowImage(color.Gray{a}, color.Gray{b}) }
	translucent := func(y, a, b uint8) image.Image { return newRowImage(color.NRGBA{y, y, y, a}, color.NRGBA{y, y, y, b}) }
	for name, c := range map[string]struct {
		first, second image.Image
		expected      []float64
	}{
		"8 bits in 16":          {gray16(0, 51), gray16(102, 255), []float64{0, 0.2, 0.4, 1}},
		"12 bits in 16":         {gray16(0, 1), gray16(2, 4095), []float64{0, 1. / 4095, 2. / 4095, 1}},
		"sensor with an offset": {gray16(30000, 30001), gray16(30050, 30100), []float64{0, 0.01, 0.5, 1}},
		"mixed depths":          {gray16(819, 3276), gray8(102, 255), []float64{0.2, 0.8, 0.4, 1}},
		"white on transparent":  {translucent(255, 0, 51), translucent(255, 102, 255), []float64{0, 0.2, 0.4, 1}},
		"black on transparent":  {translucent(0, 0, 51), translucent(0, 102, 255), []float64{1, 0.8, 0.6, 0}},
		"both on transparent":   {translucent(0, 0, 51), translucent(255, 102, 255), []float64{0, 0, 0, 0.2, 0.4, 1, 0.4, 1}},
	} {
		set := prepareImages(c.first, c.second)
		expectSetInputs(t, name, set, c.expected...)
		trained, _ := readExamples(t, set)
		p := reloadPreparation(set.Preparation())
		fromFile := must(readInputs(p, string(encodePNG(c.first).Data), datasets.Format{}))
		if actual := slices.Concat(fromFile, must(p.Images(c.second)).Float64s()); !slices.Equal(actual, trained) {
			t.Errorf("%s: got %v at prediction, expected %v as in training", name, actual, trained)
		}
	}

	dark := prepareImages(gray8(0, 0), gray8(0, 204)).Preparation()
	expectInputs(t, dark, string(encodePNG(translucent(255, 0, 51)).Data), 0, 0.2)
	light := prepareImages(gray8(255, 255), gray8(255, 0)).Preparation()
	expectInputs(t, light, string(encodePNG(translucent(0, 0, 51)).Data), 1, 0.8)
	version1 := reloadPreparation(dark)
	version1.Image = nil
	expectInputs(t, version1, string(encodePNG(translucent(0, 0, 51)).Data), 1, 0.8)

	wide, narrow := prepareImages(gray16(0, 1), gray16(2, 1000)), prepareImages(gray16(100, 200), gray16(300, 400))
	expectSetInputs(t, "rescaled", (*datasets.Set)(must((*dataset.Set)(narrow).Rescale((*dataset.Set)(wide).Preprocessor()))), 0.1, 0.2, 0.3, 0.4)
}

func TestOrientationDeterminesImageSize(t *testing.T) {
	var plain bytes.Buffer
	must(0, jpeg.Encode(&plain, &image.Gray{Pix: []byte{0, 0, 255, 255, 255, 255}, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}, &jpeg.Options{Quality: 100}))
	const orientation6 = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	rotated := slices.Insert(slices.Clone(plain.Bytes()), 2, []byte(orientation6)...)
	set := must(prepareFS(fstest.MapFS{"a/1.jpg": {Data: rotated}, "b/2.jfif": {Data: rotated}}))
	if x, _ := readExamples(t, set); !slices.Equal(set.Shape(), []int{1, 3, 2}) || !floats.EqualApprox(x[:6], []float64{1, 0, 1, 0, 1, 1}, 0.02) {
		t.Errorf("got %v of shape %v", x, set.Shape())
	}
	version1 := reloadPreparation(set.Preparation())
	version1.Image = nil
	expectInputs(t, version1, string(rotated), must(readInputs(version1, plain.String(), datasets.Format{}))...)
}

func TestUnsupportedImagesAreReported(t *testing.T) {
	file := encodePNG(image.NewGray(image.Rect(0, 0, 2, 2)))
	directory := fstest.MapFS{"a/1.png": file, "b/2.png": file, "b/3.HEIC": file}
	data, err := must(datasets.ReadFS(directory, datasets.Options{})).Prepare(datasets.Split{})
	expectNotes(t, data, err, `format is unsupported: 1, such as "b/3.HEIC"`)
	directory["c/4.avif"] = file
	_, err = prepareFS(directory)
	expectError(t, err, "convert files such as c/4.avif")
}

func TestImageDirectoryLayouts(t *testing.T) {
	for files, expected := range map[string]string{
		"seg_train/a/1.png seg_train/b/2.png seg_test/a/3.png":                   "2 classes: a, b.",
		"all/TrainingSet/x/a/1.png all/TrainingSet/x/b/2.png all/unsorted/3.png": "2 classes: a, b. Unused directories: unsorted.",
		"train/1.png car/2.png": "2 classes: car, train.",
		"cat/train/1.png cat/test/2.png dog/train/3.png dog/test/4.png": "2 classes: cat, dog.",
		"first/a/1.png first/b/2.png second/a/3.png second/b/4.png":     "first, second each contain a, b",
	} {
		directory := fstest.MapFS{}
		for name := range strings.FieldsSeq(files) {
			directory[name] = encodePNG(image.NewGray(image.Rect(0, 0, 2, 2)))
		}
		var data *datasets.Data
		source, err := datasets.ReadFS(directory, datasets.Options{})
		if err == nil {
			data, err = source.Prepare(datasets.Split{})
		}
		expectNotes(t, data, err, expected)
	}
}
