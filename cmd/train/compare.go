package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/descent/descent/benchmarks"
	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
	"github.com/descent/descent/optim"
)

type compareCommand struct {
	dataFlags  `embed:"" group:"Data"`
	modelFlags `embed:"" group:"Model"`

	Optimizer []string  `group:"Study" placeholder:"SPEC" sep:"none" help:"A method to compare, or 'all'; may be repeated. The default is the ten classic ones."`
	Epochs    int       `group:"Study" placeholder:"N" default:"5" help:"The number of epochs in each trial. The default is 5."`
	Batch     batchSize `group:"Study" placeholder:"N|full" default:"64" help:"The batch size, unless a method needs a larger one. The default is 64."`
	Seeds     int       `group:"Study" placeholder:"N" default:"3" help:"The number of seeds to run each method with. The default is 3."`
	Trials    int       `group:"Study" placeholder:"N" help:"Tune each method first, over this many learning rates."`
	Schedule  string    `group:"Study" placeholder:"SPEC" help:"Scale every method's learning rate, as in 'cosine'."`
	L2        float64   `group:"Study" name:"l2" placeholder:"LAMBDA" help:"Add LAMBDA/2 times the sum of squared weights, excluding biases."`

	Out     string  `group:"Output" placeholder:"DIR" help:"The directory for the trials and the report. A repeated command runs only the missing trials. The default is a generated name."`
	Goal    float64 `group:"Output" placeholder:"X" help:"The accuracy (0 to 1), or loss, to count steps and seconds to."`
	Shard   shard   `group:"Output" placeholder:"K/N" help:"Run only shard K of N, counting from 1."`
	Threads int     `group:"Output" placeholder:"N" help:"The maximum number of parallel trials."`
}

func (*compareCommand) Help() string {
	return `Examples:

    train compare
    train compare --optimizer adam --optimizer eve --trials 8 --seeds 5 --out study
    train compare --optimizer all --trials 8 --out study --shard 2/10`
}

type shard benchmarks.Shard

func (s *shard) UnmarshalText(text []byte) error {
	if _, err := fmt.Sscanf(string(text)+"\n", "%d/%d\n", &s.Index, &s.Count); err != nil || s.Index < 1 || s.Index > s.Count {
		return fmt.Errorf("expected K/N, with K from 1 to N, got %q", text)
	}
	return nil
}

func (f *compareCommand) Run(ctx context.Context, c *console) error {
	study, err := f.buildStudy(ctx, c)
	if err != nil {
		return err
	}
	if f.Goal < 0 || f.Goal > 1 && study.Problem.Train.Classes() != nil {
		return fmt.Errorf("--goal must be a loss, or an accuracy from 0 to 1, got %v", f.Goal)
	}
	var bar *progressbar.ProgressBar
	study.OnTrial = func(done, total int) {
		if bar == nil {
			bar = c.newProgressBar(int64(total), "trials", progressbar.OptionShowCount())
		}
		_ = bar.Set(done)
	}
	ctx, stop := notifyOnInterrupt(ctx)
	defer stop()
	results, err := study.Run(ctx)
	if bar != nil {
		_ = bar.Finish()
	}
	switch {
	case errors.Is(err, context.Canceled):
		return interruptError("interrupted; to continue, run the same command with --out " + study.Dir)
	case err != nil:
		return err
	case results.MissingTrialCount > 0:
		c.printNote("Shard %d/%d has finished its available trials, and %d trials are missing. Run it again when the others have finished.", f.Shard.Index, f.Shard.Count, results.MissingTrialCount)
		return nil
	}
	results.Target, results.Command = f.Goal, formatCommandLine(os.Args[1:])
	if err := cmp.Or(results.Save(study.Dir), results.WriteTable(c.out)); err != nil {
		return err
	}
	if results.IsSingleSeed() && len(results.Methods) > 1 {
		c.printResult("\nEach method ran with one seed, so the differences are not tested for significance.\n")
	}
	c.printResult("\nSaved %s\n", filepath.Join(study.Dir, benchmarks.ReportFile))
	return nil
}

