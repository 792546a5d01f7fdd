package spec

import (
	"fmt"
	"slices"
	"strings"
)

// A Parameter declares an argument that an item accepts.
type Parameter struct {
	// Names is the parameter's name, followed by any aliases.
	Names []string
	// IsFlag makes the name alone, without a value, mean "true".
	IsFlag bool
}

// A Binding assigns Value to the parameter at Index.
type Binding struct {
	Index int
	Value string
}

// Bind matches args to parameters, and returns the bindings in the order of args.
// An argument without a key is either the name of a flag or, among the first
// maxPositional arguments, the value of the parameter at the same index.
func Bind(parameters []Parameter, maxPositional int, args []Arg) ([]Binding, error) {
	var bindings []Binding
	for position, arg := range args {
		index, value := findParameter(parameters, arg.Key), arg.Value
		switch flagIndex := findParameter(parameters, arg.Value); {
		case arg.Key != "":
			if index < 0 {
				return nil, fmt.Errorf("unknown setting %q; %s", arg.Key, formatChoices(parameters))
			}
		case flagIndex >= 0 && parameters[flagIndex].IsFlag:
			index, value = flagIndex, "true"
		case position < min(maxPositional, len(parameters)):
			index = position
		default:
			return nil, fmt.Errorf("too many arguments: %q needs the name of a setting; %s", arg.Value, formatChoices(parameters))
		}
		if slices.ContainsFunc(bindings, func(b Binding) bool { return b.Index == index }) {
			return nil, fmt.Errorf("%s is given twice", parameters[index].Names[0])
		}
		bindings = append(bindings, Binding{index, value})
	}
	return bindings, nil
}

// findParameter returns the index of the parameter with the given name, or -1. It tries
// an exact match before a lower-case one, because Eve has both k and K.
func findParameter(parameters []Parameter, name string) int {
	for _, candidate := range []string{name, strings.ToLower(name)} {
		if i := slices.IndexFunc(parameters, func(p Parameter) bool { return slices.Contains(p.Names, candidate) }); i >= 0 {
			return i
		}
	}
	return -1
}

func formatChoices(parameters []Parameter) string {
	if len(parameters) == 0 {
		return "expected no arguments"
	}
	names := make([]string, len(parameters))
	for i, p := range parameters {
		names[i] = p.Names[0]
	}
	return "choose from " + strings.Join(names, ", ")
}
