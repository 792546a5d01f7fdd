package optim

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/descent/descent/internal/spec"
)

// Progress is a position in a training run.
type Progress struct {
	Step          int // the number of completed steps
	StepsPerEpoch int
	TotalSteps    int
}

// getCompletedFraction returns the completed fraction of the run.
func (p Progress) getCompletedFraction() float64 {
	return min(float64(p.Step)/float64(max(p.TotalSteps, 1)), 1)
}

func (p Progress) getEpoch() int { return p.Step / max(p.StepsPerEpoch, 1) }

// A Schedule scales the learning rate. It is a pure function of the progress, so it has
// no state to save in a checkpoint.
type Schedule interface {
	Factor(p Progress) float64
}

// A PlateauSchedule also depends on the number of epochs without improvement.
type PlateauSchedule interface {
	Schedule
	// PlateauFactor is called after each epoch with the number of epochs since the best loss.
	// The learning rate of all later steps is multiplied by the result.
	PlateauFactor(epochsSinceBest int) float64
}

// ScheduleFunc is a [Schedule] written as a function.
type ScheduleFunc func(p Progress) float64

// Factor implements [Schedule].
func (f ScheduleFunc) Factor(p Progress) float64 { return f(p) }

func (f ScheduleFunc) String() string { return "custom" }

// A builtinSchedule is a schedule with a spec. Its factor is NaN if its arguments are invalid.
type builtinSchedule struct {
	spec    string
	isValid bool
	factor  ScheduleFunc
}

func (s builtinSchedule) String() string { return s.spec }

func (s builtinSchedule) Factor(progress Progress) float64 {
	if !s.isValid {
		return math.NaN()
	}
	return s.factor(progress)
}

func isFraction(x float64) bool { return x > 0 && x <= 1 }

// StepDecay multiplies the rate by gamma, which is in (0, 1], after every interval epochs.
func StepDecay(interval int, gamma float64) Schedule {
	return builtinSchedule{fmt.Sprintf("step(%d,gamma=%v)", interval, gamma), interval > 0 && isFraction(gamma), func(p Progress) float64 {
		return math.Pow(gamma, float64(p.getEpoch()/interval))
	}}
}

// Exponential multiplies the rate by gamma, which is in (0, 1], after each epoch.
func Exponential(gamma float64) Schedule {
	schedule := StepDecay(1, gamma).(builtinSchedule)
	schedule.spec = fmt.Sprintf("exponential(%v)", gamma)
	return schedule
}

// interpolateCosine interpolates from a at x = 0 to b at x = 1 along half a cosine period.
func interpolateCosine(a, b, x float64) float64 { return b + (a-b)*(1+math.Cos(math.Pi*x))/2 }

// Cosine is cosine annealing: the factor decreases from 1 to floor over the run.
func Cosine(floor float64) Schedule {
	return builtinSchedule{fmt.Sprintf("cosine(floor=%v)", floor), floor >= 0 && floor <= 1, func(p Progress) float64 {
		return interpolateCosine(1, floor, p.getCompletedFraction())
	}}
}

// Warmup increases the factor linearly from 1/steps at the first step to 1.
func Warmup(steps int) Schedule {
	return builtinSchedule{fmt.Sprintf("warmup(%d)", steps), steps > 0, func(p Progress) float64 {
		return min(float64(p.Step+1)/float64(steps), 1)
	}}
}

// OneCycle increases the factor from 1/25 to 1 during the fraction rise of the run, and
// then decreases it to 1/250,000, as PyTorch's OneCycleLR does. It does not change the momentum.
func OneCycle(rise float64) Schedule {
	return builtinSchedule{fmt.Sprintf("onecycle(rise=%v)", rise), rise > 0 && rise < 1, func(p Progress) float64 {
		const initialFactor, finalFactor = 1.0 / 25, 1.0 / 25e4
		step, peak, end := float64(p.Step), max(rise*float64(p.TotalSteps)-1, 0), float64(p.TotalSteps-1)
		if step < peak {
			return interpolateCosine(initialFactor, 1, step/peak)
		}
		return interpolateCosine(1, finalFactor, min((step-peak)/max(end-peak, 1), 1))
	}}
}

