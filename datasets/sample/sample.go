// Package sample embeds a subset of MNIST, so that programs can train offline.
// Only programs that import it include its 2 MB.
//
// MNIST was made by Yann LeCun, Corinna Cortes and Christopher Burges from
// NIST's databases, and is commonly distributed under CC BY-SA 3.0
// (https://creativecommons.org/licenses/by-sa/3.0/). The files here are its
// first images and labels, unchanged, and are under the same terms.
package sample

import (
	"embed"

	"github.com/descent/descent/datasets"
)

//go:embed *-ubyte.gz
var files embed.FS

// Source returns the sample, to be split or prepared in other ways.
func Source() (*datasets.Source, error) { return datasets.ReadFS(files, datasets.Options{}) }

// MNIST returns 10,000 training and 2,000 test images of handwritten digits.
func MNIST() (train, test *datasets.Set, err error) {
	source, err := Source()
	if err != nil {
		return nil, nil, err
	}
	data, err := source.Prepare(datasets.Split{})
	if err != nil {
		return nil, nil, err
	}
	return data.Train, data.Test, nil
}
