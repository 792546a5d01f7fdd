package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/schollz/progressbar/v3"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/datasets/download"
	"github.com/descent/descent/datasets/sample"
	"github.com/descent/descent/nn"
)

// sampleName is the source name of the embedded sample.
const sampleName = "sample"

// resolveSourcePath returns a source's path, downloading a known name if no file has that name.
func resolveSourcePath(ctx context.Context, c *console, source string) (string, error) {
	known, ok := download.Find(source)
	if _, err := os.Stat(source); !ok || !errors.Is(err, fs.ErrNotExist) {
		return source, nil
	}
	return download.Fetcher{Progress: func(file string, size int64) io.WriteCloser {
		return c.newProgressBar(size, file, progressbar.OptionShowBytes(true))
	}}.Fetch(ctx, known)
}

func readSource(ctx context.Context, c *console, source string, o datasets.Options) (*datasets.Source, error) {
	if source == sampleName {
		return sample.Source()
	}
	path, err := resolveSourcePath(ctx, c, source)
	if err != nil {
		return nil, err
	}
	return datasets.Read(path, o)
}

// openWithPreparation returns a source's test set, or all of it if it has none, with a fitted preparation.
func openWithPreparation(ctx context.Context, c *console, source string, preparation *datasets.Preparation, o datasets.Options) (*datasets.Set, error) {
	if source == sampleName {
		s, err := sample.Source()
		if err != nil {
			return nil, err
		}
		return preparation.Apply(s)
	}
	path, err := resolveSourcePath(ctx, c, source)
	if err != nil {
		return nil, err
	}
	return preparation.Open(path, o)
}

// formatFlags override the detected format of a table.
type formatFlags struct {
	Separator string     `placeholder:"CHAR" help:"The separator of a table's cells, such as ';' or tab."`
	Header    *bool      `negatable:"" help:"Whether a table's first row names its columns."`
	Decimal   string     `placeholder:"point|comma" help:"The decimal mark, where 1.234 or 1,234 could mean two things."`
	Dates     string     `placeholder:"dmy|mdy" help:"The order in dates like 01/02/2024, where the file does not show it."`
	NAValues  markerList `name:"na-values" placeholder:"TEXT" help:"The markers of a missing value, replacing NA, N/A, NaN, null and the like. With an empty value, a class may be named NA."`
}

// A markerList is a comma-separated flag whose value may start with a hyphen, as -999 does.
type markerList []string

// Decode implements [kong.MapperValue].
func (m *markerList) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() || token.InferredType() == kong.FlagToken {
		return errors.New(`expected a comma-separated list of markers, or ""`)
	}
	for marker := range strings.SplitSeq(fmt.Sprint(token.Value), ",") {
		*m = append(*m, strings.TrimSpace(marker))
	}
	return nil
}

func (f formatFlags) parseFormat(c *console) (datasets.Format, error) {
	format := datasets.Format{Header: f.Header, Decimal: f.Decimal, Dates: f.Dates, NAValues: f.NAValues}
	format.Warn = func(message string) { c.printNote("Warning: %s.", message) }
	switch {
	case strings.EqualFold(f.Separator, "tab") || f.Separator == `\t`:
		format.Separator = '\t'
	case len(f.Separator) == 1:
		format.Separator = f.Separator[0]
	case f.Separator != "":
		return format, fmt.Errorf("--separator must be one character, or tab, got %q", f.Separator)
	}
	return format, nil
}

