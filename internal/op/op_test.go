package op_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/descent/descent/internal/op"
	"github.com/descent/descent/internal/op/optest"
)

// findPrimitiveTypes returns the names of this package's types that have a shape rule.
func findPrimitiveTypes(t *testing.T) (names []string) {
	t.Helper()
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv != nil && f.Name.Name == "InferShape" {
				names = append(names, strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*"))
			}
		}
	}
	slices.Sort(names)
	return names
}

func TestEveryPrimitiveHasATestCase(t *testing.T) {
	var covered []string
	for _, c := range optest.Cases() {
		covered = append(covered, reflect.Indirect(reflect.ValueOf(c.Primitive)).Type().Name())
	}
	slices.Sort(covered)
	covered = slices.Compact(covered)
	if expected := findPrimitiveTypes(t); !slices.Equal(covered, expected) {
		t.Errorf("optest.Cases covers %v, expected %v", covered, expected)
	}
}

func TestPostOrderVisitsSharedInputOnce(t *testing.T) {
	inputs := map[string][]string{"y": {"a", "b"}, "z": {"b", "c"}, "a": {"x"}, "b": {"x", "x"}}
	got := op.PostOrder([]string{"y", "z", "a"}, func(n string) []string { return inputs[n] })
	if expected := []string{"x", "a", "b", "y", "c", "z"}; !slices.Equal(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}
