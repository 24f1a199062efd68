package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/cmd/deltaload/internal/display"
	"github.com/deltaload/deltaload/ingest"
)

// The budget bounds decoding. This bounds the ledgers that are open at once.
const parallelCopies = 8

// copyAll runs each pipeline to its end, whatever becomes of the others.
func (a *app) copyAll(ctx context.Context, pipelines []pipeline) error {
	budget := newBudget()
	if only := pipelines[0]; only.name == "" {
		only.options.Budget = budget
		return a.loadOnce(ctx, only, (*ingest.Loader).Copy)
	}
	var copies errgroup.Group
	copies.SetLimit(parallelCopies)
	var reporting sync.Mutex
	var failed int
	var attention error
	for _, p := range pipelines {
		p.options.Budget = budget
		copies.Go(func() error {
			var stdout, stderr strings.Builder
			own := &app{stdout: &stdout, stderr: &stderr, json: a.json}
			err := own.loadOnce(ctx, p, (*ingest.Loader).Copy)
			reporting.Lock()
			defer reporting.Unlock()
			if errors.Is(err, errAttention) {
				attention = err
			} else if err != nil {
				failed++
				own.sayFailure(p, err, stdout.Len() > 0)
			}
			return a.relay(p.name, stdout.String(), stderr.String())
		})
	}
	if err := errors.Join(copies.Wait(), ctx.Err()); err != nil {
		return err
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, display.Count(len(pipelines), "pipeline"))
	}
	return attention
}

// sayFailure sees to it that --json has one line for each pipeline.
func (a *app) sayFailure(p pipeline, err error, reported bool) {
	reason := explain(err, p.table, p.options.AppID)
	if a.say("failed: %s", reason); a.json && !reported {
		_ = display.JSON(a.stdout, map[string]string{"pipeline": p.name, "error": reason}) // into memory
	}
}

// relay writes a pipeline's output in one piece, with its name on each line for people.
func (a *app) relay(name, stdout, stderr string) error {
	for line := range strings.Lines(stderr) {
		fmt.Fprint(a.stderr, name, ": ", line)
	}
	for line := range strings.Lines(stdout) {
		if !a.json {
			line = name + ": " + line
		}
		if _, err := fmt.Fprint(a.stdout, line); err != nil {
			return err
		}
	}
	return nil
}