// dataFlags choose the training and test sets.
type dataFlags struct {
	Data          string   `placeholder:"SRC" default:"sample" help:"A table, a .npz or .npy file, a directory of images or of IDX files, mnist or fashion-mnist. The default is the built-in sample of MNIST."`
	Target        string   `placeholder:"COLUMN" help:"The name or number of the column to predict, or a .npy file of targets."`
	Task          string   `placeholder:"classification|regression" help:"By default, text or a few integers are classes."`
	Test          string   `placeholder:"SRC" help:"Data to test on, instead of the test set that comes with --data."`
	Holdout       *float64 `placeholder:"FRACTION" help:"Test on this fraction of the training data. The default is 0.2 if there is no test set."`
	Ignore        []string `placeholder:"COLUMN" help:"Columns to exclude."`
	Categorical   []string `placeholder:"COLUMN" help:"Columns to use as categories."`
	Numeric       []string `placeholder:"COLUMN" help:"Columns to use as numbers."`
	CaseSensitive bool     `help:"Keep categories and classes that differ only in case, such as Polish and polish, distinct."`
	ImageSize     int      `placeholder:"N" help:"Resize image files to N×N."`
	Standardize   bool     `help:"Standardize images with the training set's mean and standard deviation. A table's columns are always scaled."`
	sequenceFlags `embed:""`
	formatFlags   `embed:""`

	// robustScaling is set when the program chooses the model.
	robustScaling bool
	// ignoreIndex is the label that the loss ignores, or nil.
	ignoreIndex *int
}

const defaultHoldout = 0.2

type loadedData struct {
	*datasets.Data
	isTable     bool
	standardize *nn.Standardization
}

// loadData reads and splits the data. chooseValidation returns the validation fraction for a source.
func (f dataFlags) loadData(ctx context.Context, c *console, seed uint64, chooseValidation func(*datasets.Source) float64) (*loadedData, error) {
	split := datasets.Split{Seed: seed}
	if f.Holdout != nil {
		split.Holdout = *f.Holdout
		if !(split.Holdout >= 0 && split.Holdout < 1) {
			return nil, fmt.Errorf("--holdout must be at least 0 and below 1, got %v", split.Holdout)
		}
		if split.Holdout > 0 && f.Test != "" {
			return nil, errors.New("--holdout and --test both choose the test set; give one")
		}
	}
	format, err := f.parseFormat(c)
	if err != nil {
		return nil, err
	}
	source, err := readSource(ctx, c, f.Data, datasets.Options{
		Format: format, Target: f.Target, Task: f.Task, Ignore: f.Ignore, Categorical: f.Categorical, Numeric: f.Numeric, ImageSize: f.ImageSize,
		CaseSensitive: f.CaseSensitive, RobustScaling: f.robustScaling && !f.readsSequences(), InputType: f.InputType, Padding: f.Padding, IgnoreIndex: f.ignoreIndex,
	})
	if err != nil {
		return nil, err
	}
	if f.Holdout == nil && f.Test == "" && !source.HasTest() {
		split.Holdout = defaultHoldout
	}
	split.Validation = chooseValidation(source)
	data := &loadedData{isTable: source.IsTable()}
	if data.Data, err = source.Prepare(split); err != nil {
		return nil, err
	}
	if f.Test != "" {
		if data.Test, err = openWithPreparation(ctx, c, f.Test, data.Train.Preparation(), datasets.Options{Format: format}); err != nil {
			return nil, err
		}
	}
	if f.robustScaling && data.NeedsStandardization {
		f.Standardize, data.Notes = true, append(data.Notes, "The inputs are standardized, because their scale is far from 1.")
	}
	if f.Standardize && !data.isTable && !f.readsSequences() {
		data.standardize = new(nn.Standardization)
		data.standardize.Mean, data.standardize.StdDev = data.Train.Moments()
	}
	return data, nil
}

// describeSplit lists the inferred settings and the size of each split.
func (d *loadedData) describeSplit() string {
	sizes := fmt.Sprintf("%d examples to train on", d.Train.Len())
	if d.Validation != nil {
		sizes += fmt.Sprintf(", %d to validate on", d.Validation.Len())
	}
	if d.Test != nil {
		sizes += fmt.Sprintf(", %d to test on", d.Test.Len())
	}
	return strings.Join(d.Notes, "\n") + "\n" + sizes + "."
}
