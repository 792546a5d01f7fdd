// The tests in this directory compile and run the Go snippets of the manual,
// verbatim, through the public API only. They are compatibility tests: when the
// manual changes a released snippet, add the new form and keep the old one.
//
// The package is named main so that the README's program needs no change.
package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var goBlockPattern = regexp.MustCompile("(?s)```go\n(.*?)```")

// readFiles returns the contents of the repository's files that match any pattern, by path.
func readFiles(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	repository, contents := os.DirFS(path.Join("..", "..")), map[string]string{}
	for _, pattern := range patterns {
		paths, err := fs.Glob(repository, pattern)
		check(t, err)
		for _, name := range paths {
			data, err := fs.ReadFile(repository, name)
			check(t, err)
			contents[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
		}
	}
	return contents
}

func removeWhitespace(text string) string { return strings.Join(strings.Fields(text), "") }

// containsSnippet reports whether source has the lines of snippet in order,
// ignoring whitespace and the snippet's comments. In snippet, "…" matches any text.
func containsSnippet(source, snippet string) bool {
	remainder := removeWhitespace(source)
	for line := range strings.Lines(snippet) {
		code, _, _ := strings.Cut(line, "// ")
		for fragment := range strings.SplitSeq(removeWhitespace(code), "…") {
			var found bool
			if _, remainder, found = strings.Cut(remainder, fragment); !found {
				return false
			}
		}
	}
	return true
}

func TestContainsSnippet(t *testing.T) {
	const source = "a := f(1,  2)\ncheck(a)\nb := g(a)\n"
	for snippet, expected := range map[string]bool{
		"a := f(1, 2) // comment\nb := g(a)": true,
		"a := f(…)":                          true,
		"a := f(1, 3)":                       false,
		"b := g(a)\na := f(1, 2)":            false,
	} {
		if actual := containsSnippet(source, snippet); actual != expected {
			t.Errorf("containsSnippet(%q) = %v, expected %v", snippet, actual, expected)
		}
	}
}

func TestEveryGoSnippetIsCompiled(t *testing.T) {
	patterns := []string{"internal/manualtest/*_test.go", "*/manual_test.go", "*/*example*_test.go", "examples/*/*.go"}
	var sources []string
	for _, source := range readFiles(t, patterns...) {
		sources = append(sources, source)
	}
	snippetCount := 0
	for name, page := range readFiles(t, "README.md", "docs/*.md") {
		for _, block := range goBlockPattern.FindAllStringSubmatch(page, -1) {
			snippetCount++
			if !slices.ContainsFunc(sources, func(source string) bool { return containsSnippet(source, block[1]) }) {
				t.Errorf("%s has a snippet that is in none of %q:\n%s", name, patterns, block[1])
			}
		}
	}
	if snippetCount == 0 {
		t.Error("found no Go snippet in the manual")
	}
}
