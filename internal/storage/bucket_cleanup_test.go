package storage

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestCleanupRequestEndsSoonAfterItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		cleanupCtx, stop := newCleanupContext(ctx)
		defer stop()
		start := time.Now()
		<-cleanupCtx.Done()
		if elapsed := time.Since(start); elapsed == 0 || elapsed > time.Second/2 {
			t.Errorf("the context ended after %s, expected a grace period of at most half a second", elapsed)
		}
	})
}
