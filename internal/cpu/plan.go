package cpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/descent/descent/internal/ir"
	"github.com/descent/descent/internal/kernel"
	"github.com/descent/descent/internal/memory"
	"github.com/descent/descent/internal/parallel"
	"github.com/descent/descent/internal/shapes"
)

// A Plan computes the outputs of a graph from its inputs, in memory that the caller
// binds to each. It is not safe for concurrent use.
type Plan[T kernel.Float] struct {
	// inputs has a nil entry for each input that the plan does not read.
	inputs, outputs []*buffer[T]

	constantSteps []*step[T]
	steps         []*step[T] // the primal stage and then the tangent stage
	tangentSteps  []*step[T]

	arenaOffsets []arenaOffset[T]
	arenaSize    int
	isAllocated  bool
	scratchLen   int
	workspaces   []workspace[T]
}

// newPlan lowers a graph on which the required passes have run, and plans its memory.
func newPlan[T kernel.Float](g *ir.Graph) (*Plan[T], error) {
	p := &Plan[T]{inputs: make([]*buffer[T], len(g.Inputs))}
	l := &lowering[T]{kernels: kernel.GetDispatchTable[T](), values: make(map[*ir.Value]*storedValue[T], len(g.Nodes))}
	users, lastStage := g.FindUsers(), ir.PrimalStage
	for i, v := range g.Inputs {
		lastStage = max(lastStage, v.Stage)
		if len(users[v.ID]) > 0 {
			p.inputs[i] = l.lowerInput(v)
		}
	}
	for _, n := range slices.Concat(groupByStage(g.Nodes, func(n *ir.Node) ir.Stage { return n.Outputs[0].Stage })...) {
		if err := l.lowerNode(n); err != nil {
			return nil, err
		}
	}
	for _, v := range g.Outputs {
		p.outputs = append(p.outputs, l.lowerOutput(v, lastStage))
	}

	// A step can have an earlier stage than its node: it may copy an input of the node.
	stages := groupByStage(l.steps, func(s *step[T]) ir.Stage { return s.output.buffer.stage })
	p.constantSteps, p.tangentSteps = stages[ir.ConstantStage], stages[ir.TangentStage]
	p.steps = slices.Concat(stages[ir.PrimalStage], p.tangentSteps)
	offsets, arenaSize := assignOffsets(slices.Concat(stages...))
	p.arenaSize = arenaSize
	for b, offset := range offsets {
		p.arenaOffsets = append(p.arenaOffsets, arenaOffset[T]{b, offset})
	}
	for _, s := range l.steps {
		p.scratchLen = max(p.scratchLen, roundUpToCacheLine[T](s.scratchLen))
	}
	p.SetThreads(0)
	return p, nil
}

// groupByStage returns the items of each stage, in their original order.
func groupByStage[E any](items []E, getStage func(E) ir.Stage) [][]E {
	groups := make([][]E, ir.TangentStage+1)
	for _, item := range items {
		stage := getStage(item)
		groups[stage] = append(groups[stage], item)
	}
	return groups
}

// Bytes returns the size of the arena, which holds the intermediate results.
func (p *Plan[T]) Bytes() int { return p.arenaSize * kernel.SizeOf[T]() }

// Allocate allocates the arena and runs the constant stage, unless an earlier
// call has. It must succeed before the plan runs.
func (p *Plan[T]) Allocate() error {
	if p.isAllocated {
		return nil
	}
	total := p.arenaSize + parallel.ResolveThreadCount(0)*p.scratchLen
	for _, b := range p.outputs {
		total += b.size
	}
	if err := memory.Check("the plan", float64(total)*float64(kernel.SizeOf[T]())); err != nil {
		return err
	}
	p.bindArena(allocateAligned[T](p.arenaSize))
	err := p.runSteps(p.constantSteps)
	p.isAllocated = err == nil
	return err
}

// An arenaOffset is the position of a buffer in the arena.
type arenaOffset[T kernel.Float] struct {
	buffer *buffer[T]
	offset int
}

func (p *Plan[T]) bindArena(arena []T) {
	for _, a := range p.arenaOffsets {
		a.buffer.data = arena[a.offset:][:a.buffer.size]
	}
}

// SetThreads limits the threads that a run uses. Zero means GOMAXPROCS.
func (p *Plan[T]) SetThreads(n int) {
	threads := parallel.ResolveThreadCount(n)
	p.setPartitions(func(estimate time.Duration) int { return parallel.ChoosePartitionCount(estimate, threads) })
}

func (p *Plan[T]) setPartitions(countPartitions func(estimate time.Duration) int) {
	for _, steps := range [...][]*step[T]{p.constantSteps, p.steps} {
		for _, s := range steps {
			s.partitions, s.workspaces = countPartitions(s.estimate), &p.workspaces
		}
	}
}

// ReadsInput reports whether the outputs depend on input i after optimization.
func (p *Plan[T]) ReadsInput(i int) bool { return p.inputs[i] != nil }

// BindInput makes later runs read input i from data, which has the input's size.
func (p *Plan[T]) BindInput(i int, data []T) {
	if b := p.inputs[i]; b != nil {
		b.data = data[:b.size]
	}
}

// BindOutput makes later runs write output i to data, which has the output's size.
func (p *Plan[T]) BindOutput(i int, data []T) { p.outputs[i].data = data[:p.outputs[i].size] }

// Run computes the outputs. Every output, and every input that the plan reads, must
// be bound. No output may overlap another output or an input.
func (p *Plan[T]) Run() error { return p.runSteps(p.steps) }

// RunTangent runs only the tangent stage, which writes every output of a graph that has
// a tangent input. No other input may have changed since Run.
func (p *Plan[T]) RunTangent() error { return p.runSteps(p.tangentSteps) }

func (p *Plan[T]) runSteps(steps []*step[T]) error {
	for _, s := range steps {
		// Workspaces are allocated on demand, since SetThreads may lower the count after Compile.
		for len(p.workspaces) < s.partitions {
			p.workspaces = append(p.workspaces, workspace[T]{DispatchTable: kernel.GetDispatchTable[T](), scratch: allocateAligned[T](p.scratchLen)})
		}
		parallel.Run(s, s.partitions)
	}
	var firstErr error
	for i := range p.workspaces {
		w := &p.workspaces[i]
		if w.err != nil {
			firstErr, w.err = cmp.Or(firstErr, w.err), nil
		}
	}
	return firstErr
}

// Profile runs the plan runCount times and lists the steps with their mean durations.
func (p *Plan[T]) Profile(runCount int) (string, error) {
	elapsed := make([]time.Duration, len(p.steps))
	for range runCount {
		for i := range p.steps {
			start := time.Now()
			if err := p.runSteps(p.steps[i : i+1]); err != nil {
				return "", err
			}
			elapsed[i] += time.Since(start)
		}
	}
	return p.formatSteps(func(i int) string { return fmt.Sprintf("\t%.2f µs", elapsed[i].Seconds()*1e6/float64(runCount)) }), nil
}

// String lists the steps, one per line.
func (p *Plan[T]) String() string { return p.formatSteps(func(int) string { return "" }) }

func (p *Plan[T]) formatSteps(formatSuffix func(stepIndex int) string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for i, s := range p.steps {
		_, _ = fmt.Fprintf(table, "%s\t%s%s\n", s.name, shapes.Format(s.output.shape), formatSuffix(i))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	return text.String()
}
