package main

import (
	"context"
	"time"
)

// shutdownTimeout is how long a command may take to remove its uncommitted files after a signal. With the
// time that the process needs to exit, it stays within a second.
const shutdownTimeout = 700 * time.Millisecond

const interruptedMessage = "deltaload: interrupted; what was committed stands, and a rerun does the rest"

// runWithShutdownTimeout is run, but returns at most shutdownTimeout after ctx ends, even if the command is
// blocked in a call that cannot be cancelled. The caller must then exit, which is as safe as a crash at any moment.
func (a *app) runWithShutdownTimeout(ctx context.Context, args []string) int {
	// Both goroutines may send, and the first status counts.
	exitStatus := make(chan int, 2)
	go func() { exitStatus <- a.run(ctx, args) }()
	context.AfterFunc(ctx, func() {
		time.Sleep(shutdownTimeout)
		if a.isWatching.Load() {
			exitStatus <- exitDone
			return
		}
		// stderr may be the call that blocks.
		time.AfterFunc(shutdownTimeout/10, func() { exitStatus <- exitFailed })
		a.say(interruptedMessage)
	})
	return <-exitStatus
}
