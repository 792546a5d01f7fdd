// Command train trains and evaluates small neural networks.
//
// Run it with no arguments to train on a built-in sample of MNIST, and with
// --help to see what else it does.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

const description = `Train and evaluate small neural networks.

Examples:

    train                              train on the built-in sample of MNIST
    train --data penguins.csv --target species --out penguins.safetensors
    train predict penguins.safetensors new.csv
    train compare                      rank ten optimizers on the sample
    train minimize rosenbrock          draw the optimizers' paths
    train list                         show the models and optimizers`

type commands struct {
	Fit      fitCommand      `cmd:"" default:"withargs" help:"Train a model and save it (the default command)."`
	Eval     evalCommand     `cmd:"" help:"Evaluate a saved model."`
	Predict  predictCommand  `cmd:"" help:"Apply a saved model to tables, arrays or images."`
	Export   exportCommand   `cmd:"" help:"Copy a model without its training state, for deployment."`
	Compare  compareCommand  `cmd:"" help:"Compare optimizers fairly, and write a report."`
	Minimize minimizeCommand `cmd:"" help:"Run optimizers on a small test function, and draw their paths."`
	List     listCommand     `cmd:"" help:"Show the models, layers, losses, optimizers and problems."`
}

// A console writes results to out, and progress and warnings to log.
type console struct {
	out, log io.Writer
	err      error // from the first result that could not be written
}

func (c *console) printResult(format string, args ...any) {
	if c.err == nil {
		_, c.err = fmt.Fprintf(c.out, format, args...)
	}
}

func (c *console) printNote(format string, args ...any) {
	_, _ = fmt.Fprintf(c.log, format+"\n", args...)
}

// An interruptError is the error of a run that a signal stopped.
type interruptError string

func (i interruptError) Error() string { return string(i) }
func (interruptError) Unwrap() error   { return context.Canceled }

// notifyOnInterrupt cancels the context on a signal, so that a run can save its state.
// A second signal, or one outside such a run, terminates the program.
func notifyOnInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func main() {
	c := &console{out: os.Stdout, log: os.Stderr}
	err := run(context.Background(), c, os.Args[1:])
	if err == nil {
		return
	}
	c.printNote("train: %s", strings.ReplaceAll(err.Error(), "\n", " "))
	if errors.Is(err, context.Canceled) {
		os.Exit(130)
	}
	os.Exit(1)
}

func run(ctx context.Context, c *console, args []string) error {
	parser, err := kong.New(new(commands), kong.Name("train"), kong.Description(description),
		kong.Writers(c.out, c.log), kong.BindTo(ctx, (*context.Context)(nil)), kong.WithHyphenPrefixedParameters(true),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see train --help)", err)
	}
	if err := command.Run(c); err != nil {
		return err
	}
	return c.err
}
