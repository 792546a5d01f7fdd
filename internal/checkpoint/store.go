package checkpoint

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/internal/modelfile"
)

// GetPartialPath returns the path at which a run is saved while path holds an earlier model.
func GetPartialPath(path string) (string, error) {
	target, err := atomicfile.ResolvePath(path)
	if err != nil {
		return "", err
	}
	return target + ".partial", nil
}

// A partialStatus classifies the file at the partial path.
type partialStatus int

const (
	partialAbsent    partialStatus = iota
	partialResumable               // saved to replace the current model, or one that was deleted
	partialStale                   // saved to replace a model that has since changed
	partialUnrelated               // not a partial checkpoint, so never modified
)

// A Store writes the checkpoints of one run, so that an earlier model at the same
// path is replaced only by a complete run.
type Store struct {
	path, partialPath string
	partialStatus     partialStatus
	// protectedDigest is the SHA-256 of the file at path. It is empty if that
	// file does not exist, or is the run's own unfinished checkpoint.
	protectedDigest string
	needsCommit     bool
}

// OpenStore returns the store for path. It also returns the partial checkpoint, if
// there is one that can be resumed.
func OpenStore(path string) (*Store, *Checkpoint, error) {
	partialPath, err := GetPartialPath(path)
	if err != nil {
		return nil, nil, err
	}
	digest, err := computeFileDigest(path)
	if err != nil {
		return nil, nil, err
	}
	status, partial := classifyPartialFile(partialPath, digest)
	return &Store{path: path, partialPath: partialPath, partialStatus: status, protectedDigest: digest}, partial, nil
}

// classifyPartialFile takes the digest of the model that the file at path would
// replace. It returns a checkpoint only if it is resumable.
func classifyPartialFile(path, modelDigest string) (partialStatus, *Checkpoint) {
	info, err := os.Lstat(path)
	if err != nil {
		return partialAbsent, nil
	}
	if !info.Mode().IsRegular() {
		return partialUnrelated, nil
	}
	switch partial, err := ReadFile(path); {
	case err != nil || partial.State.ReplacedDigest == "":
		return partialUnrelated, nil
	case modelDigest == "" || modelDigest == partial.State.ReplacedDigest:
		return partialResumable, partial
	}
	return partialStale, nil
}

// computeFileDigest returns "" if the file does not exist.
func computeFileDigest(path string) (string, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err == nil && !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// ResumeFrom records that the run continues c, which is the partial checkpoint or
// the file at the store's path. The run may overwrite its own unfinished checkpoint.
func (s *Store) ResumeFrom(c *Checkpoint) {
	switch {
	case c.Path == s.partialPath:
		s.needsCommit = true
	case c.State.IsUnfinished:
		s.protectedDigest = ""
	}
}

// CheckWritable returns an error if a checkpoint would overwrite an unrelated file at
// the partial path, or a stale partial checkpoint unless replaceStale is set.
func (s *Store) CheckWritable(replaceStale bool) error {
	switch {
	case s.protectedDigest == "":
	case s.partialStatus == partialUnrelated:
		return fmt.Errorf("checkpoints for %s are saved in %s, which exists and is not a valid partial checkpoint; move or delete it", s.path, s.partialPath)
	case s.partialStatus == partialStale && !replaceStale:
		return fmt.Errorf("%s holds an unfinished run that is older than %s; move or delete it", s.partialPath, s.path)
	}
	return nil
}

// ReplacesModel reports whether Commit would replace an earlier model.
func (s *Store) ReplacesModel() bool { return s.protectedDigest != "" }

// NeedsCommit reports whether the run's latest checkpoint is unfinished or partial.
func (s *Store) NeedsCommit() bool { return s.needsCommit }

// Commit writes the checkpoint of a complete run to the store's path, replacing any earlier model.
func (s *Store) Commit(file *modelfile.File, state State) error {
	s.protectedDigest, state.IsUnfinished, state.InitialLoss = "", false, 0
	return s.Write(file, state)
}

// Write saves file with state as a checkpoint. It uses the partial path if the
// store's path holds an earlier model.
func (s *Store) Write(file *modelfile.File, state State) error {
	state.ReplacedDigest = s.protectedDigest
	s.needsCommit = state.IsUnfinished || s.protectedDigest != ""
	data, err := encodeCheckpoint(file, state)
	if err != nil {
		return fmt.Errorf("saving %s: %w", s.path, err)
	}
	if s.protectedDigest != "" {
		s.partialStatus = partialResumable
		return atomicfile.WriteFileWithModeOf(s.partialPath, data, s.path)
	}
	if err := atomicfile.WriteFile(s.path, data); err != nil || s.partialStatus != partialResumable {
		return err
	}
	s.partialStatus = partialAbsent
	return atomicfile.Remove(s.partialPath)
}
