package imagefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxDirectoryDepth ends a symlink cycle in a file system whose directories os.SameFile cannot compare.
const maxDirectoryDepth = 64

var (
	supportedExtension   = regexp.MustCompile(`(?i)^\.(png|jpe?g|jpe|jfif|webp|bmp|tiff?|gif)$`)
	unsupportedExtension = regexp.MustCompile(`(?i)^\.(avif|hei[cf]|jp2|j2k|jxl|p[abgnp]m|ico|tga|exr|hdr|psd|svg|qoi|dcm|dng|cr[23]|nef|arw|orf|raf|rw2|pef)$`)
)

// IsHidden reports whether a directory entry is a dotfile or macOS archive metadata.
func IsHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

// HasExtension reports whether name has the extension of a supported format.
func HasExtension(name string) bool { return supportedExtension.MatchString(path.Ext(name)) }

type walker struct {
	fsys                   fs.FS
	supported, unsupported []string
}

// Walk implements datasets.FindImages, which documents its behavior.
func Walk(fsys fs.FS, directory string) (supported, unsupported []string, err error) {
	var ancestors []fs.FileInfo
	for name := directory; name != path.Dir(name); name = path.Dir(name) {
		info, err := fs.Stat(fsys, path.Dir(name))
		if err != nil {
			return nil, nil, err
		}
		ancestors = append(ancestors, info)
	}
	w := walker{fsys: fsys}
	err = w.walkLink(directory, ancestors)
	return w.supported, w.unsupported, err
}

// errCycle reports that a directory is one of its own ancestors in the walk.
var errCycle = errors.New("symlink cycle")

// walkLink walks a directory that may be a symlink. If its target contains an ancestor, it
// lists nothing, because the target's other subdirectories are then outside the tree.
func (w *walker) walkLink(directory string, ancestors []fs.FileInfo) error {
	before := *w
	err := w.walkDirectory(directory, ancestors)
	if errors.Is(err, errCycle) {
		*w = before
		return nil
	}
	return err
}

func (w *walker) walkDirectory(directory string, ancestors []fs.FileInfo) error {
	if len(ancestors) > maxDirectoryDepth {
		return fmt.Errorf("directory %.80q is nested more than %d levels deep", directory, maxDirectoryDepth)
	}
	info, err := fs.Stat(w.fsys, directory)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(ancestors, func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, info) }) {
		return errCycle
	}
	entries, err := fs.ReadDir(w.fsys, directory)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if IsHidden(entry.Name()) {
			continue
		}
		name, mode, walk := path.Join(directory, entry.Name()), entry.Type(), w.walkDirectory
		if mode&fs.ModeSymlink != 0 {
			walk = w.walkLink
			if target, err := fs.Stat(w.fsys, name); err == nil { // Decoding reports a dangling symlink to an image.
				mode = target.Mode()
			}
		}
		switch {
		case mode.IsDir():
			if err := walk(name, append(ancestors, info)); err != nil {
				return err
			}
		case unsupportedExtension.MatchString(path.Ext(name)) || mode.IsRegular() && w.isUnsupportedVariant(name):
			w.unsupported = append(w.unsupported, name)
		case HasExtension(name) || mode.IsRegular() && w.hasSignature(name):
			w.supported = append(w.supported, name)
		}
	}
	return nil
}

func (w *walker) isUnsupportedVariant(name string) bool {
	if !mayBeUnsupportedExtension.MatchString(path.Ext(name)) {
		return false
	}
	file, err := w.fsys.Open(name)
	if err != nil {
		return false // Decoding reports the error.
	}
	defer file.Close()
	seeker, ok := file.(io.ReadSeeker)
	return ok && isUnsupportedVariant(seeker)
}

// hasSignature returns false for an unreadable file, since nothing identifies it as an image.
func (w *walker) hasSignature(name string) bool {
	file, err := w.fsys.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	header := make([]byte, SignatureLength)
	_, err = io.ReadFull(file, header)
	return err == nil && HasSignature(header)
}
