package memory

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

func TestAdviseHugePagesMarksTheMapping(t *testing.T) {
	if _, err := os.Stat("/sys/kernel/mm/transparent_hugepage"); err != nil {
		t.Skip("the kernel has no transparent huge pages")
	}
	data := make([]float32, 9<<20)[3:]
	AdviseHugePages(data)
	AdviseHugePages([]float64(nil))
	mappings, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	address, containsData := uintptr(unsafe.Pointer(&data[len(data)/2])), false
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil {
			containsData = start <= address && address < end
		} else if containsData && strings.HasPrefix(line, "VmFlags:") && slices.Contains(strings.Fields(line), "hg") {
			runtime.KeepAlive(data)
			return
		}
	}
	t.Error("the mapping of the slice lacks the flag hg")
}
