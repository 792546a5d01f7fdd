package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/internal/spreadsheet"
	"github.com/descent/descent/nn"
)

type predictCommand struct {
	Model       string   `arg:"" help:"A model that fit saved."`
	Input       []string `arg:"" help:"Tables, arrays, images or directories of images; - is standard input."`
	Positional  bool     `help:"Match the columns of a table without a header by position, even if a column of row numbers could have shifted them."`
	formatFlags `embed:""`
}

func (*predictCommand) Help() string {
	return `Prints a row of CSV for each example. With several inputs, or images, the last column names the file.

Examples:

    train predict penguins.safetensors new.csv > answers.csv
    train predict digits.safetensors seven.png scans/`
}

func (p *predictCommand) Run(c *console) error {
	format, err := p.parseFormat(c)
	if err != nil {
		return err
	}
	format.Positional = p.Positional
	model, err := nn.LoadFile(p.Model)
	if err != nil {
		return err
	}
	files, err := expandInputPaths(c, p.Input)
	if err != nil {
		return err
	}
	hasFileColumn := len(files) > 1 || files[0] != p.Input[0] || datasets.IsImageName(filepath.Base(files[0]))
	out := &predictionWriter{csv: csv.NewWriter(c.out), model: model, hasFileColumn: hasFileColumn}
	defer out.csv.Flush()
	for _, name := range files {
		if err := out.predictFile(name, format); err != nil {
			return err
		}
	}
	out.writeHeader(model.OutputShape().TotalSize())
	out.csv.Flush()
	return out.csv.Error()
}

// expandInputPaths replaces each directory by the images below it.
func expandInputPaths(c *console, inputs []string) (files []string, err error) {
	for _, input := range inputs {
		info, err := os.Stat(input)
		if err != nil && input != "-" {
			return nil, err
		}
		if input == "-" || !info.IsDir() {
			files = append(files, input)
			continue
		}
		supported, unsupported, err := datasets.FindImages(os.DirFS(input), ".")
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", input, err)
		case supported == nil && unsupported != nil:
			return nil, fmt.Errorf("%s has only images in unsupported formats, such as %q; convert them to PNG or JPEG", input, unsupported[0])
		case supported == nil:
			return nil, fmt.Errorf("%s has no images; name the file to predict", input)
		case unsupported != nil:
			c.printNote("Warning: images in %s that are skipped because their format is unsupported: %d, such as %q.", input, len(unsupported), unsupported[0])
		}
		for _, name := range supported {
			files = append(files, filepath.Join(input, name))
		}
	}
	return files, nil
}

// A predictionWriter delays its header until the first row, so that a rejected input prints nothing.
type predictionWriter struct {
	csv                             *csv.Writer // which retains its first error
	model                           *nn.Model
	hasFileColumn, hasWrittenHeader bool
	row                             []string
	columnCount                     int // without the file column
}

// findClassStride returns the distance between the scores of consecutive classes, if the model
// predicts a class for each position of a sequence or each pixel of an image, and otherwise 0.
func (w *predictionWriter) findClassStride() int {
	input, output, classCount := w.model.InputShape(), w.model.OutputShape(), len(w.model.Classes())
	switch {
	case w.model.Preparation().Sequence != nil && len(output) == 2 && output[1] == classCount:
		return 1
	case len(input) == 3 && slices.Equal(output, []int{classCount, input[1], input[2]}):
		return input[1] * input[2]
	}
	return 0
}

// appendBestClasses appends the class with the highest score at each position to the row.
func (w *predictionWriter) appendBestClasses(scores []float64, classes []string, classStride int) {
	for block := range slices.Chunk(scores, len(classes)*classStride) {
		for position := range classStride {
			best := 0
			for class := range classes {
				if block[class*classStride+position] > block[best*classStride+position] {
					best = class
				}
			}
			w.row = append(w.row, spreadsheet.EscapeCell(classes[best]))
		}
	}
}

// writeHeader takes the number of columns of a model that is not a classifier.
func (w *predictionWriter) writeHeader(valueCount int) {
	if w.hasWrittenHeader {
		return
	}
	header := []string{"prediction"}
	if w.model.IsClassifier() {
		for _, class := range w.model.Classes() {
			header = append(header, "p("+class+")")
		}
	} else {
		for i := 1; i < valueCount; i++ {
			header = append(header, fmt.Sprint("prediction", i+1))
		}
	}
	w.hasWrittenHeader, w.columnCount = true, len(header)
	if w.hasFileColumn {
		header = append(header, "file")
	}
	_ = w.csv.Write(header)
}

func (w *predictionWriter) predictFile(name string, format datasets.Format) error {
	var r io.Reader = os.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		r = file
	}
	classes, classStride := w.model.Classes(), w.findClassStride()
	for answer, err := range w.model.AnswerFile(r, format) {
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		w.row = w.row[:0]
		if w.model.IsClassifier() {
			w.row = append(w.row, spreadsheet.EscapeCell(answer.Class))
		}
		values := slices.Concat(answer.Probabilities, answer.Values)
		if classStride > 0 && answer.Values != nil {
			w.appendBestClasses(values, classes, classStride)
			values = nil
		}
		for _, x := range values {
			w.row = append(w.row, formatPrediction(x))
		}
		w.writeHeader(len(w.row))
		if len(w.row) != w.columnCount {
			return fmt.Errorf("%s has %d predictions per example, but earlier inputs had %d; predict each length separately", name, len(w.row), w.columnCount)
		}
		if w.hasFileColumn {
			w.row = append(w.row, spreadsheet.EscapeCell(name))
		}
		if err := w.csv.Write(w.row); err != nil {
			return err
		}
	}
	return nil
}

// formatPrediction uses an exponent only for tiny or huge values, so that prices and timestamps are readable.
func formatPrediction(x float64) string {
	if magnitude := math.Abs(x); magnitude >= 1 && magnitude < 1e21 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}
