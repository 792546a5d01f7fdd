package download_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/descent/descent/datasets/download"
)

func TestFetchFallsBackAndCaches(t *testing.T) {
	var valid bytes.Buffer
	writer := gzip.NewWriter(&valid)
	_, _ = writer.Write([]byte("digits"))
	_ = writer.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path.Dir(r.URL.Path) {
		case "/valid":
			_, _ = w.Write(valid.Bytes())
		case "/truncated":
			_, _ = w.Write(valid.Bytes()[:20])
		case "/unresponsive":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	fetcher := download.Fetcher{CacheDirectory: t.TempDir(), IdleTimeout: 500 * time.Millisecond}
	fetchFrom := func(mirrors ...string) (string, error) {
		dataset := download.Dataset{Name: "set", Files: []download.File{{Name: "a.gz", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("digits")))}}}
		for _, mirror := range mirrors {
			dataset.Mirrors = append(dataset.Mirrors, server.URL+"/"+mirror+"/")
		}
		return fetcher.Fetch(t.Context(), dataset)
	}

	_, err := fetchFrom("missing", "truncated")
	if entries, _ := os.ReadDir(fetcher.CacheDirectory); len(entries) > 0 || err == nil ||
		!strings.Contains(err.Error(), "wrong checksum); put a.gz, from") || !strings.HasSuffix(err.Error(), filepath.Join(fetcher.CacheDirectory, "set")) {
		t.Errorf("got the error %v, and the files %v", err, entries)
	}
	for _, mirrors := range [][]string{{"unresponsive", "truncated", "valid"}, {"missing"}} { // The second call reads the cache.
		directory, err := fetchFrom(mirrors...)
		if actual, _ := os.ReadFile(filepath.Join(directory, "a.gz")); err != nil || !bytes.Equal(actual, valid.Bytes()) {
			t.Errorf("from %v: got %q, with error %v", mirrors, actual, err)
		}
	}
}
