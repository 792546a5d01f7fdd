// Command speed times this library, stock Gorgonia, PyTorch, JAX and a few
// specialized libraries on the same workloads, and prints the time ratios.
//
// Run it from its own directory. See docs/performance.md for how to install the peers.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

type options struct {
	python, mnistDirectory, fashionDirectory string
	shapeSeed                                uint64
	nameFilter                               *regexp.Regexp
	rounds                                   int
	period                                   time.Duration
}

// A framework is a column of the comparison.
type framework struct {
	name string
	// measure returns the time of a workload in microseconds, or NaN if its task is unsupported.
	measure func(workload, time.Duration) (float64, error)
}

func main() {
	log.SetFlags(0)
	o := options{nameFilter: regexp.MustCompile("")}
	flag.StringVar(&o.python, "python", "", "the `path` of a Python interpreter with the peers installed; without it, only Go is timed")
	flag.StringVar(&o.mnistDirectory, "mnist", "", "a `directory` with MNIST's gzipped IDX files")
	flag.StringVar(&o.fashionDirectory, "fashion", "", "a `directory` with Fashion-MNIST's gzipped IDX files")
	flag.Uint64Var(&o.shapeSeed, "shapes", 1, "the `seed` for the layer sizes of the random models")
	flag.TextVar(o.nameFilter, "only", o.nameFilter, "time only the workloads whose names match this `regexp`; the names of the other tables are \"layer scaling\" and \"limits\"")
	flag.IntVar(&o.rounds, "rounds", 3, "the `number` of measurements per framework and workload; the fastest is reported")
	flag.DurationVar(&o.period, "period", time.Second, "the duration of one measurement")
	includeGorgonia := flag.Bool("gorgonia", true, "time stock Gorgonia too")
	flag.Parse()
	if o.mnistDirectory == "" {
		log.Fatal("-mnist is required")
	}

	frameworks := []framework{{"descent", timeDescent}}
	if o.python != "" {
		peers, err := startPeers(o.python)
		if err != nil {
			log.Fatal(err)
		}
		frameworks = append(frameworks, peers...)
	}
	if *includeGorgonia {
		frameworks = append(frameworks, framework{"Gorgonia", timeGorgonia})
	}
	if err := printComparison(o, frameworks); err != nil {
		log.Fatal(err)
	}
	if o.nameFilter.MatchString("layer scaling") {
		fmt.Println()
		if err := printLengthScaling(o); err != nil {
			log.Fatal(err)
		}
	}
	if o.nameFilter.MatchString("limits") {
		fmt.Println()
		if err := printDiagnostics(o); err != nil {
			log.Fatal(err)
		}
	}
}

// printComparison prints a Markdown table. The frameworks are measured round-robin,
// so that a temporary slowdown of the machine affects all of them.
func printComparison(o options, frameworks []framework) error {
	tempDirectory, err := os.MkdirTemp("", "speed")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tempDirectory)
	header := []string{"µs"}
	for _, f := range frameworks {
		header = append(header, f.name)
	}
	printRow(append(header, "Best peer ÷ descent"))
	printRow(slices.Repeat([]string{"---"}, len(header)+1))
	for _, w := range listWorkloads(o, tempDirectory) {
		if !o.nameFilter.MatchString(w.name) {
			continue
		}
		minTimes := slices.Repeat([]float64{math.Inf(1)}, len(frameworks))
		for range o.rounds {
			for i, f := range frameworks {
				microseconds, err := f.measure(w, o.period)
				if err != nil {
					return fmt.Errorf("%s on %s: %w", f.name, w.name, err)
				}
				if microseconds < minTimes[i] {
					minTimes[i] = microseconds
				}
			}
		}
		row := []string{w.name}
		for _, microseconds := range minTimes {
			row = append(row, formatNumber(microseconds))
		}
		ratio := slices.Min(append(minTimes[1:], math.Inf(1))) / minTimes[0]
		printRow(append(row, formatNumber(ratio)))
	}
	return nil
}

func printRow(cells []string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

// formatNumber returns at least three significant digits, or "" for +Inf.
func formatNumber(x float64) string {
	if math.IsInf(x, 1) {
		return ""
	}
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Floor(math.Log10(x)))), x)
}
