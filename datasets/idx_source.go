package datasets

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/descent/descent/internal/array"
	"github.com/descent/descent/internal/fanout"
	"github.com/descent/descent/internal/fileio"
	"github.com/descent/descent/internal/format/idx"
	"github.com/descent/descent/internal/format/sniff"
	"github.com/descent/descent/internal/preprocess"
)

// idxNamePattern matches MNIST's file names as mirrors and archive tools spell them.
var idxNamePattern = regexp.MustCompile(`^(?:[^.].*[-_])?(train|t10k|test)[-_](images|labels)[-_.]idx\d[-_.]ubyte(?:\.gz)?$`)

func parseIDXName(name string) (role arrayRole, ok bool) {
	match := idxNamePattern.FindStringSubmatch(strings.ToLower(name))
	if match == nil {
		return role, false
	}
	if match[1] != "train" {
		role.split = testSplit
	}
	role.isTargets = match[2] == "labels"
	return role, true
}

// formatIDXName returns MNIST's name for the file with a role.
func formatIDXName(role arrayRole) string {
	prefix := [...]string{trainSplit: "train", testSplit: "t10k"}[role.split]
	if role.isTargets {
		return prefix + "-labels-idx1-ubyte"
	}
	return prefix + "-images-idx3-ubyte"
}

// idxFiles maps each role to the name of a file in one directory.
type idxFiles map[arrayRole]string

func findIDXFiles(fsys fs.FS) (idxFiles, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return nil, err
	}
	normalizeName := func(name string) string {
		return strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".", "-")
	}
	files := idxFiles{}
	for _, entry := range entries { // in order of name, so a plain file precedes its gzipped copy
		role, ok := parseIDXName(entry.Name())
		if !ok || entry.IsDir() {
			continue
		}
		if other, found := files[role]; !found {
			files[role] = entry.Name()
		} else if normalizeName(other) != normalizeName(entry.Name()) {
			return nil, fmt.Errorf("both %s and %s could be %s", other, entry.Name(), formatIDXName(role))
		}
	}
	return files, nil
}

func (files idxFiles) readSource(fsys fs.FS) (*Source, error) {
	splits := make([]*preprocess.RawData, testSplit+1)
	err := fanout.ForEach(len(splits), func(split int) (err error) {
		if files[arrayRole{split, false}] != "" || files[arrayRole{split, true}] != "" {
			splits[split], err = files.readSplit(fsys, split)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return newSource(splits...), nil
}

// readIDXSiblings reads the split that one file of a directory belongs to.
func readIDXSiblings(fsys fs.FS, name string) (*Source, error) {
	role, ok := parseIDXName(name)
	if !ok {
		return nil, errors.New("an IDX file must be named like train-images-idx3-ubyte, with its labels in the same directory")
	}
	files, err := findIDXFiles(fsys)
	if err != nil {
		return nil, err
	}
	data, err := files.readSplit(fsys, role.split)
	return &Source{train: data}, err
}

func (files idxFiles) readSplit(fsys fs.FS, split int) (*preprocess.RawData, error) {
	imagesRole, labelsRole := arrayRole{split, false}, arrayRole{split, true}
	x, err := files.readArray(fsys, imagesRole)
	if err != nil {
		return nil, err
	}
	y, err := files.readArray(fsys, labelsRole)
	if err != nil {
		return nil, err
	}
	if y.ExampleSize() != 1 {
		return nil, fmt.Errorf("%s: expected 1 label per example, got %d", files[labelsRole], y.ExampleSize())
	}
	labels, err := preprocess.NewLabelArray(y, nil)
	if err != nil {
		return nil, fileio.WrapPathError(files[labelsRole], err)
	}
	labels.AreClassIndices = true
	isGrayscale := len(x.Shape) == 2
	data, err := preprocess.FromArrays(x, labels, isGrayscale)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", files[imagesRole], files[labelsRole], err)
	}
	return data, nil
}

func (files idxFiles) readArray(fsys fs.FS, role arrayRole) (a array.Array, err error) {
	name := files[role]
	if name == "" {
		return a, fmt.Errorf("%s is missing, gzipped or not", formatIDXName(role))
	}
	file, err := fsys.Open(name)
	if err != nil {
		return a, fileio.WrapPathError(name, err)
	}
	defer file.Close()
	contents, _, err := sniff.Detect(file)
	if err == nil {
		a, err = idx.Read(contents)
	}
	return a, fileio.WrapPathError(name, err)
}
