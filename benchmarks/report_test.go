package benchmarks_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/descent/descent/benchmarks"
	"github.com/descent/descent/optim"
)

// injectionName is both a spreadsheet formula and HTML with a script.
const injectionName = `=1+1 <img src=x onerror="document.title='run'">`

func runAllMethods(t *testing.T) *benchmarks.Results {
	s := newTestStudy("adam(1e300)")
	for _, method := range optim.Methods() {
		s.Methods = append(s.Methods, must(benchmarks.Entries(method.Describe().Name))...)
	}
	s.Seeds, s.Trials, s.Problem.Epochs, s.Problem.Name, s.Methods[0].Name = 2, 2, 1, injectionName, injectionName
	return must(s.Run(t.Context()))
}

func TestSummaryEscapesFormulas(t *testing.T) {
	var summary bytes.Buffer
	if err := runAllMethods(t).WriteCSV(&summary); err != nil {
		t.Fatal(err)
	}
	rows := must(csv.NewReader(&summary).ReadAll())
	if last := rows[len(rows)-1]; len(rows) != 2+len(optim.Methods()) || last[1] != "'"+injectionName || last[5] != "2" {
		t.Errorf("got %d rows ending with %q, expected one per method, ending with the escaped name and 2 diverged runs", len(rows), last)
	}
}

func TestReportInBrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	var page bytes.Buffer
	if err := runAllMethods(t).WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	page.WriteString(`<script>onload = () => {
		const countVisibleSeries = () => [...document.querySelectorAll("figure:first-child .series")].filter(s => getComputedStyle(s).display != "none").length;
		const observed = [countVisibleSeries()];
		for (const control of ["#legend input", "#all", "#none"]) {
			document.querySelector(control).click();
			observed.push(countVisibleSeries());
		}
		document.body.textContent = "observed " + [...observed, document.querySelectorAll("figure").length, document.images.length,
			performance.getEntriesByType("resource").length, document.documentElement.scrollWidth <= innerWidth];
	}</script>`)
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "report.html"), page.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --window-size=500,800 --dump-dom")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom := must(exec.CommandContext(t.Context(), browser, append(args, "--user-data-dir="+directory, "file://"+directory+"/report.html")...).Output())
	_, observed, _ := strings.Cut(string(dom), "<body>observed ")
	if expected := fmt.Sprintf("10,9,%d,0,7,0,0,true<", len(optim.Methods())); !strings.HasPrefix(observed, expected) {
		t.Errorf("got the page state %q, expected %q", observed, expected)
	}
}
