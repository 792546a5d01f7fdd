package nn

import (
	"errors"
	"slices"

	"github.com/descent/descent/optim"
)

func (p *problem) HasSparseGradient() bool {
	b, err := p.getMicroBatch(p.getWorker(0), len(p.getMicroBatchExamples(0)))
	return err == nil && b.objective.HasSparseGradient() // Eval returns the error.
}

func (p *problem) EvalSparse(w, grad optim.Vector) (loss float64, tables []optim.RowGradient, err error) {
	if p.countMicroBatches() == 1 {
		worker := p.getWorker(0)
		loss, err = p.evalSparseMicroBatch(worker, 0, w, grad)
		return loss, worker.tables, err
	}
	mean := &p.sparseMean
	mean.isEmpty = true
	loss, err = p.reduceMicroBatches(grad, func(worker *workerState, index int) (float64, error) {
		return p.evalSparseMicroBatch(worker, index, w, worker.vector)
	}, func(worker *workerState, fraction float64) error { return mean.addGradient(grad, worker, fraction) })
	return loss, mean.tables, err
}

// evalSparseMicroBatch is like evalMicroBatch, but stores the gradients of the tables in worker.tables.
func (p *problem) evalSparseMicroBatch(worker *workerState, index int, w, grad optim.Vector) (loss float64, err error) {
	b, err := p.loadMicroBatch(worker, index)
	if err != nil {
		return 0, err
	}
	loss, worker.tables, err = b.objective.EvalSparse(w, grad)
	if err != nil {
		return 0, err
	}
	return loss, p.recordBufferUpdates(b, loss)
}

// A sparseMean accumulates the weighted mean of the sparse gradients of micro-batches.
type sparseMean struct {
	tables  []optim.RowGradient
	isEmpty bool
}

// addGradient adds fraction times the worker's gradient. The mean of the dense parameters is in grad.
func (m *sparseMean) addGradient(grad optim.Vector, worker *workerState, fraction float64) error {
	hasSameTables := slices.EqualFunc(m.tables, worker.tables, func(a, b optim.RowGradient) bool { return a.Offset == b.Offset })
	switch {
	case !hasSameTables && !m.isEmpty:
		return errors.New("the micro-batches differ in which parameters have a sparse gradient")
	case !hasSameTables:
		m.tables = nil
		for _, g := range worker.tables {
			m.tables = append(m.tables, optim.RowGradient{Offset: g.Offset, RowCount: g.RowCount, RowLength: g.RowLength})
		}
	}
	addSegment := func(start, end int) {
		if m.isEmpty {
			grad.Slice(start, end).Clear()
		}
		grad.Slice(start, end).AddScaled(fraction, worker.vector.Slice(start, end))
	}
	start := 0
	for i := range m.tables {
		sum, term := &m.tables[i], &worker.tables[i]
		addSegment(start, sum.Offset)
		if m.isEmpty {
			sum.Reset()
		}
		if err := sum.AddRows(term.Rows(), fraction, term.Values()); err != nil {
			return err
		}
		start = sum.Offset + sum.RowCount*sum.RowLength
	}
	addSegment(start, grad.Len())
	m.isEmpty = false
	return nil
}
