package deltalog

import (
	"context"
	"iter"
	"sync"
)

// maxParallelReads hides the latency of a bucket without holding many files in memory.
const maxParallelReads = 32

// prefetch yields fetch's result for each key in order, working ahead in
// parallel. No fetch outlives the loop.
func prefetch[K, V any](ctx context.Context, keys []K, fetch func(context.Context, K) (V, error)) iter.Seq2[V, error] {
	type result struct {
		value V
		err   error
	}
	return func(yield func(V, error) bool) {
		if len(keys) == 1 && ctx.Err() == nil {
			yield(fetch(ctx, keys[0]))
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		var workers sync.WaitGroup
		defer workers.Wait()
		defer cancel()
		// Worker w takes every key at w plus a multiple of the number of workers.
		results := make([]chan result, min(len(keys), maxParallelReads))
		for w := range results {
			results[w] = make(chan result)
			workers.Go(func() {
				for i := w; i < len(keys) && ctx.Err() == nil; i += len(results) {
					value, err := fetch(ctx, keys[i])
					select {
					case results[w] <- result{value, err}:
					case <-ctx.Done():
					}
				}
			})
		}
		for i := range keys {
			select {
			case r := <-results[i%len(results)]:
				if !yield(r.value, r.err) {
					return
				}
			case <-ctx.Done():
				yield(*new(V), ctx.Err())
				return
			}
		}
	}
}
