//go:build unix

package atomicfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func requireNoError(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func expectFile(t *testing.T, path, expectedContents string, expectedMode fs.FileMode) {
	t.Helper()
	contents, readErr := os.ReadFile(path)
	info, statErr := os.Lstat(path)
	requireNoError(t, readErr, statErr)
	if string(contents) != expectedContents || info.Mode() != expectedMode {
		t.Errorf("%s has contents %q and mode %v, expected %q and %v", path, contents, info.Mode(), expectedContents, expectedMode)
	}
}

func expectDirectoryEntries(t *testing.T, expected ...string) {
	t.Helper()
	names, err := fs.Glob(os.DirFS("."), "*")
	requireNoError(t, err)
	if !slices.Equal(names, expected) {
		t.Errorf("the directory contains %q, expected %q", names, expected)
	}
}

func enterTestDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	previousUmask := syscall.Umask(0o027)
	t.Cleanup(func() { syscall.Umask(previousUmask) })
}

func TestWriteFilePermissions(t *testing.T) {
	enterTestDirectory(t)
	requireNoError(t, WriteFile("model", []byte("first")))
	expectFile(t, "model", "first", 0o640)
	requireNoError(t, os.Chmod("model", 0o606), WriteFile("model", []byte("second")), WriteFileWithModeOf("copy", nil, "model"))
	expectFile(t, "model", "second", 0o606)
	expectFile(t, "copy", "", 0o606)
}

func TestWriteFileFollowsSymlinks(t *testing.T) {
	enterTestDirectory(t)
	requireNoError(t, os.MkdirAll("a/b", 0o777), os.Symlink("a/b", "directory"),
		os.Symlink("directory/../dangling", "link"), os.Symlink("model", "a/dangling"), os.Symlink("loop", "loop"))
	for _, contents := range []string{"created", "replaced"} {
		requireNoError(t, WriteFile("link", []byte(contents)))
		expectFile(t, "a/model", contents, 0o640)
	}
	for _, path := range []string{"loop", "directory", "missing/model", ""} {
		if err := WriteFile(path, nil); err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+":") {
			t.Errorf("WriteFile(%q) returned %v, expected an error naming the path", path, err)
		}
	}
}

func TestWriteFileRemovesOnlyStaleTemporaryFiles(t *testing.T) {
	enterTestDirectory(t)
	for _, name := range []string{".model.descent-tmp", ".model.descent-write", ".model.tmp", "model123"} {
		requireNoError(t, os.WriteFile(name, []byte("stale contents"), 0o600))
	}
	longName := strings.Repeat("n", 255)
	requireNoError(t, WriteFile("model", []byte("new")), WriteFile(longName, nil))
	expectFile(t, "model", "new", 0o640)
	expectDirectoryEntries(t, ".model.tmp", "model", "model123", longName)
}

func TestConcurrentWritesAreAtomic(t *testing.T) {
	enterTestDirectory(t)
	const size = 1 << 16
	var writers sync.WaitGroup
	for writer := range byte(4) {
		writers.Go(func() {
			for range 10 {
				writeErr := WriteFile("model", bytes.Repeat([]byte{writer}, size))
				contents, readErr := os.ReadFile("model")
				if err := errors.Join(writeErr, readErr); err != nil || len(contents) != size || bytes.Count(contents, contents[:1]) != size {
					t.Errorf("read %d bytes with error %v, expected %d equal bytes", len(contents), err, size)
				}
			}
		})
	}
	writers.Wait()
	expectDirectoryEntries(t, "model")
}

func TestLockCoversEverySpelling(t *testing.T) {
	enterTestDirectory(t)
	requireNoError(t, os.Symlink("model", "link"), os.Symlink(".", "directory"))
	lock, err := TryLock("model")
	requireNoError(t, err, WriteFile("model", nil))
	ctx := NewContext(t.Context(), lock)
	for _, path := range []string{"model", "./model", "link", "directory/link"} {
		if _, err := TryLock(path); !errors.Is(err, ErrLocked) || !IsHeld(ctx, path) {
			t.Errorf("TryLock(%q) returned %v and IsHeld %v, expected ErrLocked and true", path, err, IsHeld(ctx, path))
		}
	}
	if IsHeld(ctx, "other") {
		t.Error("IsHeld is true for another path")
	}
	lock.Unlock()
	expectDirectoryEntries(t, "directory", "link", "model")
}

func TestLockIsExclusiveWhileLockFileIsRecreated(t *testing.T) {
	enterTestDirectory(t)
	var holderCount atomic.Int32
	var contenders sync.WaitGroup
	for range 4 {
		contenders.Go(func() {
			for range 500 {
				lock, err := TryLock("model")
				if errors.Is(err, ErrLocked) {
					continue
				}
				if count := holderCount.Add(1); count != 1 || err != nil || !lock.Covers("model") {
					t.Errorf("got %d holders with error %v, expected 1 with the current lock file", count, err)
				}
				holderCount.Add(-1)
				lock.Unlock()
			}
		})
	}
	contenders.Wait()
	expectDirectoryEntries(t)
}
