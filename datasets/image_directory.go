package datasets

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/descent/descent/internal/format/imagefile"
	"github.com/descent/descent/internal/preprocess"
)

// This file finds the splits and the classes in a directory of images.

// IsImageName reports whether a file name has the extension of a supported image
// format (PNG, JPEG, WebP, BMP, TIFF or GIF) and is not hidden.
func IsImageName(name string) bool { return !imagefile.IsHidden(name) && imagefile.HasExtension(name) }

// FindImages lists the image files below directory in lexical order, as [Read] does for
// each class. It recognizes a file by its extension or its contents, skips hidden entries
// and __MACOSX, and follows symlinks unless they form a cycle. unsupported lists images
// in formats that cannot be decoded, such as HEIC, which the caller should report.
func FindImages(fsys fs.FS, directory string) (supported, unsupported []string, err error) {
	return imagefile.Walk(fsys, directory)
}

type labeledImage struct {
	path, class string
	// cached holds a small file between measuring and decoding it, because opening
	// it again would cost about as much as decoding it.
	cached *imagefile.File
}

// An imageList is the images below the class subdirectories of one directory.
type imageList struct {
	directory              string
	supported, unsupported []labeledImage
}

// listSubdirectories lists the visible subdirectories, following symlinks.
func listSubdirectories(fsys fs.FS, directory string) (names []string, err error) {
	entries, err := fs.ReadDir(fsys, directory)
	for _, entry := range entries {
		if entry.Type().IsRegular() || imagefile.IsHidden(entry.Name()) {
			continue
		}
		if info, err := fs.Stat(fsys, path.Join(directory, entry.Name())); err == nil && info.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// skipWrapperDirectory descends into a sole subdirectory that has several of its own, as in an extracted archive.
func skipWrapperDirectory(fsys fs.FS, directory string) string {
	if names, _ := listSubdirectories(fsys, directory); len(names) == 1 { // Listing the images reports any error.
		if nested, _ := listSubdirectories(fsys, path.Join(directory, names[0])); len(nested) > 1 {
			return path.Join(directory, names[0])
		}
	}
	return directory
}

func listImages(fsys fs.FS, directory string) (list imageList, err error) {
	list.directory = skipWrapperDirectory(fsys, directory)
	classes, err := listSubdirectories(fsys, list.directory)
	if err != nil {
		return list, err
	}
	for _, class := range classes {
		supported, unsupported, err := FindImages(fsys, path.Join(list.directory, class))
		if err != nil {
			return list, err
		}
		for _, name := range supported {
			list.supported = append(list.supported, labeledImage{path: name, class: class})
		}
		for _, name := range unsupported {
			list.unsupported = append(list.unsupported, labeledImage{path: name, class: class})
		}
	}
	// Numbered files are sorted by number, across the classes.
	slices.SortStableFunc(list.supported, func(a, b labeledImage) int {
		x, y := path.Base(a.path), path.Base(b.path)
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
	return list, nil
}

// validateClasses rejects a list that would lose a class, or whose classes may be one level deeper.
func (list imageList) validateClasses() error {
	subdirectories := map[string]map[string]bool{} // by class; "" is the class directory itself
	for _, file := range list.supported {
		relativePath := strings.TrimPrefix(path.Dir(file.path), path.Join(list.directory, file.class))
		name, _, _ := strings.Cut(strings.TrimPrefix(relativePath, "/"), "/")
		if subdirectories[file.class] == nil {
			subdirectories[file.class] = map[string]bool{}
		}
		subdirectories[file.class][name] = true
	}
	for _, file := range list.unsupported {
		if subdirectories[file.class] == nil {
			return fmt.Errorf("class %q has no supported %s images; convert files such as %s", file.class, imagefile.Formats, file.path)
		}
	}
	classes := slices.Sorted(maps.Keys(subdirectories))
	if len(classes) < 2 {
		return nil
	}
	first := subdirectories[classes[0]]
	shared := slices.Sorted(maps.Keys(first))
	if len(shared) < 2 || shared[0] == "" || slices.ContainsFunc(shared, splitNamePatterns[trainSplit].MatchString) ||
		slices.ContainsFunc(classes, func(class string) bool { return !maps.Equal(subdirectories[class], first) }) {
		return nil
	}
	return fmt.Errorf("directories %s each contain %s, so either level could be the classes; pass one of them, name them train and test, or remove a level",
		preprocess.FormatList(classes), preprocess.FormatList(shared))
}

// listImageSplits lists the images of each split, and the directories that belong to none.
func listImageSplits(fsys fs.FS) (lists [splitCount]imageList, unusedNames []string, err error) {
	root := skipWrapperDirectory(fsys, ".")
	if parseSplitName(root) == trainSplit {
		root = "."
	}
	names, err := listSubdirectories(fsys, root)
	if err != nil {
		return lists, nil, err
	}
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) }) // train before train_old
	for _, name := range names {
		if split := parseSplitName(name); split >= 0 && lists[split].supported == nil {
			lists[split], err = listImages(fsys, path.Join(root, name))
			if err != nil {
				return lists, nil, err
			}
			if lists[split].supported != nil { // Without class subdirectories, "train" is a class.
				continue
			}
		}
		unusedNames = append(unusedNames, name)
	}
	if lists[trainSplit].supported != nil {
		return lists, unusedNames, nil
	}
	list, err := listImages(fsys, ".")
	return [splitCount]imageList{trainSplit: list}, nil, err
}
