package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// The values that a Schedule has unless they are set.
const (
	DefaultCommitInterval = time.Second
	DefaultPollInterval   = 5 * time.Second
)

const (
	// No event tells that a writer has closed a file, so such files are looked at this often.
	busyRecheck = 100 * time.Millisecond
	// Where events arrive, a scan only backs them up, and may use this share of the time.
	backupScanShare        = 400
	minBackoff, maxBackoff = 250 * time.Millisecond, 30 * time.Second
)

// Schedule paces Watch. The zero value is the default.
type Schedule struct {
	// CommitInterval is the least time between two commits under a steady stream.
	CommitInterval *time.Duration
	// PollInterval is the time between scans of the whole zone.
	PollInterval time.Duration
	// Compact says whether the watch merges its own small data files in the background.
	Compact string
}

// Watch loads files as they arrive, until ctx ends, and then returns nil. It
// outlives failures, which go to Hooks.Pass, and returns only those that no
// retry can mend: wrong usage, and a bad file under --on-error abort.
func (l *Loader) Watch(ctx context.Context, schedule Schedule) error {
	if l.options.Force || l.options.DryRun {
		return &UsageError{errors.New("a watch cannot be forced or be a dry run")}
	}
	w := &watch{Loader: l, commitInterval: DefaultCommitInterval, pollInterval: cmp.Or(schedule.PollInterval, DefaultPollInterval)}
	if schedule.CommitInterval != nil {
		w.commitInterval = *schedule.CommitInterval
	}
	if w.commitInterval < 0 || w.pollInterval < 0 {
		return &UsageError{errors.New("--commit-interval and --poll-interval cannot be negative")}
	}
	if err := oneOf("--compact", schedule.Compact, CompactAuto, CompactOn, CompactOff); err != nil {
		return &UsageError{err}
	}
	ctx, cancel := context.WithCancel(ctx)
	l.isWatching = true
	background := l.newUpkeep(schedule.Compact)
	l.tend = background.afterCommit
	defer func() {
		cancel()
		background.stop(ctx)
		l.tend, l.isWatching = l.tendLog, false
		w.events.close()
	}()
	for backoff := minBackoff; ; {
		report := &Report{}
		err := w.round(ctx, report)
		if ctx.Err() != nil {
			return nil
		}
		if isFinal(err) {
			return err
		}
		report.Attention = slices.SortedFunc(maps.Values(l.attention), func(a, b FileResult) int { return strings.Compare(a.Name, b.Name) })
		report.RolledBack = w.rolledBack
		l.hooks.Pass(report, err)
		if err != nil {
			w.nextScan = time.Time{}
			_ = pause(ctx, backoff)
			backoff = min(2*backoff, maxBackoff, max(w.pollInterval, minBackoff))
			continue
		}
		backoff = minBackoff
		background.afterRound(ctx)
		w.events.wait(ctx, w.nextDeadline(), background.wake)
		_ = pause(ctx, time.Until(l.lastCommit.Add(w.commitInterval)))
	}
}

type watch struct {
	*Loader
	commitInterval, pollInterval time.Duration

	events   *zoneEvents // nil where there are none
	nextScan time.Time
	// scanned is the state of the table at the last scan; another may give other verdicts.
	scanned basis
	// counted is the state of the ledger in which rolledBack was counted.
	counted    basis
	rolledBack int
}

// round loads what has changed, as events tell or as a scan finds.
func (w *watch) round(ctx context.Context, report *Report) error {
	files, err := w.changedFiles(ctx)
	if err != nil {
		return err
	}
	if err := w.loadFiles(ctx, files, report); err != nil {
		return err
	}
	if version := w.snapshot().Version(); version >= 0 {
		report.Version = &version
	}
	now := w.basis()
	if now.epoch != w.scanned.epoch || now.metadata != w.scanned.metadata && len(w.attention) > 0 {
		w.nextScan = time.Time{}
	}
	if due := w.nextClearing; !due.IsZero() && due.Before(w.nextScan) {
		w.nextScan = slices.MaxFunc([]time.Time{due, time.Now().Add(w.pollInterval)}, time.Time.Compare)
	}
	w.scanned = now
	return w.countRolledBack(now, report.FilesLoaded > 0)
}

