package optim

import (
	"math"
	"time"

	"github.com/descent/descent/internal/parallel"
)

// Descend calls Evaluate at W and then Apply, which is the whole step of most methods.
func (s *Step) Descend(rule Rule, state ...string) error {
	if err := s.Evaluate(s.W); err != nil {
		return err
	}
	s.Apply(rule, state...)
	return nil
}

// A Rule updates each weight independently of the others.
type Rule interface {
	// Update may be called from several goroutines at once, on different chunks.
	Update(c *Chunk)
}

// A Chunk is a range of the weights, with the matching ranges of the gradient
// and the state. It is short enough to stay in the L1 cache during an Update.
type Chunk struct {
	W, Grad Vector
	State   []Vector  // in the order of the names given to Apply
	Scratch [2]Vector // temporaries
	Rate    float64
	T       int
	// IsSparse is set if the chunk holds rows of a table, in [Step.DescendSparse].
	IsSparse bool

	step        *Step
	scratch     Vector
	packed      Vector // the memory of W and State if IsSparse is set
	powers      []cachedPower
	squaredNorm float64  // accumulated by squaredNormTask
	_           [64]byte // padding that prevents false sharing between threads
}

type cachedPower struct{ base, value float64 }

// Scalar returns the value of [Step.Scalar].
func (c *Chunk) Scalar(name string) float64 {
	if p := c.step.scalars[c.step.prefix+name]; p != nil {
		return *p
	}
	return 0
}

// BiasCorrection returns 1 − βᵗ, the divisor that removes the bias of an
// exponential moving average with decay beta and an initial value of zero.
func (c *Chunk) BiasCorrection(beta float64) float64 {
	for _, p := range c.powers {
		if p.base == beta {
			return 1 - p.value
		}
	}
	p := cachedPower{beta, math.Pow(beta, float64(c.step.T))}
	c.powers = append(c.powers, p)
	return 1 - p.value
}

const chunkLength = 1024

// Apply runs rule on every chunk of the weights, in parallel. state names the
// vectors of [Chunk.State].
func (s *Step) Apply(rule Rule, state ...string) {
	task := &s.task
	task.rule, task.state = rule, task.state[:0]
	for _, name := range state {
		task.state = append(task.state, s.Vector(name))
	}
	parallel.Run(task, s.prepareTask(1+len(state)))
	s.weightDecay = 0
}

// prepareTask returns the number of threads for a pass over vectorCount vectors, and gives each a Chunk.
func (s *Step) prepareTask(vectorCount int) int {
	const weightsPerNanosecond = 12
	task := &s.task
	task.step = s
	if task.spanEnds == nil {
		task.spanEnds = s.computeSpanEnds()
	}
	task.spans = task.spans[:0]
	start, weightCount := 0, s.W.Len()
	for _, end := range task.spanEnds {
		task.spans, start = s.appendDenseSpans(task.spans, span{start, end}), end
	}
	for i := range s.tables {
		const gatherCost = 4 // relative to a contiguous element
		g := &s.tables[i]
		weightCount += gatherCost*g.values.Len() - g.RowCount*g.RowLength
	}
	threadCount := parallel.ChoosePartitionCount(time.Duration(weightCount*vectorCount/weightsPerNanosecond), s.threadCount)
	for len(task.chunks) < threadCount {
		task.chunks = append(task.chunks, &Chunk{step: s, scratch: s.W.Zeros(2 * min(chunkLength, s.W.Len()))})
	}
	return threadCount
}

// An updateTask applies a rule to all the weights, in parallel.
type updateTask struct {
	step     *Step
	rule     Rule
	state    []Vector
	chunks   []*Chunk // one per thread
	spanEnds []int    // the end offsets of the spans; each span is partitioned among the threads
	spans    []span   // those spans without the step's tables
	// savedRows, if not empty, receives the old rows of each table: those of W, then of each state vector.
	savedRows []Vector
}

// computeSpanEnds splits the point into spans, with a separate span for each large
// tensor. Partitioning each span makes a thread update the rows whose gradient it
// computed, which are still in its cache.
func (s *Step) computeSpanEnds() (ends []int) {
	end := 0
	for _, t := range getLayout(s.Problem) {
		end += t.size()
		if t.size() >= 16*chunkLength && end < s.W.Len() {
			ends = append(ends, end-t.size(), end)
		}
	}
	return append(ends, s.W.Len())
}

func (task *updateTask) RunPartition(part, parts int) {
	s, c := task.step, task.chunks[part]
	c.Rate, c.T, c.powers, c.State = s.Rate, s.T, c.powers[:0], append(c.State[:0], task.state...)
	c.IsSparse = false
	for _, dense := range task.spans {
		for from, to := dense.getPartition(part, parts); from < to; from += chunkLength {
			task.updateChunk(c, from, min(from+chunkLength, to))
		}
	}
	c.IsSparse = true
	for i := range s.tables {
		for from, to := (span{0, s.tables[i].values.Len()}).getPartition(part, parts); from < to; from += chunkLength {
			task.updateRows(c, i, from, min(from+chunkLength, to))
		}
	}
}

// A span is a range of indices in a vector.
type span struct{ start, end int }

func (s span) getPartition(part, parts int) (from, to int) {
	from, to = parallel.PartitionRange(s.end-s.start, 16, part, parts)
	return s.start + from, s.start + to
}

func (c *Chunk) setScratch(n int) {
	c.Scratch[0].setSlice(&c.scratch, 0, n)
	c.Scratch[1].setSlice(&c.scratch, n, 2*n)
}

func (task *updateTask) updateChunk(c *Chunk, from, to int) {
	s, n := task.step, to-from
	c.W.setSlice(&s.W, from, to)
	c.Grad.setSlice(&s.Grad, from, to)
	for i := range task.state {
		c.State[i].setSlice(&task.state[i], from, to)
	}
	c.setScratch(n)
	if s.weightDecay > 0 {
		c.W.Mix(1-s.Rate*s.weightDecay, 0, c.W)
	}
	task.rule.Update(c)
}
