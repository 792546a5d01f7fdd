package datasets

import (
	"cmp"
	"fmt"
	"image"
	"io"
	"iter"
	"slices"

	"gorgonia.org/tensor"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/format/idx"
	"github.com/descent/descent/internal/format/imagefile"
	"github.com/descent/descent/internal/format/numpy"
	"github.com/descent/descent/internal/format/sniff"
	"github.com/descent/descent/internal/preprocess"
	"github.com/descent/descent/internal/shapes"
)

// This file converts examples without targets to float64 batches for prediction.

// arrayReaders read the inputs of each format that holds arrays.
var arrayReaders = map[sniff.Format]func(io.Reader) (array.Array, error){
	sniff.IDX: idx.Read,
	sniff.NPY: numpy.Read,
	sniff.NPZ: readNPZInputs,
}

// Inputs reads a table, an image, or an array in NumPy's or MNIST's format, and
// yields it in batches. A table may be of any length. Its columns are matched by
// name, and extra columns are ignored.
func (p *Preparation) Inputs(r io.Reader, format Format) iter.Seq2[*tensor.Dense, error] {
	return func(yield func(*tensor.Dense, error) bool) {
		err := streamInputs(p.getPreprocessor(), r, format, func(inputs *preprocess.Array) bool {
			for rows := range slices.Chunk(shapes.Iota(inputs.Len), max(1, preprocess.BatchElementCount/inputs.ExampleSize())) {
				if !yield(gatherTensor(inputs, rows), nil) {
					return false
				}
			}
			return true
		})
		if err != nil {
			yield(nil, fileio.TranslateEOF(err))
		}
	}
}

func streamInputs(p *preprocess.Preprocessor, file io.Reader, format Format, emit func(*preprocess.Array) bool) error {
	contents, fileFormat, err := sniff.Detect(file)
	if err := cmp.Or(p.Validate(), err); err != nil {
		return err
	}
	if fileFormat == sniff.Text {
		options, err := format.toTableOptions()
		if err != nil {
			return err
		}
		return p.StreamTable(contents, preprocess.StreamOptions{Options: options, Positional: format.Positional, Warn: format.Warn}, emit)
	}
	inputs, err := readBinaryInputs(p, contents, fileFormat, format.Warn)
	if err != nil {
		return err
	}
	p.CheckRange(inputs, format.Warn)
	emit(inputs)
	return nil
}

func readBinaryInputs(p *preprocess.Preprocessor, contents io.Reader, format sniff.Format, warn func(string)) (*preprocess.Array, error) {
	if format != sniff.Image {
		x, err := arrayReaders[format](contents)
		if err != nil {
			return nil, err
		}
		return p.TransformArray(x, warn)
	}
	size, err := p.ImageSize()
	if err != nil {
		return nil, err
	}
	file, err := parseImage(contents, p)
	if err != nil {
		return nil, err
	}
	raster, err := file.Decode(size)
	if err != nil {
		return nil, err
	}
	return p.TransformImages([]*imagefile.Raster{raster})
}

// Images returns images as a batch, resized and encoded as the training images were.
// An [image.Image] has no EXIF orientation; to apply it, pass the file to [Preparation.Inputs].
func (p *Preparation) Images(images ...image.Image) (*tensor.Dense, error) {
	fitted := p.getPreprocessor()
	size, err := fitted.ImageSize()
	if err := cmp.Or(fitted.Validate(), err); err != nil {
		return nil, err
	}
	rasters := make([]*imagefile.Raster, len(images))
	for i, decoded := range images {
		if decoded == nil || decoded.Bounds().Empty() {
			return nil, fmt.Errorf("image %d is empty", i)
		}
		rasters[i] = imagefile.Rasterize(decoded, size)
	}
	inputs, err := fitted.TransformImages(rasters)
	if err != nil {
		return nil, err
	}
	return gatherTensor(inputs, shapes.Iota(inputs.Len)), nil
}

// Records returns rows as a batch. Each record maps column names to the text of
// their cells. An empty text is a missing value; an absent column is an error.
// A record's features do not depend on the other records.
func (p *Preparation) Records(records ...map[string]string) (*tensor.Dense, error) {
	if err := p.getPreprocessor().Validate(); err != nil {
		return nil, err
	}
	inputs, err := p.getPreprocessor().TransformRecords(records)
	if err != nil {
		return nil, err
	}
	return gatherTensor(inputs, shapes.Iota(inputs.Len)), nil
}

func gatherTensor(inputs *preprocess.Array, rows []int) *tensor.Dense {
	values := make([]float64, len(rows)*inputs.ExampleSize())
	preprocess.Gather(values, inputs, rows, nil, 0, 1)
	return dense.Wrap(values, shapes.Prepend(len(rows), inputs.Shape))
}
