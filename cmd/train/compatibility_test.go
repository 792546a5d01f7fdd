package main

import (
	"bytes"
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
)

// The files in testdata/released were written by the release that introduced
// their format version, as were the expected outputs. Never regenerate them.

func enterReleasedDirectory(t *testing.T) {
	t.Helper()
	directory := t.TempDir()
	if err := os.CopyFS(directory, os.DirFS("testdata/released/version1")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(directory)
}

// runReleasedCommand runs a space-separated command line and returns its standard output.
func runReleasedCommand(t *testing.T, commandLine string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if err := run(t.Context(), &console{out: &stdout, log: &stderr}, strings.Fields(commandLine)); err != nil {
		t.Fatalf("train %s: %v", commandLine, err)
	}
	return stdout.String()
}

// expectReleasedCSV compares every column of the file at expectedPath with the
// column of the same name in actualText, allowing for rounding in numbers.
func expectReleasedCSV(t *testing.T, actualText, expectedPath string) {
	t.Helper()
	expectedText, err := os.ReadFile(expectedPath)
	if err != nil {
		t.Fatal(err)
	}
	actual, expected := parseCSVRecords(t, actualText), parseCSVRecords(t, string(expectedText))
	if len(actual) != len(expected) {
		t.Fatalf("%s: got %d rows, expected %d", expectedPath, len(actual), len(expected))
	}
	for row, record := range expected {
		for column, expectedCell := range record {
			actualCell := strings.ReplaceAll(actual[row][column], `\`, "/")
			x, actualErr := strconv.ParseFloat(actualCell, 64)
			y, expectedErr := strconv.ParseFloat(expectedCell, 64)
			if actualCell != expectedCell && (actualErr != nil || expectedErr != nil || !(math.Abs(x-y) <= 1e-9*math.Abs(y))) {
				t.Errorf("%s, row %d, column %s: got %q, expected %q", expectedPath, row+1, column, actualCell, expectedCell)
			}
		}
	}
}

func parseCSVRecords(t *testing.T, text string) (records []map[string]string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("expected CSV with a header and rows, got %q with error %v", text, err)
	}
	for _, row := range rows[1:] {
		record := map[string]string{}
		for i, column := range rows[0] {
			record[column] = row[i]
		}
		records = append(records, record)
	}
	return records
}

func TestVersion1ModelsKeepTheirPredictions(t *testing.T) {
	enterReleasedDirectory(t)
	for name, input := range map[string]string{"classifier": "new.csv", "regression": "new.csv", "checkpoint": "new.csv", "images": "images"} {
		expectReleasedCSV(t, runReleasedCommand(t, "predict "+name+".safetensors "+input), name+".csv")
		runReleasedCommand(t, "export "+name+".safetensors --force --out exported.safetensors")
		expectReleasedCSV(t, runReleasedCommand(t, "predict exported.safetensors "+input), name+".csv")
	}
	runReleasedCommand(t, "eval classifier.safetensors --data plants.csv")
}

func TestVersion1CheckpointResumes(t *testing.T) {
	enterReleasedDirectory(t)
	const command = "fit --data plants.csv --target yield --categorical plot --dtype float64 --optimizer eve --out checkpoint.safetensors --resume"
	runReleasedCommand(t, command+" --epochs 3")
	runReleasedCommand(t, command+" --epochs 4")
	expectReleasedCSV(t, runReleasedCommand(t, "predict checkpoint.safetensors new.csv"), "resumed.csv")
}

func TestVersion1StudyOpens(t *testing.T) {
	enterReleasedDirectory(t)
	const command = "compare --data plants.csv --target species --categorical plot --dtype float64 " +
		"--optimizer adam --optimizer eve --trials 2 --seeds 2 --epochs 1 --out study"
	readSummary := func() string {
		runReleasedCommand(t, command)
		summary, err := os.ReadFile("study/summary.csv")
		if err != nil {
			t.Fatal(err)
		}
		return string(summary)
	}
	// The expected file includes the stored timings, which a rerun trial cannot reproduce.
	expectReleasedCSV(t, readSummary(), "summary.csv")

	if err := os.Remove("study/trials/run-1-2.json"); err != nil {
		t.Fatal(err)
	}
	expectReleasedCSV(t, readSummary(), "summary-without-timings.csv")
}
