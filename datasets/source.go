package datasets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/format/sniff"
	"github.com/descent/descent/internal/preprocess"
)

// A Source is examples as they were read, before any preprocessing is fitted on them.
type Source struct {
	path    string
	options Options
	// test and validation may be nil.
	train, test, validation *preprocess.RawData
	notes                   []string
}

// newSource assigns the splits that are not nil, in order, to training, test and validation.
// A validation split therefore serves as the test set if there is no other.
func newSource(splits ...*preprocess.RawData) *Source {
	splits = append(slices.DeleteFunc(splits, func(split *preprocess.RawData) bool { return split == nil }), nil, nil)
	return &Source{train: splits[0], test: splits[1], validation: splits[2]}
}

// Len returns the number of examples, excluding the source's own test and validation sets.
func (s *Source) Len() int { return s.train.Len() }

// IsTable reports whether the inputs are table columns, rather than images or other arrays.
func (s *Source) IsTable() bool { return s.train.IsTabular() }

// HasTest reports whether the source has its own test set.
func (s *Source) HasTest() bool { return s.test != nil }

// Open reads and prepares a source with default options. If the source has no test
// set, a fifth of it is held out. target is as in [Options].
func Open(path, target string) (train, test *Set, err error) {
	source, err := Read(path, Options{Target: target})
	if err != nil {
		return nil, nil, err
	}
	var split Split
	if !source.HasTest() {
		split.Holdout = 0.2
	}
	data, err := source.Prepare(split)
	if err != nil {
		return nil, nil, err
	}
	return data.Train, data.Test, nil
}

// Read reads the data at path, and detects its format from the contents:
//
//   - a table, separated by commas, semicolons, tabs, vertical bars or spaces, gzipped or not
//   - NumPy's .npz, with arrays named like x_train, y_train, x_test and y_test, or .npy
//   - a directory of MNIST's IDX files, or one file of images in such a directory
//   - a directory with a subdirectory of images for each class, or with two such
//     directories named like train and test; see [FindImages]
func Read(path string, options Options) (*Source, error) {
	return sourceReader{Options: options}.readPath(path)
}

// ReadFS is like [Read] for a directory of IDX files or images, in any file system.
func ReadFS(fsys fs.FS, options Options) (*Source, error) {
	source, err := sourceReader{Options: options}.readDirectory(fsys)
	if err != nil {
		return nil, err
	}
	source.options = options
	return source, nil
}

type sourceReader struct {
	Options
	// fitted is the preprocessor that will be applied to the data, or nil for training data.
	fitted *preprocess.Preprocessor
}

func (r sourceReader) readPath(path string) (*Source, error) {
	source, err := r.readFileOrDirectory(path)
	if err == nil {
		err = r.checkInputType(source)
	}
	if err != nil {
		return nil, fileio.WrapPathError(path, err)
	}
	source.path, source.options = path, r.Options
	return source, nil
}

func (r sourceReader) readFileOrDirectory(path string) (*Source, error) {
	if r.Task != "" && r.Task != preprocess.Classification && r.Task != preprocess.Regression {
		return nil, fmt.Errorf("--task must be classification or regression, got %q", r.Task)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return r.readDirectory(os.DirFS(path))
	}
	contents, format, err := sniff.Detect(file)
	if err != nil {
		return nil, err
	}
	switch format {
	case sniff.IDX:
		return readIDXSiblings(os.DirFS(filepath.Dir(path)), filepath.Base(path))
	case sniff.NPY:
		return r.readNPY(contents)
	case sniff.NPZ:
		return r.readNPZ(contents)
	case sniff.Image:
		return nil, errors.New("expected a directory with a subdirectory of images for each class, got one image")
	}
	tableOptions, err := r.toTableOptions()
	if err != nil {
		return nil, err
	}
	data, err := preprocess.ReadTable(contents, tableOptions, r.toPreprocessOptions(), r.fitted)
	return &Source{train: data}, err
}

func (r sourceReader) readDirectory(fsys fs.FS) (*Source, error) {
	files, err := findIDXFiles(fsys)
	if err != nil {
		return nil, err
	}
	if len(files) > 0 {
		return files.readSource(fsys)
	}
	return r.readImageDirectory(fsys)
}
