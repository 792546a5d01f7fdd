package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/descent/descent/benchmarks/landscape"
	"github.com/descent/descent/benchmarks/landscape/figure"
	"github.com/descent/descent/internal/atomicfile"
	"github.com/descent/descent/optim"
)

type minimizeCommand struct {
	Problem   string   `arg:"" help:"least-squares, valley, saddle, rosenbrock, or another from 'train list'."`
	Optimizer []string `placeholder:"SPEC" sep:"none" help:"A method to run; may be repeated. The default is the ten classic ones."`
	Steps     *int     `placeholder:"N" help:"The maximum number of steps for each method. The default depends on the problem."`
	Out       string   `placeholder:"DIR" help:"The directory for the plots. The default is a generated name."`
	Force     bool     `help:"Replace plots in --out."`
}

func (*minimizeCommand) Help() string {
	return `Settings that a SPEC omits have problem-specific defaults, which are shown in the table.

Examples:

    train minimize rosenbrock
    train minimize saddle --optimizer newton --optimizer 'newton(plain)'`
}

// maxMinimizeSteps keeps a path small enough to store and draw.
const maxMinimizeSteps = 100_000

func (m *minimizeCommand) Run(ctx context.Context, c *console) error {
	l, err := landscape.FindBuiltin(m.Problem)
	if err != nil {
		return err
	}
	if m.Steps != nil {
		l.MaxSteps = *m.Steps
		if l.MaxSteps < 1 || l.MaxSteps > maxMinimizeSteps {
			return fmt.Errorf("--steps must be from 1 to %d, got %d", maxMinimizeSteps, l.MaxSteps)
		}
	}
	if m.Optimizer == nil {
		m.Optimizer = append(optim.ClassicNames(), l.ExtraMethods...)
	}
	if m.Out == "" {
		m.Out = generateUniqueName(l.Name, "")
	}

	var runs []landscape.Trajectory
	rows := [][]string{{"method", "outcome", "steps", "evaluations", "loss", "point", "settings"}}
	for _, spec := range m.Optimizer {
		r, err := l.Minimize(ctx, spec)
		if err != nil {
			return err
		}
		d := r.Method.Describe()
		runs, rows = append(runs, r), append(rows, []string{
			spec, string(r.Reason), fmt.Sprint(r.Steps), fmt.Sprint(r.Evaluations), fmt.Sprintf("%.3g", r.Loss),
			formatPoint(r.W.Float64s()), strings.Trim(strings.TrimPrefix(d.String(), d.Name), "()"),
		})
	}
	if err := os.MkdirAll(m.Out, 0o777); err != nil {
		return err
	}
	for _, name := range []string{"paths.png", "loss.png", "eve.png", "solutions.png"} {
		lock, err := lockOutput(filepath.Join(m.Out, name), m.Force)
		if err != nil {
			return err
		}
		defer lock.Unlock()
	}
	c.printResult("%s: %s, from %s\n\n", l.Name, l.Formula, formatPoint(l.Start))
	c.printTable(rows)
	return m.writePlots(ctx, c, l, runs)
}

func formatPoint(w []float64) string {
	texts := make([]string, len(w))
	for i, x := range w {
		texts[i] = fmt.Sprintf("%.5g", math.Round(x*1e6)/1e6+0)
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

func (m *minimizeCommand) writePlots(ctx context.Context, c *console, l landscape.Landscape, runs []landscape.Trajectory) error {
	plots := map[string]func(io.Writer) error{
		"paths.png": func(w io.Writer) error { return figure.DrawTrajectories(w, l, runs) },
		"loss.png":  func(w io.Writer) error { return figure.DrawLossCurves(w, l, runs) },
	}
	if slices.ContainsFunc(runs, figure.HasEveFeedback) {
		plots["eve.png"] = func(w io.Writer) error { return figure.DrawEveFeedback(w, l, runs) }
	}
	if l.Name == landscape.NewLeastSquares().Name {
		starts, ends, err := landscape.SampleSolutions(ctx, 200, 0)
		if err != nil {
			return err
		}
		maxDistance := 0.0
		for _, end := range ends {
			maxDistance = max(maxDistance, landscape.ComputeSolutionDistance(end))
		}
		c.printResult("\nGradient descent from %d random starts ends within %.2g of the line of solutions.\n", len(ends), maxDistance)
		plots["solutions.png"] = func(w io.Writer) error { return figure.DrawSolutions(w, starts, ends) }
	}
	c.printResult("\n")
	for _, name := range slices.Sorted(maps.Keys(plots)) {
		var plot bytes.Buffer
		path := filepath.Join(m.Out, name)
		if err := plots[name](&plot); err != nil {
			return err
		}
		if err := atomicfile.WriteFile(path, plot.Bytes()); err != nil {
			return err
		}
		c.printResult("Drew %s\n", path)
	}
	return nil
}
