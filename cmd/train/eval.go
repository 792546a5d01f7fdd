package main

import (
	"context"
	"fmt"
	"math"

	"github.com/descent/descent/datasets"
	"github.com/descent/descent/nn"
)

type evalCommand struct {
	Model       string `arg:"" help:"A model that fit saved."`
	Data        string `placeholder:"SRC" default:"sample" help:"The data; its test set, if it has one. The default is the built-in sample."`
	Target      string `placeholder:"COLUMN" help:"The column of targets, if not the one trained on, or a .npy file of them."`
	Curvature   bool   `help:"Also find the Hessian's smallest and largest eigenvalues, on the first 1000 examples."`
	Threads     int    `placeholder:"N" help:"The maximum number of threads."`
	JSON        bool   `name:"json" help:"Print a JSON object."`
	formatFlags `embed:""`
}

func (*evalCommand) Help() string {
	return `Examples:

    train eval digits.safetensors --data mnist
    train eval penguins.safetensors --data more-penguins.csv --json`
}

const (
	curvatureExampleCount = 1000
	// maxConfusionMatrixClasses is the largest confusion matrix that fits a terminal.
	maxConfusionMatrixClasses = 30
)

// An evalRecord omits the metrics that do not apply.
type evalRecord struct {
	Examples      int           `json:"examples"`
	Loss          float64       `json:"loss"`
	Accuracy      *float64      `json:"accuracy,omitempty"`
	Classes       []classRecord `json:"classes,omitempty"`
	Confusion     [][]int       `json:"confusion,omitempty"`
	RMSE          *float64      `json:"rmse,omitempty"`
	MAE           *float64      `json:"mae,omitempty"`
	R2            *float64      `json:"r2,omitempty"`
	MinEigenvalue *float64      `json:"smallest_eigenvalue,omitempty"`
	MaxEigenvalue *float64      `json:"largest_eigenvalue,omitempty"`
}

type classRecord struct {
	Name      string   `json:"name"`
	Precision *float64 `json:"precision"`
	Recall    *float64 `json:"recall"`
}

// nilIfNotFinite returns nil for NaN and Inf, which JSON cannot represent.
func nilIfNotFinite(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

func (e *evalCommand) Run(ctx context.Context, c *console) error {
	format, err := e.parseFormat(c)
	if err != nil {
		return err
	}
	model, err := nn.LoadFile(e.Model)
	if err != nil {
		return err
	}
	if p := model.Preparation(); e.Data == "sample" && p.Columns != nil {
		return fmt.Errorf("%s was trained on a table; give one with --data", e.Model)
	}
	if e.Threads < 0 {
		return fmt.Errorf("threads must be at least 0, got %d", e.Threads)
	}
	model.SetThreads(e.Threads)
	data, err := openWithPreparation(ctx, c, e.Data, model.Preparation(), datasets.Options{Format: format, Target: e.Target})
	if err != nil {
		return err
	}
	record, err := e.evaluateModel(ctx, model, data)
	if err != nil {
		return err
	}
	if e.JSON {
		c.printJSON(record)
	} else {
		record.printTables(c)
	}
	return nil
}

func (e *evalCommand) evaluateModel(ctx context.Context, model *nn.Model, data *datasets.Set) (*evalRecord, error) {
	m, err := model.Evaluate(ctx, data, nil)
	if err != nil {
		return nil, err
	}
	if nilIfNotFinite(m.Loss) == nil {
		return nil, fmt.Errorf("the loss on this data is %v, expected a finite value", m.Loss)
	}
	record := &evalRecord{Examples: data.Len(), Loss: m.Loss, Confusion: m.Confusion}
	if data.Classes() != nil {
		record.Accuracy = nilIfNotFinite(m.Accuracy)
	} else {
		record.RMSE, record.MAE, record.R2 = nilIfNotFinite(m.RMSE), nilIfNotFinite(m.MAE), nilIfNotFinite(m.R2)
	}
	for i, name := range data.Classes()[:min(len(m.Confusion), len(data.Classes()))] {
		record.Classes = append(record.Classes, classRecord{name, nilIfNotFinite(m.Precision(i)), nilIfNotFinite(m.Recall(i))})
	}
	if e.Curvature {
		spectrum, err := model.Eigenvalues(ctx, data.Head(curvatureExampleCount), nil)
		if err != nil {
			return nil, err
		}
		record.MinEigenvalue, record.MaxEigenvalue = &spectrum.Smallest, &spectrum.Largest
	}
	return record, nil
}

func formatOptional(x *float64, format func(float64) string) string {
	if x == nil {
		return "-"
	}
	return format(*x)
}

func (r *evalRecord) printTables(c *console) {
	rows := [][]string{{"examples", fmt.Sprint(r.Examples)}, {"loss", formatNumber(r.Loss)}}
	if r.Accuracy != nil {
		rows = append(rows, []string{"accuracy", formatPercent(*r.Accuracy)})
	} else {
		rows = append(rows, []string{"RMSE", formatOptional(r.RMSE, formatNumber)}, []string{"MAE", formatOptional(r.MAE, formatNumber)}, []string{"R²", formatOptional(r.R2, formatNumber)})
	}
	if r.MaxEigenvalue != nil {
		rows = append(rows, []string{"Hessian", fmt.Sprintf("eigenvalues from %.4g to %.4g", *r.MinEigenvalue, *r.MaxEigenvalue)})
		if *r.MaxEigenvalue > 0 {
			rows = append(rows, []string{"", fmt.Sprintf("gradient descent is stable here at rates below %.3g", 2 / *r.MaxEigenvalue)})
		}
	}
	c.printTable(rows)
	if r.Classes == nil {
		return
	}

	rows = [][]string{{"class", "precision", "recall"}}
	showsConfusion := len(r.Classes) <= maxConfusionMatrixClasses
	for i, class := range r.Classes {
		name := quoteControlCharacters(class.Name)
		row := []string{name, formatOptional(class.Precision, formatPercent), formatOptional(class.Recall, formatPercent)}
		if showsConfusion {
			rows[0] = append(rows[0], "as "+name)
			for _, count := range r.Confusion[i][:len(r.Classes)] {
				row = append(row, fmt.Sprint(count))
			}
		}
		rows = append(rows, row)
	}
	c.printResult("\n")
	c.printTable(rows)
}
