package rewrite

import (
	"context"
	"slices"
	"sync/atomic"
)

// sortCancellable is slices.SortFunc that stops early, with the context's error, when ctx is done.
func sortCancellable[T any](ctx context.Context, values []T, compare func(a, b T) int) error {
	var cancelled atomic.Bool
	defer context.AfterFunc(ctx, func() { cancelled.Store(true) })()
	slices.SortFunc(values, func(a, b T) int {
		if cancelled.Load() {
			return 0 // equal elements sort in linear time
		}
		return compare(a, b)
	})
	return ctx.Err()
}
