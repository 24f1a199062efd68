package main

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

// blockedWriter cancels a command at its first write, and then blocks until released is closed.
type blockedWriter struct {
	cancel   context.CancelFunc
	released chan struct{}
}

func (w blockedWriter) Write([]byte) (int, error) {
	w.cancel()
	<-w.released
	return 0, io.ErrClosedPipe
}

func TestBlockedCommandEndsWithinASecondOfASignal(t *testing.T) {
	t.Chdir(t.TempDir())
	for command, expectedStatus := range map[string]int{"copy": exitFailed, "watch": exitDone} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			output := blockedWriter{cancel, make(chan struct{})}
			defer close(output.released)
			start := time.Now()
			status := (&app{stdout: output, stderr: output}).runWithShutdownTimeout(ctx, []string{command, "missing", "t"})
			if elapsed := time.Since(start); status != expectedStatus || elapsed >= time.Second {
				t.Errorf("%s exited with %d after %s, expected %d within a second", command, status, elapsed, expectedStatus)
			}
		})
	}
}
