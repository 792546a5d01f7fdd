package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/descent/descent/internal/dense"
	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/optim"
)

// A lookup is one Gather from the rows of a table. The table's gradient is the sum over its lookups.
type lookup struct {
	indices, grad           Node // grad has one row for each index
	indexValues, gradValues optim.Vector
}

// findLookups returns the terms of a gradient that is a sum of scatters to rows, in
// their order of summation. It returns nil for any other gradient.
func findLookups(grad op.Expr) (lookups []lookup) {
	for isFirstTerm := false; !isFirstTerm; {
		term := grad
		isFirstTerm = grad.Primitive() != op.Add
		if !isFirstTerm {
			grad, term = grad.Inputs()[0], grad.Inputs()[1]
		}
		if scatter, ok := term.Primitive().(op.Scatter); !ok || scatter.Axis != 0 || !slices.Equal(term.Shape(), grad.Shape()) {
			return nil
		}
		lookups = append(lookups, lookup{grad: Node{term.Inputs()[0]}, indices: Node{term.Inputs()[1]}})
	}
	slices.Reverse(lookups)
	return lookups
}

// A sparseGradient holds what EvalSparse needs beyond Eval.
type sparseGradient struct {
	denseParams []int // indices into Objective.params
	tables      []optim.RowGradient
	lookups     [][]lookup // by table
	plan        *objectivePlan

	rows    []int
	partial optim.RowGradient
}

// findTables fills o.sparse from the gradient nodes.
func (o *Objective) findTables() {
	s := &o.sparse
	for i, x := range o.params {
		lookups := findLookups(o.grads[i].expr)
		if lookups == nil {
			s.denseParams = append(s.denseParams, i)
			continue
		}
		rowCount := x.Shape()[0]
		s.tables = append(s.tables, optim.RowGradient{Offset: o.offsets[i], RowCount: rowCount, RowLength: x.Size() / rowCount})
		s.lookups = append(s.lookups, lookups)
	}
}

// HasSparseGradient implements [optim.SparseProblem]. A parameter is a table if its
// gradient comes only from [Node.Gather] along its first axis.
func (o *Objective) HasSparseGradient() bool { return len(o.sparse.tables) > 0 }

// compileSparseGradient compiles a plan whose outputs are the gradients of the dense
// parameters, the operands of each lookup's scatter, and the watched nodes.
func (o *Objective) compileSparseGradient() error {
	s := &o.sparse
	if s.plan != nil {
		return nil
	}
	var outputs []Node
	var values []optim.Vector
	for _, i := range s.denseParams {
		outputs = append(outputs, o.grads[i])
	}
	for _, lookups := range s.lookups {
		for i := range lookups {
			l := &lookups[i]
			gradValues, err := dense.New(o.graph.Dtype(), l.grad.Shape())
			if err != nil {
				return err
			}
			l.gradValues, l.indexValues = dense.Vector(gradValues), o.lossValue.Zeros(l.indices.Size())
			outputs, values = append(outputs, l.grad, l.indices), append(values, l.gradValues, l.indexValues)
		}
	}
	plan, err := o.compile(append(outputs, o.watched...), nil, o.params)
	if err != nil {
		return err
	}
	for i, value := range append(values, o.watchedValues...) {
		plan.bindOutput(len(s.denseParams)+i, value)
	}
	s.plan = plan
	return nil
}

// EvalSparse implements [optim.SparseProblem]. Its values equal those of Eval, and its
// time does not depend on the number of rows in a table.
func (o *Objective) EvalSparse(w, grad optim.Vector) (loss float64, tables []optim.RowGradient, err error) {
	err = cmp.Or(o.checkDistinct(w, grad), o.compileSparseGradient())
	if err != nil {
		return 0, nil, err
	}
	s := &o.sparse
	for output, i := range s.denseParams {
		s.plan.bindOutput(output, o.sliceParam(grad, i))
	}
	loss, err = o.runGradientPlan(s.plan, w)
	for i := 0; i < len(s.tables) && err == nil; i++ {
		err = s.sumLookups(&s.tables[i], s.lookups[i])
	}
	return loss, s.tables, err
}

// sumLookups adds up each lookup separately and then their results, which is the order of the dense gradient.
func (s *sparseGradient) sumLookups(table *optim.RowGradient, lookups []lookup) error {
	if err := s.scatterLookup(table, &lookups[0]); err != nil {
		return err
	}
	partial := &s.partial
	partial.RowCount, partial.RowLength = table.RowCount, table.RowLength
	for i := 1; i < len(lookups); i++ {
		if err := s.scatterLookup(partial, &lookups[i]); err != nil {
			return err
		}
		if err := table.AddRows(partial.Rows(), 1, partial.Values()); err != nil {
			return err
		}
	}
	return nil
}

// scatterLookup sets table to the gradient of one lookup.
func (s *sparseGradient) scatterLookup(table *optim.RowGradient, l *lookup) error {
	s.rows = s.rows[:0]
	for i := range l.indexValues.Len() {
		row, err := op.ToIndex(readElement(l.indices, l.indexValues, i), table.RowCount)
		if err != nil {
			return fmt.Errorf("gather: %w", err)
		}
		s.rows = append(s.rows, row)
	}
	table.Reset()
	return table.AddRows(s.rows, 1, l.gradValues)
}
