package optim

import (
	"fmt"
	"slices"
	"strings"
)

var errPointNotFinite = fmt.Errorf("%w: some weights are NaN or infinite", ErrNotFinite)

// StepVerified is like Step, but also fails if an updated weight is NaN or infinite, or
// if verify returns an error. verify runs after the update, and may be nil.
//
// To revert the update, it first copies what the step may write. With gd, sgd without
// momentum, adagrad and lazyadam, that excludes the skipped rows of a [SparseProblem].
func (o *Optimizer) StepVerified(p Problem, verify func() error) (loss float64, err error) {
	return o.takeStep(p, true, verify)
}

// logsWrites reports whether method adds each of its writes to the write log beforehand.
func logsWrites(method Method) bool {
	switch m := method.(type) {
	case *GD, *Adagrad, *LazyAdam, Groups:
		return true
	case *SGD:
		return m.Momentum == 0
	case *Controlled:
		return m.WeightDecay == 0 && m.Average == 0 && logsWrites(m.Method)
	}
	return false
}

// prepareVerifiedStep makes rollBack able to revert a complete step.
func (s *Step) prepareVerifiedStep() {
	s.undo.isLogging = !s.hasCustomMethod && logsWrites(s.method) && hasSparseGradient(s.Problem)
	if !s.undo.isLogging {
		s.backUpVectors()
	}
}

// A loggedWrite holds the values that a vector, or the rows of one of its tables, had before a write.
type loggedWrite struct {
	target, saved Vector
	table         RowGradient // It has no rows for a write to the whole target.
	isPoint       bool        // whether isPointFinite checks target
}

// appendWrite returns a new entry, which keeps its buffers from an earlier step.
func (u *undoLog) appendWrite(target Vector, isPoint bool) *loggedWrite {
	u.writes = slices.Grow(u.writes, 1)[:len(u.writes)+1]
	w := &u.writes[len(u.writes)-1]
	w.target, w.isPoint, w.table.rows = target, isPoint, w.table.rows[:0]
	return w
}

// logWrite copies target.
func (s *Step) logWrite(target Vector, isPoint bool) {
	w, n := s.undo.appendWrite(Vector{}, isPoint), target.Len()
	w.saved = w.saved.Slice(0, 0) // The entry stays empty if the allocation aborts the step.
	if w.saved.getCapacity() < n {
		w.saved = s.allocateVector(n)
	}
	w.target, w.saved = target, w.saved.Slice(0, n)
	w.saved.Copy(target)
}

// logSparseWrites logs the elements that Apply writes, which must be called next. It leaves
// copying and checking the rows of tables to updateRows, so that each is fetched from memory once.
func (s *Step) logSparseWrites(state []string) {
	u, task := &s.undo, &s.task
	u.targets = append(u.targets[:0], s.W)
	for _, name := range state {
		u.targets = append(u.targets, s.Vector(name))
	}
	u.spans = s.appendDenseSpans(u.spans[:0], span{0, s.W.Len()})
	for _, dense := range u.spans {
		for i, target := range u.targets {
			s.logWrite(target.Slice(dense.start, dense.end), i == 0)
		}
	}
	for _, g := range s.tables {
		for _, target := range u.targets {
			w := u.appendWrite(target, false)
			// The rows are copied, because verify may evaluate the problem again.
			w.table = RowGradient{Offset: g.Offset, RowLength: g.RowLength, rows: append(w.table.rows, g.rows...)}
			w.saved.resizeLike(target, g.values.Len())
			task.savedRows = append(task.savedRows, w.saved)
		}
	}
}

// logTensorWrite logs the weights and the state vectors of a tensor step.
func (s *Step) logTensorWrite() {
	s.logWrite(s.W, true)
	for name, v := range s.vectors {
		if strings.HasPrefix(name, s.prefix) {
			s.logWrite(v, false)
		}
	}
}

func (u *undoLog) revertWrites() {
	for i := range slices.Backward(u.writes) {
		if w := &u.writes[i]; len(w.table.rows) > 0 {
			w.table.scatter(w.target, w.saved, 0)
		} else if w.saved.Len() > 0 {
			w.target.Copy(w.saved)
		}
	}
}

// isPointFinite reports whether the elements of the point that the step may have written are finite.
func (u *undoLog) isPointFinite() bool {
	if !u.isLogging {
		return u.point.IsFinite()
	}
	for i := range u.writes {
		if w := &u.writes[i]; w.isPoint && !w.target.IsFinite() {
			return false
		}
	}
	return !u.hasNonFiniteRow.Load()
}
