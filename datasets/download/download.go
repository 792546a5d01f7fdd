// Package download fetches well-known data sets, once, into the user's cache.
package download

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/descent/descent/internal/atomicfile"
)

// A Dataset is a list of gzipped files and their mirrors.
type Dataset struct {
	Name string
	// Mirrors are tried in order. A file's name is appended to each.
	Mirrors []string
	Files   []File
}

// A File has the hexadecimal SHA-256 digest of its decompressed contents, since mirrors compress differently.
type File struct{ Name, SHA256 string }

// Find returns the data set named "mnist" or "fashion-mnist".
//
// MNIST is by Yann LeCun, Corinna Cortes and Christopher Burges, and is commonly distributed
// under CC BY-SA 3.0. Fashion-MNIST is by Zalando SE, under the MIT licence.
func Find(name string) (_ Dataset, ok bool) {
	listFiles := func(trainImages, trainLabels, testImages, testLabels string) []File {
		return []File{
			{"train-images-idx3-ubyte.gz", trainImages}, {"train-labels-idx1-ubyte.gz", trainLabels},
			{"t10k-images-idx3-ubyte.gz", testImages}, {"t10k-labels-idx1-ubyte.gz", testLabels},
		}
	}
	name = strings.ToLower(name)
	switch name {
	case "mnist":
		return Dataset{name, []string{
			"https://ossci-datasets.s3.amazonaws.com/mnist/",
			"https://storage.googleapis.com/cvdf-datasets/mnist/",
		}, listFiles(
			"ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
			"65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
			"0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
			"ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
		)}, true
	case "fashion-mnist":
		return Dataset{name, []string{
			"https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/",
			"http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
		}, listFiles(
			"c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
			"bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
			"5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
			"0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
		)}, true
	}
	return Dataset{}, false
}

// A Fetcher downloads data sets. The zero Fetcher is ready to use.
type Fetcher struct {
	// CacheDirectory has a subdirectory for each data set. The default is descent, in [os.UserCacheDir].
	CacheDirectory string
	// IdleTimeout is how long a mirror may send no data before the next is tried. The default is 20 seconds.
	IdleTimeout time.Duration
	// Progress, if set, returns a writer that receives each download's bytes as
	// they arrive, and is then closed. size is −1 if it is not known.
	Progress func(file string, size int64) io.WriteCloser
}

// maxFileBytes bounds the compressed and the decompressed size of a file.
const maxFileBytes = 256 << 20

// Fetch returns a data set's directory, after downloading any missing files.
// A file is written atomically, after its checksum is verified.
func (f Fetcher) Fetch(ctx context.Context, dataset Dataset) (string, error) {
	if f.CacheDirectory == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		f.CacheDirectory = filepath.Join(cache, "descent")
	}
	directory := filepath.Join(f.CacheDirectory, dataset.Name)
	missing := slices.DeleteFunc(slices.Clone(dataset.Files), func(file File) bool {
		path := filepath.Join(directory, file.Name)
		return fileExists(path) || fileExists(strings.TrimSuffix(path, ".gz"))
	})
	for i, file := range missing {
		data, err := f.downloadFromMirrors(ctx, dataset, file)
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		if err != nil {
			var names []string
			for _, file := range missing[i:] {
				names = append(names, file.Name)
			}
			return "", fmt.Errorf("cannot download %s (%w); put %s, from %s, in %s",
				dataset.Name, err, strings.Join(names, ", "), strings.Join(dataset.Mirrors, " or "), directory)
		}
		if err := cmp.Or(os.MkdirAll(directory, 0o777), atomicfile.WriteFile(filepath.Join(directory, file.Name), data)); err != nil {
			return "", err
		}
	}
	return directory, nil
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (f Fetcher) downloadFromMirrors(ctx context.Context, dataset Dataset, file File) (data []byte, err error) {
	err = errors.New("the data set has no mirrors")
	for _, mirror := range dataset.Mirrors {
		data, err = f.downloadURL(ctx, mirror+file.Name, file.Name)
		if err == nil {
			err = verifyChecksum(data, file.SHA256)
		}
		if err == nil {
			break
		}
	}
	return data, err
}

// A progressCallback is a writer that calls a function on each write.
type progressCallback func()

func (callback progressCallback) Write(p []byte) (int, error) {
	callback()
	return len(p), nil
}

func (f Fetcher) downloadURL(ctx context.Context, url, name string) ([]byte, error) {
	idleTimeout := cmp.Or(f.IdleTimeout, 20*time.Second)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(idleTimeout, func() { cancel(fmt.Errorf("no data received for %v", idleTimeout)) })
	defer timer.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true                              // avoids an idle connection and its goroutine
	request.Header.Set("Accept-Encoding", "identity") // keeps the transport from decompressing the file
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	var data bytes.Buffer
	writers := []io.Writer{&data, progressCallback(func() { timer.Reset(idleTimeout) })}
	if f.Progress != nil {
		progress := f.Progress(name, response.ContentLength)
		defer progress.Close()
		writers = append(writers, progress)
	}
	_, err = io.Copy(io.MultiWriter(writers...), io.LimitReader(response.Body, maxFileBytes))
	return data.Bytes(), err
}

func verifyChecksum(data []byte, expected string) error {
	hash := sha256.New()
	contents, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		_, err = io.Copy(hash, io.LimitReader(contents, maxFileBytes))
	}
	if err != nil || fmt.Sprintf("%x", hash.Sum(nil)) != expected {
		return errors.New("the downloaded file has the wrong checksum")
	}
	return nil
}
