//go:build unix

package benchmarks_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/descent/descent/benchmarks"
)

func TestConcurrentStudiesInOneDirectory(t *testing.T) {
	const shardCount = 3
	for range 5 {
		directory := filepath.Join(t.TempDir(), "study")
		var errs [2][shardCount]error
		var group sync.WaitGroup
		for studyIndex, spec := range []string{"adam", "sgd"} {
			for shardIndex := range shardCount {
				s := newTestStudy(spec)
				s.Dir, s.Shard = directory, benchmarks.Shard{Index: shardIndex + 1, Count: shardCount}
				group.Go(func() { _, errs[studyIndex][shardIndex] = s.Run(t.Context()) })
			}
		}
		group.Wait()
		accepted, rejected := errs[0], errs[1]
		if accepted[0] != nil {
			accepted, rejected = rejected, accepted
		}
		for i := range shardCount {
			if accepted[i] != nil || rejected[i] == nil || !strings.Contains(rejected[i].Error(), "different study") {
				t.Fatalf("got errors %v, expected every shard of one study to succeed and every other to be rejected", errs)
			}
		}
	}
}

func TestStudyFilesFollowUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	s := newTestStudy("adam")
	s.Dir = t.TempDir()
	if err := must(s.Run(t.Context())).Save(s.Dir); err != nil {
		t.Fatal(err)
	}
	fileCount := 0
	err := filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			fileCount++
			if mode := must(entry.Info()).Mode(); mode != 0o640 {
				t.Errorf("%s has mode %v, expected 0640", path, mode)
			}
		}
		return err
	})
	if expected := 3 + s.Seeds; err != nil || fileCount != expected {
		t.Errorf("got %d files with error %v, expected %d", fileCount, err, expected)
	}
}
