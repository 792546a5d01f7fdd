//go:build unix

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/descent/descent/nn"
)

const outputTestCommand = "fit --data data.csv --target y --model linear --json "

// enterOutputTestDirectory changes to a new directory with data.csv and a
// finished run in "model", whose contents it returns.
func enterOutputTestDirectory(t *testing.T) []byte {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("data.csv", []byte("x,y\n1,2.5\n2,4.5\n3,6.1\n4,8.5\n5,9.9\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	runReleasedCommand(t, outputTestCommand+"--epochs 1 --out model")
	return readOutputFile(t, "model")
}

func readOutputFile(t *testing.T, path string) []byte {
	t.Helper()
	contents, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return contents
}

// startEndlessRun returns once a train process has saved a checkpoint and printed its epoch.
func startEndlessRun(t *testing.T, flags string) (process *exec.Cmd, stdout io.ReadCloser) {
	t.Helper()
	// TestMain puts the program on the PATH.
	process = exec.CommandContext(t.Context(), "train", strings.Fields(outputTestCommand+"--epochs 1000000000 "+flags)...)
	stdout, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(stdout).ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return process, stdout
}

func expectOutputFiles(t *testing.T, expected ...string) {
	t.Helper()
	if names, err := fs.Glob(os.DirFS("."), "*"); err != nil || !slices.Equal(names, expected) {
		t.Errorf("the directory contains %q (error %v), expected %q", names, err, expected)
	}
}

func TestStoppedProcessKeepsEarlierModel(t *testing.T) {
	for name, test := range map[string]struct {
		signal   syscall.Signal // 0 closes standard output instead
		exitCode int
	}{"SIGKILL": {syscall.SIGKILL, -1}, "SIGINT": {syscall.SIGINT, 130}, "closed pipe": {0, 1}} {
		for _, flag := range []string{"--force", "--resume"} {
			t.Run(name+" "+flag, func(t *testing.T) {
				earlier := enterOutputTestDirectory(t)
				process, stdout := startEndlessRun(t, "--out model "+flag)
				var err error
				if test.signal == 0 {
					err = stdout.Close()
				} else {
					err = process.Process.Signal(test.signal)
					_, _ = io.Copy(io.Discard, stdout) // A full pipe would block the process.
				}
				if waitErr := process.Wait(); err != nil || process.ProcessState.ExitCode() != test.exitCode {
					t.Fatalf("got %v, expected exit code %d", errors.Join(err, waitErr), test.exitCode)
				}
				if !bytes.Equal(readOutputFile(t, "model"), earlier) {
					t.Error("the earlier model changed")
				}
				if test.signal != syscall.SIGKILL {
					expectOutputFiles(t, "data.csv", "model", "model.partial")
				}
				history, err := nn.LoadHistory("model.partial")
				if err != nil {
					t.Fatal(err)
				}
				// One epoch remains, so a run that started again would print more.
				epochCount := history[len(history)-1].Number + 1
				output := runReleasedCommand(t, fmt.Sprintf("%s --epochs %d --out model --resume %s", outputTestCommand, epochCount, flag))
				if strings.Count(output, "\n") != 1 || bytes.Equal(readOutputFile(t, "model"), earlier) {
					t.Errorf("expected the run to resume and replace the model, got output %q", output)
				}
				expectOutputFiles(t, "data.csv", "model")
			})
		}
	}
}

func TestSecondProcessCannotUseOutputs(t *testing.T) {
	enterOutputTestDirectory(t)
	if err := os.Symlink("active", "link"); err != nil {
		t.Fatal(err)
	}
	process, stdout := startEndlessRun(t, "--out active --curves plot.png")
	for _, commandLine := range []string{
		outputTestCommand + "--out active",
		outputTestCommand + "--out ./active --force",
		outputTestCommand + "--out link --resume",
		outputTestCommand + "--out other --curves plot.png --force",
		"export model --out link --force",
	} {
		err := run(t.Context(), &console{out: io.Discard, log: io.Discard}, strings.Fields(commandLine))
		if err == nil || !strings.Contains(err.Error(), "is in use by another run") {
			t.Errorf("train %s: got error %v, expected a lock conflict", commandLine, err)
		}
	}
	_, _ = stdout.Close(), process.Wait() // The closed pipe makes the process fail.
	expectOutputFiles(t, "active", "data.csv", "link", "model")
}
