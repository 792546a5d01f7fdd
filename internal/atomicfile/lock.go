package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/gofrs/flock"
)

// ErrLocked is wrapped by the error of [TryLock] when the lock is already held.
var ErrLocked = errors.New("in use by another run")

// A Lock is an exclusive advisory lock on a path. It excludes other calls of
// [TryLock], in this process too, but not of [WriteFile]. The operating system
// releases it when the process dies. Where file locks are not supported, as in
// WebAssembly, it excludes nothing.
type Lock struct {
	file *flock.Flock // nil after Unlock
}

// TryLock locks path without blocking. The file need not exist, but its
// directory must be writable.
func TryLock(path string) (*Lock, error) {
	target, err := ResolvePath(path)
	if err != nil {
		return nil, wrapWriteError(path, err)
	}
	lock, err := acquireLock(getAuxiliaryPath(target, "lock"), false)
	if errors.Is(err, ErrLocked) {
		return nil, fmt.Errorf("%s is %w", path, err)
	}
	return lock, wrapWriteError(path, err)
}

func acquireLock(lockPath string, blocking bool) (*Lock, error) {
	for {
		file := flock.New(lockPath, flock.SetPermissions(0o666))
		var err error
		if blocking {
			err = file.Lock()
		} else {
			_, err = file.TryLock()
		}
		switch {
		case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK):
			return &Lock{file}, nil
		case err != nil:
			return nil, err
		case !file.Locked():
			return nil, ErrLocked
		}
		// The previous holder may have unlinked the file after it was opened here.
		lock := &Lock{file}
		if lock.hasLockFile(lockPath) {
			return lock, nil
		}
		_ = file.Unlock()
	}
}

func (l *Lock) hasLockFile(lockPath string) bool {
	held, heldErr := l.file.Stat()
	current, currentErr := os.Stat(lockPath)
	return heldErr == nil && currentErr == nil && os.SameFile(held, current)
}

// Covers reports whether path is a spelling of the path that l locks.
func (l *Lock) Covers(path string) bool {
	target, err := ResolvePath(path)
	return err == nil && l.file != nil && l.hasLockFile(getAuxiliaryPath(target, "lock"))
}

// Unlock releases the lock and removes its lock file. It does nothing if l is
// nil or already unlocked. It reports no error, since a lock file that remains
// blocks nothing.
func (l *Lock) Unlock() {
	if l == nil || l.file == nil {
		return
	}
	// Windows cannot remove an open file. Elsewhere the file must be removed
	// while it is locked, or the next holder's file could be removed.
	if runtime.GOOS == "windows" {
		_ = l.file.Unlock()
	}
	_ = os.Remove(l.file.Path())
	_ = l.file.Unlock()
	l.file = nil
}

type contextKey struct{}

// NewContext returns a context that tells callees that their caller holds lock.
func NewContext(ctx context.Context, lock *Lock) context.Context {
	return context.WithValue(ctx, contextKey{}, lock)
}

// IsHeld reports whether ctx carries a lock on path from [NewContext].
func IsHeld(ctx context.Context, path string) bool {
	lock, ok := ctx.Value(contextKey{}).(*Lock)
	return ok && lock.Covers(path)
}