func (f *compareCommand) buildStudy(ctx context.Context, c *console) (s benchmarks.Study, err error) {
	if f.Out == "" && f.Shard != (shard{}) {
		return s, errors.New("--shard needs --out, the directory that the shards share")
	}
	s = benchmarks.Study{
		Seeds: f.Seeds, Trials: f.Trials, Dir: cmp.Or(f.Out, generateUniqueName("study", "")), Shard: benchmarks.Shard(f.Shard), Workers: f.Threads,
		Problem: benchmarks.Problem{Name: filepath.Base(f.Data), Batch: int(f.Batch), Epochs: f.Epochs, L2: f.L2},
	}
	if err := f.checkReportPaths(s.Dir); err != nil {
		return s, err
	}
	storedVersion, err := benchmarks.ReadFormatVersion(s.Dir)
	if err != nil {
		return s, err
	}
	if s.Methods, err = benchmarks.Entries(f.listMethodSpecs(storedVersion)...); err != nil {
		return s, err
	}
	p := &s.Problem
	if f.Schedule != "" {
		if p.Schedule, err = optim.ParseSchedule(f.Schedule); err != nil {
			return s, err
		}
	}
	// The trials of a version 1 study used plain standardization, so its new trials must too.
	f.robustScaling = f.Model == "" && f.Init == "" && storedVersion != 1
	if err := f.applyModelDefaults(&f.modelFlags); err != nil {
		return s, err
	}
	data, err := f.loadData(ctx, c, 0, func(*datasets.Source) float64 { return 0 })
	if err != nil {
		return s, err
	}
	if data.Test == nil {
		return s, errors.New("a comparison needs a test set; give --test, or a --holdout above 0")
	}
	for _, entry := range s.Methods {
		if err := f.checkMemory(nn.Trainer{Method: entry.New(), Batch: p.Batch, Epochs: p.Epochs, Threads: 1}, data); err != nil {
			return s, err
		}
	}
	if f.Data == sampleName {
		p.Name = "the sample of MNIST"
	}
	p.Name, p.Train, p.Test = p.Name+", with "+cmp.Or(f.Model, nn.ChooseDefaults(data.Train).Model), data.Train, data.Test
	p.NewModel = func(seed uint64) (*nn.Model, error) { return f.newModel(data, seed) }
	return s, nil
}

// checkReportPaths rejects an output directory whose report files are inputs, under any name.
func (f *compareCommand) checkReportPaths(directory string) error {
	inputs := []inputPath{{"--data", f.Data}, {"--test", f.Test}, {"--target", f.Target}, {"--init", f.Init}}
	for _, name := range []string{benchmarks.SummaryFile, benchmarks.ReportFile} {
		// A study may be kept inside a data directory: the store rejects report files that it did not write.
		if err := checkNotInput(filepath.Join(directory, name), inputs, func(string) bool { return true }); err != nil {
			return err
		}
	}
	return nil
}

func (f *compareCommand) listMethodSpecs(storedVersion int) (specs []string) {
	for _, spec := range f.Optimizer {
		if !strings.EqualFold(spec, "all") {
			specs = append(specs, spec)
			continue
		}
		for _, method := range optim.Methods() {
			if name := method.Describe().Name; name != "lazyadam" || storedVersion != 1 { // Version 1 studies predate that method.
				specs = append(specs, name)
			}
		}
	}
	if specs == nil {
		return optim.ClassicNames()
	}
	return specs
}

var shellSafePattern = regexp.MustCompile(`^[\w./=:,+-]+$`)

// formatCommandLine quotes the arguments for a POSIX shell, omitting --shard.
func formatCommandLine(args []string) string {
	quoted := []string{"train"}
	for i, arg := range args {
		switch {
		case arg == "--shard" || strings.HasPrefix(arg, "--shard=") || i > 0 && args[i-1] == "--shard":
		case shellSafePattern.MatchString(arg):
			quoted = append(quoted, arg)
		default:
			quoted = append(quoted, "'"+strings.ReplaceAll(arg, "'", `'\''`)+"'")
		}
	}
	return strings.Join(quoted, " ")
}
