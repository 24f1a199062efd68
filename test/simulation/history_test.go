package simulation

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// action is one step of a sender or of the operator. It does nothing if its precondition is false, so any step can be removed.
type action func(*simulator)

// step has its own seed, so that removing other steps does not change its choices.
type step struct {
	action action
	seed   uint64
}

type history struct {
	config config
	steps  []step
}

func generateHistory(seed int) history {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	h := history{config: generateConfig(random)}
	senders := [][]action{logActions, fixedNameActions, batchActions}
	actions := pickOne(random, senders[0], senders[0], senders[1], senders[2], slices.Concat(senders...))
	if isOneIn(random, 3) {
		actions = append(slices.Repeat(actions, 1+20/len(actions)), (*simulator).startDatedRoot, (*simulator).remountRoot)
	}
	addStep := func(a action) { h.steps = append(h.steps, step{a, random.Uint64()}) }
	runInterval := 2 + random.IntN(3)
	for range 10 + random.IntN(20) {
		addStep(pickOne(random, actions...))
		if isOneIn(random, runInterval) {
			addStep((*simulator).runScheduledLoad)
		}
		if isOneIn(random, 40) {
			addStep((*simulator).restoreAndReplay)
		}
	}
	if isOneIn(random, 4) {
		addStep(pickOne(random, (*simulator).restoreAndReplay, (*simulator).rebuildTable))
	}
	return h
}

// violation is the panic value with which a failed check ends a history.
type violation struct{ error }

// run returns the trace of the history and its first violation.
func (h history) run(t *testing.T, counters *counters) (trace []string, err error) {
	directory := requireValue(os.MkdirTemp("", "history"))
	defer func() { _ = os.RemoveAll(directory) }()
	synctest.Test(t, func(t *testing.T) {
		s := newSimulator(t.Context(), h.config, directory, counters)
		defer func() {
			cause := recover()
			if v, isViolation := cause.(violation); isViolation {
				trace, err = s.trace, v.error
			} else if cause != nil {
				panic(cause)
			}
		}()
		for _, step := range h.steps {
			s.random = rand.New(rand.NewPCG(step.seed, 0))
			step.action(s)
			if s.isFinished {
				return
			}
		}
		s.finishHistory()
	})
	return trace, err
}

// shrink removes ever shorter ranges of steps while the history still fails, and returns the last failure.
func (h history) shrink(t *testing.T, trace []string, err error) ([]string, error) {
	for size := len(h.steps) / 2; size > 0; {
		hasShrunk := false
		for start := len(h.steps) - size; start >= 0; start = min(start, len(h.steps)) - size {
			shorter := history{h.config, slices.Delete(slices.Clone(h.steps), start, start+size)}
			if shorterTrace, shorterErr := shorter.run(t, &counters{}); shorterErr != nil {
				h, trace, err, hasShrunk = shorter, shorterTrace, shorterErr, true
			}
		}
		if size > 1 || !hasShrunk {
			size /= 2
		}
	}
	return trace, err
}

type counters struct {
	histories, deliveries, rows, runs, rejections, answers, skips, replays, rebuilds atomic.Int64
}

func (c *counters) String() string {
	return fmt.Sprintf("%d histories, %d deliveries, %d rows, %d runs, %d rejections, %d answers, %d skips, %d replays, %d rebuilds",
		c.histories.Load(), c.deliveries.Load(), c.rows.Load(), c.runs.Load(), c.rejections.Load(), c.answers.Load(), c.skips.Load(),
		c.replays.Load(), c.rebuilds.Load())
}

func TestSenderHistories(t *testing.T) {
	firstSeed, historyCount, maxFailures := getIntSetting("DELTALOAD_SEED", 1), getHistoryCount(), getIntSetting("DELTALOAD_FAILURES", 1)
	var total counters
	t.Cleanup(func() { t.Logf("from seed %d: %v", firstSeed, &total) })
	var startedCount, failureCount atomic.Int64
	for worker := range runtime.GOMAXPROCS(0) {
		t.Run(fmt.Sprint("worker ", worker), func(t *testing.T) {
			t.Parallel()
			for failureCount.Load() < int64(maxFailures) {
				index := int(startedCount.Add(1)) - 1
				if index >= historyCount {
					return
				}
				h := generateHistory(firstSeed + index)
				trace, err := h.run(t, &total)
				total.histories.Add(1)
				if err != nil {
					failureCount.Add(1)
					trace, err = h.shrink(t, trace, err)
					t.Errorf("DELTALOAD_SEED=%d DELTALOAD_HISTORIES=1: %+v\n%s\n=> %v", firstSeed+index, h.config, strings.Join(trace, "\n"), err)
				}
			}
		})
	}
}
