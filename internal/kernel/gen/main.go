// Command gen writes the amd64 assembly of package kernel.
//
// Each kernel is described once, against the small vector language of
// [target], and emitted for each precision of the chosen instruction set.
package main

import (
	"flag"
	"fmt"
	"go/format"
	"log"
	"os"
	"regexp"
	"strings"

	"github.com/mmcloughlin/avo/build"
)

const constraint = "!purego"

func main() {
	isa := flag.String("isa", "", "instruction set: AVX2 or AVX512")
	flag.Parse()
	if err := generate(*isa); err != nil {
		log.Fatal(err)
	}
}

func generate(isa string) error {
	width, ok := map[string]int{"AVX2": 32, "AVX512": 64}[isa]
	if !ok {
		return fmt.Errorf("unknown instruction set %q", isa)
	}
	build.ConstraintExpr(constraint)

	var installers strings.Builder
	for _, size := range []int{4, 8} {
		t := newTarget(isa, width, size)
		t.arithmetic()
		t.transcendentals()
		t.updates()
		t.reductions()
		t.copies()
		t.tiles()
		t.sparse()
		t.pools()
		t.random()
		fmt.Fprintf(&installers, "\nfunc install%s(k *Set[%s]) {\nk.Name, k.lanes = %q, %d\n%s\n}\n",
			t.suffix(), t.goType(), isa, t.lanes(), strings.Join(t.installs, "\n"))
	}

	base := "../" + strings.ToLower(isa)
	for name, value := range map[string]string{"out": base + "_amd64.s", "stubs": base + "_amd64.go", "pkg": "kernel"} {
		if err := flag.Set(name, value); err != nil {
			return err
		}
	}
	build.Generate()
	if err := appendSource(base+"_amd64.go", installers.String()); err != nil {
		return err
	}
	if isa == "AVX2" {
		return checkSixteenRegisters(base + "_amd64.s")
	}
	return nil
}

func appendSource(path, source string) error {
	head, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	whole, err := format.Source(append(head, source...))
	if err != nil {
		return err
	}
	return os.WriteFile(path, whole, 0o644)
}

// checkSixteenRegisters guards against avo's allocator, which under pressure
// hands out registers that only AVX-512 processors have.
func checkSixteenRegisters(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if name := regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`).Find(text); name != nil {
		return fmt.Errorf("%s uses %s, which AVX2 lacks", path, name)
	}
	return nil
}
