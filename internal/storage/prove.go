package storage

import (
	"context"
	"errors"
	"fmt"
)

// ErrNoConditionalPut means that a store cannot safely hold a table.
var ErrNoConditionalPut = errors.New("the server does not honour put-if-absent (If-None-Match), so commits could overwrite each other; upgrade it, or keep the table elsewhere")

// ProveConditionalPut makes sure that the store refuses to put over an existing
// object, on which every commit relies. In a bucket it leaves a small object
// under name, and costs one request once that is there.
func ProveConditionalPut(ctx context.Context, store Store, name string) error {
	if !Remote(store) {
		return nil
	}
	for range 2 {
		err := Put(ctx, store, name, []byte("deltaload tests put-if-absent on this object.\n"), IfAbsent)
		if errors.Is(err, ErrExist) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("testing put-if-absent: %w", err)
		}
	}
	return fmt.Errorf("%s: %w", store.Location(), ErrNoConditionalPut)
}
