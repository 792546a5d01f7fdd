package benchmarks_test

import (
	"context"
	"math"
	"reflect"
	"testing"

	"github.com/descent/descent/benchmarks"
)

func TestResultsAreIndependentOfScheduling(t *testing.T) {
	s := newTestStudy("gd", "adam", "eve", "newton")
	s.Trials, s.Workers = 4, 1
	expected := listTrialsWithoutTimes(must(s.Run(t.Context())))
	if len(expected) != 4*(4+3) {
		t.Fatalf("got %d trials, expected 28", len(expected))
	}

	s.Workers, s.Dir = 0, t.TempDir()
	var last *benchmarks.Results
	for i := range 6 {
		s.Shard = benchmarks.Shard{Index: 1 + i%3, Count: 3}
		last = must(s.Run(t.Context()))
		if (last.MissingTrialCount == 0) != (i >= 4) {
			t.Errorf("after %d shard runs, got %d missing trials, expected 0 only from the fifth run on", i+1, last.MissingTrialCount)
		}
	}
	if !reflect.DeepEqual(listTrialsWithoutTimes(last), expected) {
		t.Error("the results of 3 shards differ from those of an unsharded study")
	}

	s.Shard, s.Dir, last = benchmarks.Shard{}, t.TempDir(), nil
	for cancelAfter := 5; last == nil; cancelAfter += 5 {
		ctx, cancel := context.WithCancel(t.Context())
		s.OnTrial = func(done, _ int) {
			if done >= cancelAfter {
				cancel()
			}
		}
		var err error
		last, err = s.Run(ctx)
		if err != nil && ctx.Err() == nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(listTrialsWithoutTimes(last), expected) {
		t.Error("the results of an interrupted study differ from those of an uninterrupted one")
	}
}

func TestRankingOfEquivalentSlowAndDivergingMethods(t *testing.T) {
	s := newTestStudy("sgd(0.3)", "momentum(0.3,gamma=0)", "sgd(1e300)", "sgd(1e-3)")
	ranking, _ := must(s.Run(t.Context())).Ranking()
	best, equivalent, slow, diverging := ranking[0], ranking[1], ranking[2], ranking[3]
	if math.Abs(best.Loss.Mean-equivalent.Loss.Mean) > 1e-12 || !equivalent.WithinNoise || best.Loss.StdDev == 0 {
		t.Errorf("got losses %v and %v for equivalent methods, expected equal means with a nonzero standard deviation", best.Loss, equivalent.Loss)
	}
	if slow.WithinNoise || slow.ReachedTargetCount > 0 || best.ReachedTargetCount == 0 || diverging.DivergedCount != 3 {
		t.Errorf("got rows %+v and %+v, expected a significantly worse method and 3 diverged runs", slow, diverging)
	}
}

func TestTuningIsIndependentOfTestSet(t *testing.T) {
	s := newTestStudy("adam", "lion(1e-9)")
	s.Trials = 5
	first := must(s.Run(t.Context()))
	s.Problem.Test = newXORDataset(3, 7)
	second := must(s.Run(t.Context()))
	if !reflect.DeepEqual(listTrialsWithoutTimes(first)[:5], listTrialsWithoutTimes(second)[:5]) || first.Methods[0].Runs[0].LearningRate != second.Methods[0].Runs[0].LearningRate {
		t.Error("tuning depends on the test set")
	}
	if !first.Methods[1].IsRateAtBoundary {
		t.Error("IsRateAtBoundary is false for a tuning range that is far too low")
	}
}
