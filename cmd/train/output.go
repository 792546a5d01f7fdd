package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/internal/modelfile"
)

// generateUniqueName returns a name that no other run will choose.
func generateUniqueName(stem, extension string) string {
	return fmt.Sprintf("%s-%s-%s%s", stem, time.Now().Format("20060102-150405"), strings.ToLower(rand.Text()[:4]), extension)
}

// lockOutput locks path, which proves that it can be written, and then checks
// that it does not exist, unless canReplace is set.
func lockOutput(path string, canReplace bool) (*atomicfile.Lock, error) {
	// A closed pipe then gives a write error instead of killing the process, which would leave the lock file.
	const sigpipe = syscall.Signal(13) // Package syscall lacks the name on js/wasm.
	signal.Ignore(sigpipe)
	lock, err := atomicfile.TryLock(path)
	if err != nil {
		return nil, err
	}
	if err := checkReplace(path, canReplace); err != nil {
		lock.Unlock()
		return nil, err
	}
	return lock, nil
}

// checkReplace rejects a path that exists, unless it is a regular file and canReplace is set.
func checkReplace(path string, canReplace bool) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case !canReplace:
		return fmt.Errorf("%s exists; give --force to replace it", path)
	}
	return nil
}

// An inputPath is a file or directory that a command reads, and the flag that names it.
type inputPath struct{ flag, path string }

// checkNotInput rejects an output path that is an input, or an existing file in
// an input directory. isOutputFile exempts a file there that this program wrote,
// so that outputs can be kept with the data.
func checkNotInput(path string, inputs []inputPath, isOutputFile func(path string) bool) error {
	output, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
		return nil
	} else if err != nil {
		return err
	}
	for _, input := range inputs {
		switch info, err := os.Stat(input.path); {
		case err != nil: // Reading the input reports it.
		case os.SameFile(info, output):
			return fmt.Errorf("output %s is the same file as %s %s; choose another name", path, input.flag, input.path)
		case info.IsDir() && !isOutputFile(path) && containsFile(input.path, []fs.FileInfo{info}, output):
			return fmt.Errorf("output %s is a file in the directory %s %s; choose another name", path, input.flag, input.path)
		}
	}
	return nil
}

// containsFile searches a directory tree, following symlinks except to ancestors.
func containsFile(directory string, ancestors []fs.FileInfo, file fs.FileInfo) bool {
	entries, _ := os.ReadDir(directory) // An unreadable directory is not an input.
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		path := directory + string(filepath.Separator) + entry.Name() // Join would remove ".." after a symlink.
		info, err := os.Stat(path)
		if err != nil {
			return false
		}
		if !info.IsDir() {
			return os.SameFile(info, file)
		}
		isCycle := slices.ContainsFunc(ancestors, func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, info) })
		return !isCycle && containsFile(path, append(ancestors, info), file)
	})
}

// isSameFile reports whether two paths name one existing file.
func isSameFile(first, second string) bool {
	firstInfo, firstErr := os.Stat(first)
	secondInfo, secondErr := os.Stat(second)
	return cmp.Or(firstErr, secondErr) == nil && os.SameFile(firstInfo, secondInfo)
}

// isModelFile reports whether path is an intact model or checkpoint that this library saved.
func isModelFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	stream, err := os.Open(path)
	if err != nil {
		return false
	}
	defer stream.Close()
	file, err := modelfile.ReadArchive(stream)
	return err == nil && file.HasChecksum
}
