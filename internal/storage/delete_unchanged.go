package storage

import (
	"context"
	"errors"
	"net/http"

	"github.com/deltaload/deltaload/internal/storage/cloud"
)

// DeleteIfUnchanged deletes an object only if it is still the given revision, and else returns ErrChanged.
func DeleteIfUnchanged(ctx context.Context, store Store, object Object) error {
	switch store := store.(type) {
	case *Local:
		return store.deleteIfUnchanged(ctx, object)
	case *bucket:
		return store.deleteIfUnchanged(ctx, object)
	case Wrapper:
		return store.Deleting(object.Name, func() error { return DeleteIfUnchanged(ctx, store.Unwrap(), object) })
	}
	return errors.ErrUnsupported
}

func (b *bucket) deleteIfUnchanged(ctx context.Context, object Object) error {
	key, err := b.key(object.Name)
	if err != nil {
		return err
	}
	// The look gives the tag, and is the only guard on a server that ignores conditions.
	now, err := b.head(ctx, key)
	if err == nil && !object.SameRevision(b.describe(key, now)) {
		err = ErrChanged
	} else if err == nil {
		err = b.checkMissing(ctx, b.deleteRevision(ctx, key, now.Tag))
	}
	if cloud.Status(err) == http.StatusPreconditionFailed {
		err = ErrChanged
	}
	return b.failure(ctx, "delete", key, err)
}