func (w *watch) changedFiles(ctx context.Context) ([]found, error) {
	names, complete := w.events.take()
	hasEvents := len(names) > 0
	for name, file := range w.attention {
		// An event may be the correction of the file that others wait for.
		if file.busy || !file.retryAt.IsZero() || file.holdsOrder && hasEvents {
			names = append(names, name)
		}
	}
	// A ready marker speaks for a whole folder, so single names do not do.
	if complete && time.Now().Before(w.nextScan) && (len(names) == 0 || w.options.ReadyMarker == "" && w.zone.isLocal()) {
		if files, ok := w.lookAt(ctx, names); ok {
			w.forgetGone(files, names)
			return files, nil
		}
	}
	return w.scan(ctx)
}

func (w *watch) scan(ctx context.Context) ([]found, error) {
	start := time.Now()
	w.nextClearing = time.Time{}
	if err := w.openZone(ctx); err != nil {
		return nil, err
	}
	// Watches come before the listing, so that no file falls between the two.
	var err error
	if w.events, err = w.followZone(w.events); err != nil {
		return nil, err
	}
	files, err := w.discoverWatching(ctx, "")
	if err != nil {
		return nil, err
	}
	interval := w.pollInterval
	if w.events.reliable() {
		interval = max(interval, backupScanShare*time.Since(start))
	}
	w.nextScan = time.Now().Add(interval)
	w.forgetGone(files, slices.Collect(maps.Keys(w.attention)))
	return files, nil
}

// forgetGone drops what is known of the files that were looked for and not found.
func (w *watch) forgetGone(files []found, lookedFor []string) {
	gone := map[string]bool{}
	for _, name := range lookedFor {
		if _, known := w.attention[name]; known {
			gone[name] = true
		}
	}
	for i := 0; i < len(files) && len(gone) > 0; i++ {
		delete(gone, files[i].Name)
	}
	for name := range gone {
		delete(w.attention, name)
		delete(w.sightings, name)
		delete(w.deferredCopies, name)
		delete(w.unrecorded, w.zone.prefix+name)
	}
}

// nextDeadline is when to look again if no event comes. The table is polled too, to notice restores.
func (w *watch) nextDeadline() time.Time {
	now := time.Now()
	deadlines := []time.Time{w.nextScan, now.Add(w.pollInterval)}
	if due, expires := w.ledger.RenewalDue(); expires {
		deadlines = append(deadlines, due)
	}
	soon := now.Add(busyRecheck)
	for _, file := range w.attention {
		if file.busy || !file.retryAt.IsZero() && file.retryAt.Before(soon) {
			deadlines = append(deadlines, soon)
		} else if !file.retryAt.IsZero() {
			deadlines = append(deadlines, file.retryAt)
		}
	}
	return slices.MinFunc(deadlines, time.Time.Compare)
}

// countRolledBack reads the whole ledger only when the count can have changed.
func (w *watch) countRolledBack(now basis, byOwnLoad bool) error {
	replayed := w.rolledBack > 0 && now.marker != w.counted.marker && !byOwnLoad
	changed := now.epoch != w.counted.epoch
	if !changed && !replayed {
		w.counted = now
		return nil
	}
	count, err := w.ledger.RolledBack()
	if err != nil {
		return err
	}
	if count > 0 && changed {
		w.hooks.Note(RolledBackNotice(count))
	}
	w.counted, w.rolledBack = now, count
	return nil
}

// RolledBackNotice tells people that loads are rolled back, and what they can do.
func RolledBackNotice(count int) string {
	return fmt.Sprintf("files rolled back by a restore or a lost data file, and not loaded again: %d; list them with `deltaload files TABLE --state rolled-back`, "+
		"then bring them back with `deltaload replay SOURCE TABLE` or dismiss them with `deltaload unload --keep-rows`", count)
}
