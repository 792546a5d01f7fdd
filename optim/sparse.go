package optim

import "fmt"

// A SparseProblem can compute the gradient of its tables, such as embeddings, for
// only the rows that the loss reads. [Step.DescendSparse] then skips the other rows.
//
// A type that embeds a SparseProblem and overrides Eval must also override one of these methods.
type SparseProblem interface {
	Problem
	// HasSparseGradient reports whether the problem has a table. If not, the optimizer calls only Eval.
	HasSparseGradient() bool
	// EvalSparse is like Eval, but returns the gradients of the tables, in ascending order
	// of Offset, and need not write their segments of grad. Each table lies within one
	// tensor of any [Layout]. Until the next call, the caller may read and modify their values.
	EvalSparse(w, grad Vector) (loss float64, tables []RowGradient, err error)
}

func hasSparseGradient(p Problem) bool {
	sparse, ok := p.(SparseProblem)
	return ok && sparse.HasSparseGradient()
}

// DescendSparse is like Descend, but in the tables of a [SparseProblem] it applies rule
// only to the rows that have a gradient. The other rows keep their weights and state,
// and the tables' segments of Grad are not set. The result equals that of Descend
// if rule changes nothing where the gradient is zero.
func (s *Step) DescendSparse(rule Rule, state ...string) error {
	if err := s.evaluateSparse(); err != nil {
		return err
	}
	if len(s.tables) > 0 {
		s.applyWeightDecay() // It applies to every row.
	}
	if s.undo.isLogging {
		s.logSparseWrites(state)
	}
	s.Apply(rule, state...)
	s.task.savedRows = s.task.savedRows[:0]
	return nil
}

// descendSkippingZeros is the step of a rule that changes nothing where the gradient is zero.
func (s *Step) descendSkippingZeros(rule Rule, state ...string) error {
	if s.hasCustomMethod { // It may wrap this method, and read all of Grad afterwards.
		return s.Descend(rule, state...)
	}
	return s.DescendSparse(rule, state...)
}

// evaluateSparse is like Evaluate at W, but leaves the gradients of any tables in s.tables.
func (s *Step) evaluateSparse() (err error) {
	// A cached dense gradient is free, but does not tell which rows the loss reads.
	needsRows := s.hasLazyMethod || s.hasCustomMethod
	if !hasSparseGradient(s.Problem) || s.cache.isValid && !needsRows {
		return s.Evaluate(s.W)
	}
	s.Loss, s.tables, err = s.Problem.(SparseProblem).EvalSparse(s.W, s.Grad)
	if err == nil {
		err = s.validateTables()
	}
	if err != nil {
		s.tables = nil
		return err
	}
	return s.checkEvaluation()
}

func (s *Step) validateTables() error {
	start := 0
	for i := range s.tables {
		g := &s.tables[i]
		switch {
		case g.RowCount < 1 || g.RowLength < 1 || g.Offset < start || g.RowCount > (s.W.Len()-g.Offset)/g.RowLength:
			return fmt.Errorf("table %d has %d rows of %d elements at offset %d, expected a non-empty table between the offsets %d and %d",
				i, g.RowCount, g.RowLength, g.Offset, start, s.W.Len())
		case len(g.rows) > 0 && !g.values.hasTypeOf(s.W):
			return fmt.Errorf("the gradient of table %d differs from the parameters in element type", i)
		}
		start = g.getEnd()
	}
	return nil
}

// distributeTables gives each tensor step of s the tables within its tensor.
func (s *Step) distributeTables() error {
	tables := s.tables
	for i, p := range s.tensorSteps {
		p.parentTables, p.hasDenseGradient = p.parentTables[:0], false
		for ; len(tables) > 0 && tables[0].Offset < s.offsets[i+1]; tables = tables[1:] {
			g := tables[0]
			if g.getEnd() > s.offsets[i+1] {
				return fmt.Errorf("the table at offset %d extends beyond the tensor %q", g.Offset, p.Tensor.Name)
			}
			g.Offset -= s.offsets[i]
			p.parentTables = append(p.parentTables, g)
		}
	}
	return nil
}

// appendDenseSpans appends the parts of whole that are outside s.tables. It does not append empty spans.
func (s *Step) appendDenseSpans(spans []span, whole span) []span {
	for i := range s.tables {
		g := &s.tables[i]
		if end := min(g.Offset, whole.end); whole.start < end {
			spans = append(spans, span{whole.start, end})
		}
		whole.start = max(whole.start, g.getEnd())
	}
	if whole.start < whole.end {
		spans = append(spans, whole)
	}
	return spans
}

// updateRows applies the task's rule to the elements from up to to of a table's Values.
// It packs their weights and state, so that the kernels run on long vectors even if rows are short.
func (task *updateTask) updateRows(c *Chunk, tableIndex, from, to int) {
	s, n := task.step, to-from
	g, isLogging := &s.tables[tableIndex], len(task.savedRows) > 0
	g.prefetch(s.W, from, to)
	for _, v := range task.state {
		g.prefetch(v, from, to)
	}
	c.packed.resizeLike(s.W, (1+len(task.state))*n)
	c.Grad.setSlice(&g.values, from, to)
	c.W.setSlice(&c.packed, 0, n)
	g.gather(c.W, s.W, from)
	for i, v := range task.state {
		c.State[i].setSlice(&c.packed, (i+1)*n, (i+2)*n)
		g.gather(c.State[i], v, from)
	}
	if isLogging {
		vectorCount := 1 + len(task.state)
		for i, saved := range task.savedRows[tableIndex*vectorCount:][:vectorCount] {
			saved.Slice(from, to).Copy(c.packed.Slice(i*n, (i+1)*n))
		}
	}
	c.setScratch(n)
	task.rule.Update(c)
	if isLogging && !c.W.IsFinite() {
		s.undo.hasNonFiniteRow.Store(true)
	}
	g.scatter(s.W, c.W, from)
	for i, v := range task.state {
		g.scatter(v, c.State[i], from)
	}
}
