package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"gorgonia.org/tensor"

	"github.com/descent/descent/graph"
)

// printDiagnostics prints the measurements that have no peer: matmul throughput relative
// to the hardware peak, slowdown under CPU contention, and drift of the step time.
func printDiagnostics(o options) error {
	cores, models := runtime.GOMAXPROCS(0), listModels(o.shapeSeed)
	printRow([]string{"Measurement", "Result"})
	printRow(slices.Repeat([]string{"---"}, 2))
	for _, dtype := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		for _, threads := range slices.Compact([]int{1, cores}) {
			throughput, peak, err := measureMatMulThroughput(o, dtype, threads)
			if err != nil {
				return err
			}
			printRow([]string{fmt.Sprintf("%v matmul, threads: %d", dtype, threads), fmt.Sprintf("%.0f%% of %.0f GFLOP/s", 100*throughput/peak, peak)})
		}
	}
	for _, name := range []string{"mlp", "lenet"} {
		w := models[name]
		w.Data = o.mnistDirectory
		busySlowdown, err := measureUnderCPULoad(cores, func() (float64, error) { return measureThreadingSlowdown(o, w, 1) })
		concurrentSlowdown, concurrentErr := measureThreadingSlowdown(o, w, cores)
		if err := cmp.Or(err, concurrentErr); err != nil {
			return err
		}
		printRow([]string{name + ", a busy process on each core: step time on all threads ÷ on one", formatNumber(busySlowdown)})
		printRow([]string{name + ", a trainer on each core: step time on all threads ÷ on one", formatNumber(concurrentSlowdown)})
	}
	w := models["mlp"]
	w.Data = o.mnistDirectory
	drift, err := measureStepDrift(w)
	if err != nil {
		return err
	}
	printRow([]string{"mlp on one thread: time of the last ÷ the first 10,000 of 100,000 steps", formatNumber(drift)})
	return nil
}

// measureMatMulThroughput returns the GFLOP/s of a large dense matmul, and of a loop of FMA instructions.
func measureMatMulThroughput(o options, dtype tensor.Dtype, threads int) (throughput, peak float64, err error) {
	const n = 1536
	g := graph.New(dtype)
	newRandomMatrix := func() graph.Node {
		t := tensor.New(tensor.Of(dtype), tensor.WithShape(n, n))
		for i := range n * n {
			if dtype == tensor.Float32 {
				t.Set(i, rand.Float32())
			} else {
				t.Set(i, rand.Float64())
			}
		}
		return g.Param("x", t)
	}
	plan, err := graph.Compile(newRandomMatrix().MatMul(newRandomMatrix()))
	if err != nil {
		return 0, 0, err
	}
	plan.SetThreads(threads)
	fmaCount := runFMALoop() / int(dtype.Size())
	for range o.rounds {
		matMulTime, err := timeCalls(o.period, func() error { _, err := plan.Run(); return err })
		if err != nil {
			return 0, 0, err
		}
		fmaTime, err := timeCalls(o.period/4, func() error {
			return runInParallel(threads, func() error { runFMALoop(); return nil })
		})
		if err != nil {
			return 0, 0, err
		}
		throughput, peak = max(throughput, 2*n*n*n/matMulTime/1e3), max(peak, 2*float64(threads*fmaCount)/fmaTime/1e3)
	}
	return throughput, peak, nil
}

// measureUnderCPULoad calls measure while processCount busy-loop processes run.
func measureUnderCPULoad(processCount int, measure func() (float64, error)) (float64, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for range processCount {
		process := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
		if err := process.Start(); err != nil {
			return 0, err
		}
		defer func() { cancel(); _ = process.Wait() }() // Wait reports that the process was killed.
	}
	return measure()
}

// measureThreadingSlowdown runs trainerCount concurrent trainers, and returns their step
// count on one thread each divided by their step count with the default threading.
// It counts steps because a median step time would hide stalls.
func measureThreadingSlowdown(o options, w workload, trainerCount int) (float64, error) {
	data, err := w.loadDataset()
	if err != nil {
		return 0, err
	}
	var stepCounts [2]atomic.Int64 // by Trainer.Threads: 0 is the default
	for round := range 2 * o.rounds {
		trainer := w.newTrainer()
		trainer.Threads = round % 2
		err := runInParallel(trainerCount, func() error {
			model, err := w.newModel(data, 0)
			if err != nil {
				return err
			}
			start, stepCount := time.Now(), int64(0)
			err = trainWhile(trainer, model, data, func() bool {
				stepCount++
				return time.Since(start) < o.period
			})
			stepCounts[trainer.Threads].Add(stepCount)
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return float64(stepCounts[1].Load()) / float64(stepCounts[0].Load()), nil
}

func runInParallel(goroutineCount int, task func() error) error {
	var group errgroup.Group
	for range goroutineCount {
		group.Go(task)
	}
	return group.Wait()
}

// measureStepDrift returns the time of the last 10,000 steps divided by that of the first 10,000.
func measureStepDrift(w workload) (float64, error) {
	const stepCount, windowSize = 100_000, 10_000
	data, err := w.loadDataset()
	if err != nil {
		return 0, err
	}
	model, err := w.newModel(data, 0)
	if err != nil {
		return 0, err
	}
	times, trainer := make([]time.Time, 0, stepCount), w.newTrainer()
	trainer.Threads = 1 // Thread placement would change the step time more than any drift.
	recordStep := func() bool {
		times = append(times, time.Now())
		return len(times) < stepCount
	}
	if err := trainWhile(trainer, model, data, recordStep); err != nil {
		return 0, err
	}
	return times[stepCount-1].Sub(times[stepCount-1-windowSize]).Seconds() / times[windowSize].Sub(times[0]).Seconds(), nil
}