type reduceOnPlateau struct {
	builtinSchedule
	patience int
	gamma    float64
}

// Plateau multiplies the rate by gamma, which is in (0, 1], whenever more than
// patience epochs pass without a new best loss or a reduction.
func Plateau(patience int, gamma float64) Schedule {
	name := fmt.Sprintf("plateau(patience=%d,gamma=%v)", patience, gamma)
	return reduceOnPlateau{builtinSchedule{name, patience >= 0 && isFraction(gamma), func(Progress) float64 { return 1 }}, patience, gamma}
}

func (p reduceOnPlateau) PlateauFactor(epochsSinceBest int) float64 {
	if p.isValid && epochsSinceBest > 0 && epochsSinceBest%(p.patience+1) == 0 {
		return p.gamma
	}
	return 1
}

// Schedules is the product of several schedules, such as a warm-up and a cosine.
type Schedules []Schedule

// Factor implements [Schedule].
func (schedules Schedules) Factor(p Progress) float64 {
	factor := 1.0
	for _, s := range schedules {
		if s != nil {
			factor *= s.Factor(p)
		}
	}
	return factor
}

// PlateauFactor implements [PlateauSchedule].
func (schedules Schedules) PlateauFactor(epochsSinceBest int) float64 {
	factor := 1.0
	for _, s := range schedules {
		if plateau, ok := s.(PlateauSchedule); ok {
			factor *= plateau.PlateauFactor(epochsSinceBest)
		}
	}
	return factor
}

// String returns the spec that [ParseSchedule] reads.
func (schedules Schedules) String() string {
	specs := make([]string, len(schedules))
	for i, s := range schedules {
		specs[i] = fmt.Sprintf("%T", s)
		if _, ok := s.(fmt.Stringer); ok {
			specs[i] = fmt.Sprint(s)
		}
	}
	return strings.Join(specs, " ")
}

func listScheduleFactories() []spec.Factory[Schedule] {
	type args = *spec.Arguments
	return []spec.Factory[Schedule]{
		{Usage: "step(every,gamma=0.1)", Build: func(a args) Schedule { return StepDecay(a.Int("every", 1), a.Float("gamma")) }},
		{Usage: "exponential(gamma)", Build: func(a args) Schedule { return Exponential(a.Float("gamma")) }},
		{Usage: "cosine(floor=0)", Build: func(a args) Schedule { return Cosine(a.Float("floor")) }},
		{Usage: "warmup(steps)", Build: func(a args) Schedule { return Warmup(a.Int("steps", 1)) }},
		{Usage: "onecycle(rise=0.3)", Build: func(a args) Schedule { return OneCycle(a.Float("rise")) }},
		{Usage: "plateau(patience=2,gamma=0.1)", Build: func(a args) Schedule { return Plateau(a.Int("patience", 0), a.Float("gamma")) }},
	}
}

// ScheduleSpecs returns the usage of each schedule that [ParseSchedule] accepts.
func ScheduleSpecs() []string { return spec.ListUsages(listScheduleFactories()) }

// ParseSchedule reads one schedule or several, such as "warmup(100) cosine".
func ParseSchedule(text string) (Schedule, error) {
	items, err := spec.Parse(text)
	if err == nil && len(items) == 0 {
		err = errors.New("the spec is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("schedule: %w", err)
	}
	schedules := make(Schedules, len(items))
	for i, item := range items {
		schedules[i], err = spec.Build(listScheduleFactories(), "schedule", item)
		if err != nil {
			return nil, err
		}
		if math.IsNaN(schedules[i].Factor(Progress{})) {
			return nil, fmt.Errorf("schedule %v: gamma, floor and rise must lie between 0 and 1", schedules[i])
		}
	}
	return schedules, nil
}
