// Package fanout runs loops whose iterations can block or fail, such as decoding files, in parallel.
package fanout

import (
	"cmp"

	"golang.org/x/sync/errgroup"

	"github.com/descent/descent/internal/parallel"
)

// ForEach calls visit for 0 to count−1 in parallel. It returns the error of the
// lowest index, so that the result does not depend on scheduling.
func ForEach(count int, visit func(i int) error) error {
	errs := make([]error, min(count, parallel.ResolveThreadCount(0)))
	var group errgroup.Group
	for partition := range errs {
		group.Go(func() (err error) {
			start, end := parallel.PartitionRange(count, 1, partition, len(errs))
			for i := start; i < end && err == nil; i++ {
				err = visit(i)
			}
			errs[partition] = err
			return err
		})
	}
	if group.Wait() == nil {
		return nil
	}
	return cmp.Or(errs...)
}
