package optim

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/descent/descent/internal/numeric"
)

// A Setting is a named hyperparameter. It points to a field of a method.
type Setting struct {
	names      []string // the name, followed by any aliases
	field      any      // a *float64, *int, *bool or *string
	validRange Range
	choices    []string
}

// A Range is the interval of a setting's valid values. It never contains NaN or Inf.
type Range struct {
	Min, Max         float64
	OpenMin, OpenMax bool // whether that bound is excluded
}

// Positive is the range of numbers above zero.
func Positive() Range { return Range{Max: math.Inf(1), OpenMin: true} }

// AtLeast is the range of numbers that are at least minimum.
func AtLeast(minimum float64) Range { return Range{Min: minimum, Max: math.Inf(1)} }

// Decay is the range of a moving average's decay: at least 0 and below 1.
func Decay() Range { return Range{Max: 1, OpenMax: true} }

func (r Range) contains(x float64) bool {
	return numeric.IsFinite(x) && (x > r.Min || x == r.Min && !r.OpenMin) && (x < r.Max || x == r.Max && !r.OpenMax)
}

// String describes the range in words.
func (r Range) String() string {
	var bounds []string
	if numeric.IsFinite(r.Min) {
		bounds = append(bounds, fmt.Sprint(map[bool]string{false: "at least ", true: "above "}[r.OpenMin], r.Min))
	}
	if numeric.IsFinite(r.Max) {
		bounds = append(bounds, fmt.Sprint(map[bool]string{false: "at most ", true: "below "}[r.OpenMax], r.Max))
	} else {
		bounds = append(bounds, "finite")
	}
	return strings.Join(bounds, " and ")
}

const rateName = "lr"

// Rate returns the setting "lr", from which [Step.Rate] is computed.
func Rate(p *float64) Setting { return Number(rateName, p, AtLeast(0)) }

// Number returns a numeric setting.
func Number(name string, p *float64, validRange Range) Setting {
	return Setting{names: []string{name}, field: p, validRange: validRange}
}

// Flag returns a setting that is true or false.
func Flag(name string, p *bool) Setting { return Setting{names: []string{name}, field: p} }

// Integer returns a setting that is an integer.
func Integer(name string, p *int, validRange Range) Setting {
	return Setting{names: []string{name}, field: p, validRange: validRange}
}

// Choice returns a setting that is one of choices, which must be in lower case.
func Choice(name string, p *string, choices ...string) Setting {
	return Setting{names: []string{name}, field: p, choices: choices}
}

func (s Setting) isFlag() bool {
	_, ok := s.field.(*bool)
	return ok
}

// withAlias adds the name that other libraries use for the setting.
func (s Setting) withAlias(alias string) Setting {
	s.names = append(s.names, alias)
	return s
}

// Name returns the setting's name in a spec.
func (s Setting) Name() string { return s.names[0] }

// Value returns the setting's current value in spec syntax.
func (s Setting) Value() string { return fmt.Sprint(reflect.ValueOf(s.field).Elem()) }

func (s Setting) parseValue(text string) (err error) {
	var expected string
	switch p := s.field.(type) {
	case *float64:
		*p, err = strconv.ParseFloat(text, 64)
		expected = "a number"
	case *int:
		*p, err = strconv.Atoi(text)
		expected = "an integer"
	case *bool:
		*p, err = strconv.ParseBool(text)
		expected = "true or false"
	case *string:
		*p = strings.ToLower(text)
	}
	if err != nil {
		return fmt.Errorf("%s must be %s, not %q", s.Name(), expected, text)
	}
	return nil
}

func (s Setting) checkValue() error {
	ok, expected := true, s.validRange.String()
	switch p := s.field.(type) {
	case *float64:
		ok = s.validRange.contains(*p)
	case *int:
		ok = s.validRange.contains(float64(*p))
	case *string:
		ok, expected = slices.Contains(s.choices, *p), "one of "+strings.Join(s.choices, ", ")
	}
	if !ok {
		return fmt.Errorf("%s must be %s, not %s", s.Name(), expected, s.Value())
	}
	return nil
}

func newWeightDecaySetting(p *float64) Setting { return Number("weight_decay", p, AtLeast(0)) }

// newEpsilonSetting returns the setting "eps". It must not underflow in float32,
// where a zero gradient would then give 0/0.
func newEpsilonSetting(p *float64) Setting { return Number("eps", p, AtLeast(1e-37)) }
