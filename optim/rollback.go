package optim

import "sync/atomic"

// An undoLog records what a failed step must revert.
//
// Built-in methods finish every check and allocation before they write to the
// point or to an existing vector, so the log needs only the scalars and the names
// of new vectors. It copies the vectors only where an error could follow a write.
type undoLog struct {
	point        Vector
	savedScalars []savedScalar
	newVectors   []string

	hasBackup     bool
	pointBackup   Vector
	vectorBackups map[string]Vector

	// isLogging is set in a verified step that records writes instead of a backup.
	isLogging bool
	writes    []loggedWrite
	spans     []span
	targets   []Vector
	// hasNonFiniteRow is set if a logged row of the point became NaN or infinite.
	hasNonFiniteRow atomic.Bool
}

type savedScalar struct {
	name    string
	pointer *float64
	value   float64
}

// beginStep starts the undo log of a step.
func (s *stateStore) beginStep() {
	s.undo.savedScalars, s.undo.newVectors, s.undo.hasBackup = s.undo.savedScalars[:0], s.undo.newVectors[:0], false
	s.undo.isLogging, s.undo.writes = false, s.undo.writes[:0]
	s.undo.hasNonFiniteRow.Store(false)
	for name, pointer := range s.scalars {
		s.undo.savedScalars = append(s.undo.savedScalars, savedScalar{name, pointer, *pointer})
	}
}

// backUpVectors copies the point and the state vectors, at most once per step.
func (s *Step) backUpVectors() {
	u := &s.undo
	if u.hasBackup {
		return
	}
	if u.vectorBackups == nil {
		u.pointBackup, u.vectorBackups = s.allocateVector(u.point.Len()), map[string]Vector{}
	}
	u.pointBackup.Copy(u.point)
	for name, v := range s.vectors {
		if u.vectorBackups[name].Len() != v.Len() {
			u.vectorBackups[name] = s.allocateVector(v.Len())
		}
		u.vectorBackups[name].Copy(v)
	}
	u.hasBackup = true
}

func (u *undoLog) releaseBackups() { u.pointBackup, u.vectorBackups = Vector{}, nil }

// rollBack restores the point and the state to their values at beginStep.
func (s *stateStore) rollBack() {
	u := &s.undo
	u.revertWrites()
	clear(s.scalars)
	for _, saved := range u.savedScalars {
		*saved.pointer = saved.value
		s.scalars[saved.name] = saved.pointer
	}
	for _, name := range u.newVectors {
		delete(s.vectors, name)
	}
	if u.hasBackup {
		u.point.Copy(u.pointBackup)
		for name, v := range s.vectors {
			v.Copy(u.vectorBackups[name])
		}
	}
}

// dropCaches clears everything that was derived from an earlier problem.
func (s *Step) dropCaches() { s.tensorSteps, s.schemas, s.cache.isValid = nil, nil, false }
