package nn

import (
	"errors"
	"sync"
	"sync/atomic"
)

// ErrInUse is returned by an operation that would race with another goroutine's
// use of the same model, such as a prediction during a training step.
var ErrInUse = errors.New("the model is in use by a trainer or by another goroutine; use a separate Clone")

// An accessGuard allows many readers of a model or one writer. Readers fail
// instead of blocking, because a training run can hold the model for hours.
type accessGuard struct {
	lock sync.RWMutex
	// hasTrainer stays set while a trainer releases lock to run a callback.
	hasTrainer atomic.Bool
	// dependencies are the locks of the bound models. A trainer only reads those models.
	dependencies []*sync.RWMutex
}

// tryLockAll acquires every lock or none.
func tryLockAll(locks []*sync.RWMutex, tryLock func(*sync.RWMutex) bool, unlock func(*sync.RWMutex)) bool {
	for i, lock := range locks {
		if !tryLock(lock) {
			applyToLocks(locks[:i], unlock)
			return false
		}
	}
	return true
}

func applyToLocks(locks []*sync.RWMutex, method func(*sync.RWMutex)) {
	for _, lock := range locks {
		method(lock)
	}
}

func (a *accessGuard) tryReadDependencies() bool {
	return tryLockAll(a.dependencies, (*sync.RWMutex).TryRLock, (*sync.RWMutex).RUnlock)
}

func (a *accessGuard) beginRead() error {
	if !a.lock.TryRLock() {
		return ErrInUse
	}
	if !a.tryReadDependencies() {
		a.lock.RUnlock()
		return ErrInUse
	}
	return nil
}

func (a *accessGuard) endRead() {
	applyToLocks(a.dependencies, (*sync.RWMutex).RUnlock)
	a.lock.RUnlock()
}

func (a *accessGuard) beginWrite() error {
	if !a.lock.TryLock() {
		return ErrInUse
	}
	if !tryLockAll(a.dependencies, (*sync.RWMutex).TryLock, (*sync.RWMutex).Unlock) {
		a.lock.Unlock()
		return ErrInUse
	}
	return nil
}

func (a *accessGuard) endWrite() {
	applyToLocks(a.dependencies, (*sync.RWMutex).Unlock)
	a.lock.Unlock()
}

// beginTraining waits for active readers, and rejects a second trainer.
func (a *accessGuard) beginTraining() error {
	if !a.hasTrainer.CompareAndSwap(false, true) {
		return ErrInUse
	}
	a.lock.Lock()
	if !a.tryReadDependencies() {
		a.lock.Unlock()
		a.hasTrainer.Store(false)
		return ErrInUse
	}
	return nil
}

func (a *accessGuard) endTraining() {
	a.pauseTraining()
	a.hasTrainer.Store(false)
}

func (a *accessGuard) pauseTraining() {
	applyToLocks(a.dependencies, (*sync.RWMutex).RUnlock)
	a.lock.Unlock()
}

func (a *accessGuard) resumeTraining() {
	a.lock.Lock()
	applyToLocks(a.dependencies, (*sync.RWMutex).RLock)
}

// runCallback lets a trainer's callback use the model while training is paused.
func (a *accessGuard) runCallback(callback func()) {
	a.pauseTraining()
	defer a.resumeTraining()
	callback()
}
