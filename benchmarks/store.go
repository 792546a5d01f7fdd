package benchmarks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/internal/identity"
)

const (
	// Version 2 added probes.
	formatVersion   = 2
	studyFile       = "study.json"
	trialsDirectory = "trials"

	lockRetryInterval = 10 * time.Millisecond
)

// The stages of a study.
const (
	tuningStage = "tune"
	finalStage  = "run"
)

type trialKey struct {
	stage                   string
	methodIndex, trialIndex int
}

// A trialStore keeps trials in memory and, if it has a directory, in one file each.
type trialStore struct {
	directory string
	// version is the format version of the stored study. New trials are written with it.
	version       int
	identity      []identity.Field
	problemProbes []probe
	methodProbes  [][]probe // by method index; empty for a built-in method
	trials        sync.Map  // trialKey to *Trial
}

type studyRecord struct {
	Version  int              `json:"version"`
	Identity []identity.Field `json:"identity"`
	Probes   []probe          `json:"probes,omitempty"`
}

// A trialRecord repeats the probes that it depends on, because trial files are
// copied between the directories of shards.
type trialRecord struct {
	Version      int    `json:"version"`
	IdentityHash string `json:"study"`
	TrainingData string `json:"data"`
	Trial
	Probes []probe `json:"probes,omitempty"`
}

// ReadFormatVersion returns the format version of the study in a directory, or
// 0 if there is none.
func ReadFormatVersion(directory string) (int, error) {
	var record studyRecord
	_, err := readRecord(filepath.Join(directory, studyFile), &record, &record.Version)
	return record.Version, err
}

// openDirectory checks that the directory contains this study, or creates the study there.
func (s *trialStore) openDirectory(ctx context.Context) error {
	path := filepath.Join(s.directory, studyFile)
	for {
		var stored studyRecord
		found, err := readRecord(path, &stored, &stored.Version)
		if err != nil {
			return err
		}
		if found {
			return s.checkStudy(stored)
		}
		// Shards may start concurrently. One creates the file, and then each checks it.
		err = s.createStudyFile(path)
		if errors.Is(err, atomicfile.ErrLocked) {
			time.Sleep(lockRetryInterval)
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

// createStudyFile writes the study to path, unless another process already has.
func (s *trialStore) createStudyFile(path string) error {
	if err := os.MkdirAll(s.directory, 0o777); err != nil {
		return err
	}
	lock, err := atomicfile.TryLock(path)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range []string{SummaryFile, ReportFile} {
		if _, err := os.Lstat(filepath.Join(s.directory, name)); err == nil {
			return fmt.Errorf("output directory %q contains %s but no %s", s.directory, name, studyFile)
		}
	}
	return writeRecord(path, studyRecord{formatVersion, s.identity, s.getStudyProbes()})
}

func (s *trialStore) checkStudy(stored studyRecord) error {
	s.version = stored.Version
	if s.version == 1 {
		s.identity = identity.ConvertToVersion1(s.identity, modelField)
	}
	difference := diffIdentities(stored.Identity, s.identity)
	if difference == "" && s.version > 1 {
		difference = diffProbes(stored.Probes, s.getStudyProbes())
	}
	if difference != "" {
		return newMismatchError(s.directory, difference)
	}
	return nil
}

func (s *trialStore) getStudyProbes() []probe {
	return slices.Concat(s.problemProbes, slices.Concat(s.methodProbes...))
}

func (s *trialStore) getTrialProbes(key trialKey) []probe {
	return slices.Concat(s.problemProbes, s.methodProbes[key.methodIndex])
}

func (s *trialStore) getTrialPath(key trialKey) string {
	return filepath.Join(s.directory, trialsDirectory, fmt.Sprintf("%s-%d-%d.json", key.stage, key.methodIndex+1, key.trialIndex+1))
}

// loadTrial returns nil for a trial that has not been run.
func (s *trialStore) loadTrial(key trialKey) (*Trial, error) {
	if trial, ok := s.trials.Load(key); ok {
		return trial.(*Trial), nil
	}
	if s.directory == "" {
		return nil, nil
	}
	var record trialRecord
	found, err := readRecord(s.getTrialPath(key), &record, &record.Version)
	if !found || err != nil {
		return nil, err
	}
	probesDiffer := (s.version > 1 || record.Probes != nil) && diffProbes(record.Probes, s.getTrialProbes(key)) != ""
	if record.IdentityHash != hashIdentity(s.identity) || probesDiffer || len(record.Curve) == 0 && record.DivergenceReason == "" {
		return nil, fmt.Errorf("%s is not a trial of this study; remove it to run that trial again", s.getTrialPath(key))
	}
	s.trials.Store(key, &record.Trial)
	return &record.Trial, nil
}

func (s *trialStore) saveTrial(key trialKey, trial *Trial) error {
	s.trials.Store(key, trial)
	if s.directory == "" {
		return nil
	}
	return writeRecord(s.getTrialPath(key), trialRecord{
		Version: s.version, IdentityHash: hashIdentity(s.identity), TrainingData: identity.GetValue(s.identity, trainingDataField),
		Trial: *trial, Probes: s.getTrialProbes(key),
	})
}

func readRecord(path string, record any, version *int) (found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = json.Unmarshal(data, record)
	if *version > formatVersion {
		return false, fmt.Errorf("%s has format version %d, and this release reads up to %d; upgrade", path, *version, formatVersion)
	}
	if err != nil {
		return false, fmt.Errorf("%s is corrupt; remove it to write it again: %w", path, err)
	}
	return true, nil
}

func writeRecord(path string, record any) error {
	data, err := json.MarshalIndent(record, "", " ")
	if err != nil {
		return err
	}
	return writeFile(path, append(data, '\n'))
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.WriteFile(path, data)
}
