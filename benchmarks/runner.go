package benchmarks

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/nn"
)

// A runner holds the state of one call of [Study.Run].
type runner struct {
	Study
	store                         *trialStore
	tuningTrain, tuningValidation *datasets.Set // nil without tuning

	progressMutex         sync.Mutex
	doneCount, totalCount int
}

// A job specifies a trial, which may already be stored.
type job struct {
	key          trialKey
	learningRate float64 // 0 for the method's own rate
	index        int     // position within the stage, which determines the shard
	// weightPerturbation is the relative size of noise added to the initial weights.
	weightPerturbation float64
}

func newRunner(ctx context.Context, study Study) (*runner, error) {
	r, problem := &runner{Study: study}, study.Problem
	// Report configuration errors before the output directory is created.
	model, err := problem.NewModel(0)
	if err != nil {
		return nil, err
	}
	if r.Trials > 0 {
		r.tuningTrain, r.tuningValidation, err = problem.Train.Split(validationFraction, 0)
		if err != nil {
			return nil, err
		}
	}
	for _, data := range []*datasets.Set{problem.Train, problem.Test} {
		if _, err := model.Evaluate(ctx, data.Head(1), problem.Loss); err != nil {
			return nil, err
		}
	}
	trainer := nn.Trainer{Method: r.Methods[0].New(), L2: problem.L2, Threads: r.Workers}
	if _, err := trainer.Online(model); err != nil {
		return nil, err
	}
	return r, r.openStore(ctx, model)
}

func (r *runner) openStore(ctx context.Context, model *nn.Model) (err error) {
	r.store = &trialStore{directory: r.Dir, identity: r.describeStudy(model), methodProbes: make([][]probe, len(r.Methods))}
	if r.Dir == "" {
		return nil
	}
	// The probes hold several models, gradients and float64 random vectors at once.
	bytesPerWeight := 10*model.Dtype().Size() + 3*8
	if err := memory.Check("identifying the study's model", float64(model.Weights().Len())*float64(bytesPerWeight)); err != nil {
		return err
	}
	r.store.problemProbes, err = r.probeProblem(ctx)
	if err != nil {
		return err
	}
	for i, entry := range r.Methods {
		if isCustomMethod(entry.New()) {
			methodProbe, err := r.probeMethod(ctx, entry, model)
			if err != nil {
				return err
			}
			r.store.methodProbes[i] = []probe{methodProbe}
		}
	}
	if err := r.store.openDirectory(ctx); err != nil || r.store.version > 1 {
		return err
	}
	return r.verifyVersion1Study(ctx, model)
}

// runStudy runs the tuning stage and then the final stage.
func (r *runner) runStudy(ctx context.Context) (*Results, error) {
	results := &Results{Problem: r.Problem.Name, IsClassification: r.Problem.Train.Classes() != nil, identity: r.store.identity}
	for _, entry := range r.Methods {
		results.Methods = append(results.Methods, &MethodResults{Name: entry.Name})
	}
	tuningJobs := r.listTuningJobs()
	r.totalCount = len(tuningJobs) + len(r.Methods)*r.Seeds
	if err := r.runStage(ctx, tuningJobs, r.tuningValidation, results); err != nil {
		return nil, err
	}

	var finalJobs []job
	for methodIndex, method := range results.Methods {
		if len(method.TuningTrials) < len(r.listLearningRates(r.Methods[methodIndex])) {
			results.MissingTrialCount += r.Seeds
			continue
		}
		learningRate, err := r.selectLearningRate(methodIndex, results)
		if err != nil {
			return nil, err
		}
		method.IsRateAtBoundary = isBoundaryRate(learningRate, method.TuningTrials)
		for i := range r.Seeds {
			finalJobs = append(finalJobs, job{key: trialKey{finalStage, methodIndex, i}, learningRate: learningRate, index: methodIndex*r.Seeds + i})
		}
	}
	if err := r.runStage(ctx, finalJobs, r.Problem.Test, results); err != nil {
		return nil, err
	}
	return results, nil
}

// runStage runs jobs, whose trials are evaluated on evaluationData, and adds the
// finished trials to results.
func (r *runner) runStage(ctx context.Context, jobs []job, evaluationData *datasets.Set, results *Results) error {
	if err := r.runJobs(ctx, jobs); err != nil || len(jobs) == 0 {
		return err
	}
	untrainedLoss, err := r.measureUntrainedLoss(ctx, evaluationData)
	if err != nil {
		return err
	}
	// Load every trial from the store, since other shards may have added some.
	for _, j := range jobs {
		trial, err := r.store.loadTrial(j.key)
		if err != nil {
			return err
		}
		if trial == nil {
			results.MissingTrialCount++
			continue
		}
		markExplodedLoss(trial, untrainedLoss)
		method := results.Methods[j.key.methodIndex]
		if j.key.stage == tuningStage {
			method.TuningTrials = append(method.TuningTrials, trial)
		} else {
			method.Runs = append(method.Runs, trial)
		}
	}
	return nil
}

// runJobs runs jobs in parallel. The first error cancels the remaining jobs.
func (r *runner) runJobs(ctx context.Context, jobs []job) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallel.ResolveThreadCount(r.Workers))
	for _, j := range jobs {
		group.Go(func() error { return r.runJob(groupCtx, j) })
	}
	err := group.Wait()
	return cmp.Or(context.Cause(ctx), err)
}

// runJob runs and stores the trial of j, unless it is stored or belongs to another shard.
func (r *runner) runJob(ctx context.Context, j job) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	trial, err := r.store.loadTrial(j.key)
	if err != nil {
		return err
	}
	if trial == nil && r.Shard.ownsJob(j.index) {
		trial, err := r.runTrial(ctx, j)
		if err != nil {
			return fmt.Errorf("%s: %w", r.Methods[j.key.methodIndex].Name, err)
		}
		if err := r.store.saveTrial(j.key, trial); err != nil {
			return err
		}
	}
	r.reportProgress()
	return nil
}

func (r *runner) reportProgress() {
	r.progressMutex.Lock()
	defer r.progressMutex.Unlock()
	r.doneCount++
	if r.OnTrial != nil {
		r.OnTrial(r.doneCount, r.totalCount)
	}
}
