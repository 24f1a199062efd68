package storage

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/deltaload/deltaload/internal/storage/cloud"
)

// HonoursConditionalDelete reports whether DeleteIfUnchanged on store is atomic, so that it cannot delete a newer
// object of the same name. That is true of a local store. A bucket is probed once, with a hidden temporary object;
// the result is false if the credentials cannot write or delete that object. An error is not cached.
func HonoursConditionalDelete(ctx context.Context, store Store) (bool, error) {
	switch store := unwrapStore(store).(type) {
	case *Local:
		return true, nil
	case *bucket:
		return store.honoursConditionalDelete(ctx)
	}
	return false, nil
}

// probeCache holds the result of a capability probe, which is nil until a probe has completed.
type probeCache struct {
	mutex  sync.Mutex
	result *bool
}

func (b *bucket) honoursConditionalDelete(ctx context.Context) (bool, error) {
	cache := &b.conditionalDelete
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	if cache.result == nil {
		key := b.prefix + newTemporaryName()
		isHonoured, err := b.probeConditionalDelete(ctx, key)
		isRefused := cloud.Status(err) != 0 && !cloud.Transient(err)
		if err != nil && !isRefused {
			return false, fmt.Errorf("probing conditional deletes: %w", b.failure(ctx, "probe", key, err))
		}
		cache.result = &isHonoured
	}
	return *cache.result, nil
}

// probeConditionalDelete creates the object key, and deletes it first with a stale tag and then with its own.
func (b *bucket) probeConditionalDelete(ctx context.Context, key string) (isHonoured bool, err error) {
	content := []byte("deltaload tests conditional deletes on this object.\n")
	target := cloud.Target{Key: key, WriteID: rand.Text()}
	defer func() {
		if err != nil {
			cleanupCtx, cancel := newCleanupContext(ctx)
			defer cancel()
			_ = b.service.Delete(cleanupCtx, key, "") // a leftover object is hidden, so it is never loaded
		}
	}()
	if err := b.retry(ctx, func() error { return b.service.Put(ctx, target, content) }); err != nil {
		return false, err
	}
	object, err := b.head(ctx, key)
	if err != nil {
		return false, err
	}
	staleErr := b.deleteRevision(ctx, key, makeStaleTag(object.Tag))
	if cloud.Status(staleErr) != http.StatusPreconditionFailed {
		return false, staleErr
	}
	err = b.deleteRevision(ctx, key, object.Tag)
	// A retry finds no object if the reply to the first attempt was lost.
	if cloud.Status(err) == http.StatusNotFound {
		err = nil
	}
	return err == nil && object.Tag != "", err
}

// deleteRevision deletes the object key on the condition that it has tag.
func (b *bucket) deleteRevision(ctx context.Context, key, tag string) error {
	return b.retry(ctx, func() error { return b.service.Delete(ctx, key, tag) })
}

// makeStaleTag changes the last digit of an ETag or generation, so that the result is well formed but does not match.
func makeStaleTag(tag string) string {
	stem, hasSuffix := strings.CutSuffix(tag, "1")
	if hasSuffix {
		return stem + "2"
	}
	return tag[:max(len(tag)-1, 0)] + "1"
}
