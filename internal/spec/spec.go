// Package spec parses the notation that names models, methods and schedules:
//
//	conv(6,5,pad=2) relu flatten dense(10)
//	eve(lr=0.002, beta1=0.8)
package spec

import (
	"fmt"
	"regexp"
	"strings"
)

// Limits on a spec, far above any real one.
const (
	maxLength = 1 << 16
	maxDepth  = 16
)

// An Item is a name, in lower case, with the text in the parentheses that follow it.
type Item struct {
	Name string
	Body string
}

// An Arg is a value, with its key if one was given.
type Arg struct{ Key, Value string }

var namePattern = regexp.MustCompile(`^([\w-]+)\s*`)

// Parse reads items that are separated by spaces or commas.
func Parse(text string) ([]Item, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("the spec has %d bytes, which exceeds the limit of %d", len(text), maxLength)
	}
	var items []Item
	for rest := strings.TrimSpace(text); rest != ""; rest = strings.TrimLeft(rest, ", \t\r\n") {
		match := namePattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("expected a name, or name(arguments), at %.40q", rest)
		}
		item := Item{Name: strings.ToLower(match[1])}
		rest = rest[len(match[0]):]
		if strings.HasPrefix(rest, "(") {
			end, err := findClosingParenthesis(rest)
			if err != nil {
				return nil, err
			}
			item.Body, rest = rest[1:end], rest[end+1:]
		}
		items = append(items, item)
	}
	return items, nil
}

// findClosingParenthesis returns the index of the parenthesis that matches text[0].
func findClosingParenthesis(text string) (int, error) {
	depth := 0
	for i, c := range text {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			return i, nil
		}
		if depth > maxDepth {
			return 0, fmt.Errorf("parentheses nest deeper than the limit of %d", maxDepth)
		}
	}
	return 0, fmt.Errorf("the parenthesis at %.40q is not closed", text)
}

// ReplaceItems replaces every name(...) in a spec, at any depth.
func ReplaceItems(text, name, replacement string) string {
	before, _, found := strings.Cut(text, name+"(")
	if !found {
		return text
	}
	rest := text[len(before)+len(name):]
	end, err := findClosingParenthesis(rest)
	if err != nil {
		return text
	}
	return before + replacement + ReplaceItems(rest[end+1:], name, replacement)
}

// ParseOne reads a single item.
func ParseOne(text string) (Item, error) {
	items, err := Parse(text)
	if err != nil {
		return Item{}, err
	}
	if len(items) != 1 {
		return Item{}, fmt.Errorf("expected one name, with any settings in parentheses, in %q", text)
	}
	return items[0], nil
}

// Args reads the body as a list of arguments.
func (item Item) Args() (args []Arg) {
	for field := range strings.SplitSeq(item.Body, ",") {
		key, value, hasKey := strings.Cut(field, "=")
		if !hasKey {
			key, value = "", key
		}
		value = strings.TrimSpace(value)
		if hasKey || value != "" {
			args = append(args, Arg{strings.TrimSpace(key), value})
		}
	}
	return args
}

// String is the inverse of Parse.
func (item Item) String() string {
	if item.Body == "" {
		return item.Name
	}
	return item.Name + "(" + item.Body + ")"
}
