package datasets

import (
	"cmp"
	"fmt"
	"image"
	"io"
	"io/fs"
	"slices"

	"github.com/descent/descent/internal/fanout"
	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/format/imagefile"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/preprocess"
)

const (
	// Images with more than maxNativePixelCount pixels, or of varying sizes, are resized to defaultImageSide.
	maxNativePixelCount = 128 * 128
	defaultImageSide    = 64
	maxImageSide        = 4096
)

// An imageReader reads the images of one directory.
type imageReader struct {
	sourceReader
	fsys fs.FS
}

func (r sourceReader) readImageDirectory(fsys fs.FS) (*Source, error) {
	lists, unusedNames, err := listImageSplits(fsys)
	if err != nil {
		return nil, err
	}
	var unsupported []labeledImage
	for split, list := range lists {
		if split == trainSplit || list.supported != nil {
			if err := list.validateClasses(); err != nil {
				return nil, err
			}
			unsupported = append(unsupported, list.unsupported...)
		}
	}
	if lists[trainSplit].supported == nil {
		return nil, fmt.Errorf("the directory has neither MNIST's IDX files nor subdirectories of %s images", imagefile.Formats)
	}
	reader := imageReader{r, fsys}
	size, isResized, err := reader.chooseSize(lists[trainSplit].supported)
	if err != nil {
		return nil, err
	}
	var splits []*preprocess.RawData
	for _, list := range lists {
		if list.supported != nil {
			data, err := reader.decodeImages(list.supported, size)
			if err != nil {
				return nil, err
			}
			splits = append(splits, data)
		}
	}
	source := newSource(splits...)
	if isResized {
		source.notes = []string{fmt.Sprintf("Images are resized to %d×%d.", size.X, size.Y)}
	}
	source.notes = preprocess.AppendListNote(source.notes, "Unused directories", unusedNames)
	if unsupported != nil {
		source.notes = append(source.notes, fmt.Sprintf("Images that are skipped because their format is unsupported: %d, such as %q.", len(unsupported), unsupported[0].path))
	}
	return source, nil
}

// chooseSize returns the input size, and whether that choice resizes any of the files.
func (r imageReader) chooseSize(files []labeledImage) (size image.Point, isResized bool, err error) {
	switch {
	case r.fitted != nil && len(r.fitted.Shape) == 3:
		return image.Pt(r.fitted.Shape[2], r.fitted.Shape[1]), false, nil
	case r.ImageSize < 0 || r.ImageSize > maxImageSide:
		return size, false, fmt.Errorf("--image-size must be from 1 to %d, got %d", maxImageSide, r.ImageSize)
	case r.ImageSize > 0:
		return image.Pt(r.ImageSize, r.ImageSize), true, nil
	}
	sizes := make([]image.Point, len(files))
	err = r.forEachImage(files, func(i int, file *imagefile.File) error {
		sizes[i] = file.Size()
		if sizes[i].X*sizes[i].Y <= defaultImageSide*defaultImageSide {
			files[i].cached = file
		}
		return nil
	})
	// The quartiles decide, so that one outlier does not cause all the others to be resampled.
	slices.SortFunc(sizes, func(a, b image.Point) int { return cmp.Or(a.X-b.X, a.Y-b.Y) })
	size = sizes[len(sizes)/2]
	if sizes[len(sizes)/4] != size || sizes[len(sizes)*3/4] != size || float64(size.X)*float64(size.Y) > maxNativePixelCount {
		return image.Pt(defaultImageSide, defaultImageSide), true, err
	}
	return size, sizes[0] != sizes[len(sizes)-1], err
}

func (r imageReader) decodeImages(files []labeledImage, size image.Point) (*preprocess.RawData, error) {
	const maxRasterBytesPerPixel = 8
	if err := memory.Check("the images", maxRasterBytesPerPixel*float64(len(files))*float64(size.X*size.Y)); err != nil {
		return nil, err
	}
	rasters, classNames := make([]*imagefile.Raster, len(files)), make([]string, len(files))
	err := r.forEachImage(files, func(i int, file *imagefile.File) (err error) {
		classNames[i] = files[i].class
		rasters[i], err = file.Decode(size)
		return err
	})
	if err != nil {
		return nil, err
	}
	return preprocess.FromImages(rasters, size, classNames), nil
}

// forEachImage parses files in parallel, and calls visit for each.
func (r imageReader) forEachImage(files []labeledImage, visit func(i int, file *imagefile.File) error) error {
	return fanout.ForEach(len(files), func(i int) error {
		file, err := r.openImage(&files[i])
		if err == nil {
			err = visit(i, file)
		}
		return fileio.WrapPathError(files[i].path, err)
	})
}

// openImage consumes the cached file, if there is one.
func (r imageReader) openImage(entry *labeledImage) (*imagefile.File, error) {
	if file := entry.cached; file != nil {
		entry.cached = nil
		return file, nil
	}
	contents, err := r.fsys.Open(entry.path)
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	return parseImage(contents, r.fitted)
}

// parseImage reads an image file for the preprocessor fitted, which may be nil.
func parseImage(contents io.Reader, fitted *preprocess.Preprocessor) (*imagefile.File, error) {
	encoded, err := fileio.ReadAll(contents)
	if err != nil {
		return nil, err
	}
	file, err := imagefile.Parse(encoded)
	if err == nil && fitted.IgnoresOrientation() {
		file.Orientation = 0
	}
	return file, err
}
