package spec

import (
	"slices"
	"strings"
	"testing"
)

func TestBind(t *testing.T) {
	parameters := []Parameter{{Names: []string{"k"}}, {Names: []string{"K"}}, {Names: []string{"gamma", "rho"}}, {Names: []string{"centered"}, IsFlag: true}}
	for body, expected := range map[string][]Binding{
		"":               nil,
		"1, 2":           {{0, "1"}, {1, "2"}},
		"K=1, k=2":       {{1, "1"}, {0, "2"}},
		"RHO=0.5":        {{2, "0.5"}},
		"Centered, 3":    {{3, "true"}, {1, "3"}},
		"centered=false": {{3, "false"}},
		"gamma":          {{0, "gamma"}},
	} {
		actual, err := Bind(parameters, 2, Item{Body: body}.Args())
		if err != nil || !slices.Equal(actual, expected) {
			t.Errorf("%q: got %v with error %v, expected %v", body, actual, err, expected)
		}
	}
	for body, expected := range map[string]string{
		"1, 2, 3":           `too many arguments: "3"`,
		"beta=1":            `unknown setting "beta"; choose from k, K, gamma, centered`,
		"gamma=1, rho=2":    "gamma is given twice",
		"1, k=2":            "k is given twice",
		"centered,centered": "centered is given twice",
	} {
		if _, err := Bind(parameters, 2, Item{Body: body}.Args()); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got the error %v, expected %q", body, err, expected)
		}
	}
}
