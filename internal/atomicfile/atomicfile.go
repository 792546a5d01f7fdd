// Package atomicfile replaces files atomically and durably, and locks paths
// against other writers.
//
// Every function follows symlinks, including dangling ones. Temporary files and
// lock files are hidden siblings of the target, named .NAME.descent-*.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// WriteFile replaces the file at path with data, or leaves it unchanged. A new
// file has mode 0666 before the umask; an existing one keeps its permissions.
// It also removes the temporary file of an earlier writer of path that was killed.
func WriteFile(path string, data []byte) error {
	return WriteFileWithModeOf(path, data, path)
}

// WriteFileWithModeOf is like [WriteFile], but takes the permissions from the
// file at modePath, if that exists.
func WriteFileWithModeOf(path string, data []byte, modePath string) error {
	return modifyFile(path, func(target, temporaryPath string) error {
		err := createSyncedFile(temporaryPath, data, modePath)
		if err == nil {
			err = os.Rename(temporaryPath, target)
		}
		if err != nil {
			_ = os.Remove(temporaryPath)
		}
		return err
	})
}

// Remove removes the file at path, if it exists, and the temporary file of a
// writer of path that was killed.
func Remove(path string) error {
	return modifyFile(path, func(target, _ string) error {
		if err := os.Remove(target); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// modifyFile calls modify under the write lock of path, with the resolved path
// and an unused temporary path, and then syncs the directory.
func modifyFile(path string, modify func(target, temporaryPath string) error) (err error) {
	defer func() { err = wrapWriteError(path, err) }()
	target, err := ResolvePath(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	// While the write lock is held, a file with the fixed temporary name cannot
	// belong to a live writer, so cleanup needs no directory scan.
	lock, err := acquireLock(getAuxiliaryPath(target, "write"), true)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	temporaryPath := getAuxiliaryPath(target, "tmp")
	if !lock.file.Locked() {
		temporaryPath += rand.Text()[:8]
	}
	_ = os.Remove(temporaryPath) // It rarely exists, and creating it reports any failure.
	if err := modify(target, temporaryPath); err != nil {
		return err
	}
	return syncDirectory(filepath.Dir(target))
}

func createSyncedFile(path string, data []byte, modePath string) error {
	mode := fs.FileMode(0o666)
	existing, err := os.Stat(modePath)
	keepMode := err == nil
	if keepMode {
		mode = existing.Mode().Perm()
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if keepMode {
		_ = file.Chmod(mode) // This undoes the umask. It fails on file systems without permissions.
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Sync(), file.Close())
}

// syncDirectory makes a rename durable, where the system can sync a directory.
func syncDirectory(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	directory, err := os.Open(path)
	if err == nil {
		err = cmp.Or(directory.Sync(), directory.Close())
	}
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// wrapWriteError names path instead of the auxiliary file that err names.
func wrapWriteError(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
