package optim

import "strconv"

// LBFGS (Liu and Nocedal, 1989) is the limited-memory BFGS quasi-Newton method. It
// estimates H⁻¹g from the most recent updates s and gradient differences y, and
// then runs a line search for the strong Wolfe conditions.
//
// It needs a large batch. Both gradients of each y come from the same batch.
type LBFGS struct {
	// Rate is the initial step length of the line search.
	Rate float64
	// HistorySize is the number of (s, y) pairs that are kept.
	HistorySize int
}

// NewLBFGS returns the method with a rate of 1 and a history of 10.
func NewLBFGS() *LBFGS { return &LBFGS{Rate: 1, HistorySize: 10} }

// Describe implements [Method].
func (m *LBFGS) Describe() Description {
	return Description{
		Name: "lbfgs", Summary: "limited-memory BFGS with a strong Wolfe line search", BatchSize: largeBatchSize, RateRange: [2]float64{0.1, 3},
		UsesLoss: true, EvaluatesOtherPoints: true, UsesLineSearch: true,
		Settings: []Setting{Rate(&m.Rate), Integer("history", &m.HistorySize, Range{Min: 1, Max: 1000})},
	}
}

// Step implements [Method].
func (m *LBFGS) Step(s *Step) error {
	search, err := s.newLineSearch()
	if err != nil {
		return err
	}
	pairCount := s.Scalar("pairs") // the total number of pairs written to the ring buffer
	// If the quasi-Newton direction fails, reset the history and retry with steepest descent.
	for _, usableCount := range []int{int(*pairCount), 0} {
		m.computeDirection(search, usableCount)
		if !(search.computeSlope(s.Grad) < 0) {
			continue
		}
		found, err := search.searchStrongWolfe(s.Rate)
		if err != nil {
			return err
		}
		if found {
			*pairCount = float64(m.storePair(search, usableCount))
			search.acceptPoint()
		}
		if found || usableCount == 0 {
			break
		}
	}
	return nil
}

func (m *LBFGS) getPair(s *Step, i int) (update, gradChange Vector) {
	slot := strconv.Itoa(i % m.HistorySize)
	return s.Vector("s" + slot), s.Vector("y" + slot)
}

// computeDirection sets search.direction by the two-loop recursion.
func (m *LBFGS) computeDirection(search *lineSearch, pairCount int) {
	s, d := search.step, search.direction
	d.Affine(-1, s.Grad, 0)
	if pairCount == 0 {
		d.Affine(1/max(1, d.Norm()), d, 0)
		return
	}
	oldest := max(0, pairCount-m.HistorySize)
	alpha, curvature := make([]float64, pairCount-oldest), make([]float64, pairCount-oldest)
	for i := pairCount - 1; i >= oldest; i-- {
		update, gradChange := m.getPair(s, i)
		curvature[i-oldest] = update.Dot(gradChange)
		alpha[i-oldest] = update.Dot(d) / curvature[i-oldest]
		d.AddScaled(-alpha[i-oldest], gradChange)
	}
	_, newestGradChange := m.getPair(s, pairCount-1)
	d.Affine(curvature[pairCount-1-oldest]/newestGradChange.Dot(newestGradChange), d, 0)
	for i := oldest; i < pairCount; i++ {
		update, gradChange := m.getPair(s, i)
		d.AddScaled(alpha[i-oldest]-gradChange.Dot(d)/curvature[i-oldest], update)
	}
}

// storePair stores the (s, y) pair of the search's last point if it satisfies the
// curvature condition s·y > 0, and returns the new pair count.
func (m *LBFGS) storePair(search *lineSearch, pairCount int) int {
	s := search.step
	update, gradChange := search.direction, s.Scratch(lineSearchScratchCount)
	update.Sub(search.point, s.W)
	gradChange.Sub(search.grad, s.Grad)
	if !(update.Dot(gradChange) > 0 && gradChange.Dot(gradChange) > 0) {
		return pairCount
	}
	storedUpdate, storedGradChange := m.getPair(s, pairCount)
	storedUpdate.Copy(update)
	storedGradChange.Copy(gradChange)
	return pairCount + 1
}
