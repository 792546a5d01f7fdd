package spec

import (
	"fmt"
	"strings"
)

// IntPair returns two integers that are at least minimum, written as 3x5, or as 3 for 3x3.
func (a *Arguments) IntPair(name string, minimum int) (pair [2]int) {
	first, second, isPair := strings.Cut(strings.ToLower(a.values[name]), "x")
	if !isPair {
		n := a.Int(name, minimum)
		return [2]int{n, n}
	}
	for i, text := range []string{first, second} {
		element := Arguments{values: map[string]string{name: strings.TrimSpace(text)}}
		pair[i] = element.Int(name, minimum)
		if element.err != nil {
			a.Errorf("%w", element.err)
		}
	}
	return pair
}

// FormatPair is the inverse of [Arguments.IntPair].
func FormatPair(pair [2]int) string {
	if pair[0] == pair[1] {
		return fmt.Sprint(pair[0])
	}
	return fmt.Sprintf("%dx%d", pair[0], pair[1])
}
