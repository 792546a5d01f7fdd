package atomicfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ResolvePath returns the path, free of symlinks, that a write to path replaces.
// Its directory must exist, but unlike in [filepath.EvalSymlinks], the file need not.
func ResolvePath(path string) (string, error) {
	const maxSymlinkCount = 255
	for range maxSymlinkCount {
		// Cleaning the path first would misinterpret ".." after a symlink.
		directory, name := filepath.Split(path)
		directory, err := filepath.EvalSymlinks(directory + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(directory, name)
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode()&fs.ModeSymlink == 0 {
			return path, nil
		}
		path, err = os.Readlink(path)
		if err != nil {
			return "", err
		}
		if !filepath.IsAbs(path) {
			path = directory + string(filepath.Separator) + path
		}
	}
	return "", errors.New("too many levels of symbolic links")
}

// getAuxiliaryPath returns the path of a hidden sibling of a resolved path.
func getAuxiliaryPath(target, suffix string) string {
	const maxNameLength = 200 // File systems allow 255 bytes.
	directory, name := filepath.Split(target)
	if len(name) > maxNameLength {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return directory + "." + name + ".descent-" + suffix
}
