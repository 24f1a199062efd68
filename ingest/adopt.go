package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// Adopt records the selected files as loaded, without writing their rows, because another loader has done that.
// If column is not empty, it selects only the files whose names that column of the table holds.
// It also confirms the selected loads that are unverified, and the adoptions that a restore has rolled back.
func (l *Loader) Adopt(ctx context.Context, column string) (*Report, error) {
	report := &Report{}
	if l.options.Force {
		return report, &UsageError{errors.New("an adoption cannot be forced")}
	}
	// A file that the ledger may have under another name is adopted too, and no file leaves the source.
	l.options.LoadDuplicates, l.options.SkipDuplicates, l.options.AfterLoad, l.isAdoption = true, false, AfterLoad{}, true
	if err := l.openZone(ctx); err != nil {
		return report, err
	}
	files, err := l.discover(ctx, "", scout{})
	if err == nil {
		err = l.sync(ctx)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		err = l.mustExist()
	}
	if err != nil {
		return report, err
	}
	isNamed := func(string) bool { return true }
	if column != "" {
		if files, isNamed, err = l.selectNamedFiles(ctx, column, files, report); err != nil {
			return report, err
		}
	}
	if err = l.confirmLoads(ctx, isNamed, report); err == nil {
		err = l.loadUntilSettled(ctx, files, report)
	}
	return report, l.finish(report, err)
}

// measureFiles is the write of an adoption: it reads the files as a load would, so that a later append can resume.
func (l *Loader) measureFiles(ctx context.Context, b *batch) (*written, error) {
	out, items := &written{metadata: l.metadata()}, b.listPendingItems()
	if len(items) == 0 {
		return out, nil
	}
	options := b.recipe.Options
	options.Infer, options.OnError, options.MaxErrors, options.NewColumns, options.SourceColumn = "none", "skip-row", 0, "", ""
	if !l.zone.isLocal() {
		options.Prefetch = parallelRequests
	}
	target := decode.Target{NewSink: newNoSink, SkipRow: func(decode.Sink, int, decode.SkippedRow) error { return nil }}
	result, err := decode.Run(ctx, l.sourcesOf(items, b.recipe), target, options)
	if err != nil {
		return nil, err
	}
	for i, it := range items {
		outcome := result.Outcomes[i]
		if _, isRejected := errors.AsType[*decode.Rejection](outcome.Err); isRejected {
			// The other loader could read it. Without an end offset, longer content counts as a changed file.
			outcome = decode.Outcome{SkippedRows: 1}
		}
		if it.take(outcome); it.result.Outcome == Loaded {
			it.entry.Rows, it.entry.SkippedRows, it.entry.Reason, it.entry.Detail = 0, 0, ledger.ReasonAdopted, adoptedDetail
			it.result.Rows, it.result.SkippedRows, it.result.Notes, it.superseded, it.replaces = 0, 0, nil, nil, nil
		}
	}
	return out, nil
}

const (
	adoptOperation = "ADOPT FILES"
	adoptedDetail  = "adopted from another loader"
)

// confirmLoads records that the rows of selected loads that are unverified, or adopted and rolled back, are in the table.
func (l *Loader) confirmLoads(ctx context.Context, isNamed func(name string) bool, report *Report) error {
	var record ledger.Record
	err := replanning(func() error {
		unverified, err := l.ledger.Unverified()
		if record.Entries = nil; err != nil || len(l.ledger.Events()) == 0 {
			return err
		}
		err = l.ledger.AllLoads(func(load ledger.Load) bool {
			isUnconfirmed := load.State == ledger.StateLoaded && unverified[load.Marker] ||
				load.State == ledger.StateRolledBack && load.Reason == ledger.ReasonAdopted
			name, isInRoot := strings.CutPrefix(load.Path, l.zone.prefix)
			if isUnconfirmed && isInRoot && l.selectsLoad(load) && isNamed(name) {
				record.Entries = append(record.Entries, load.Entry)
			}
			return true
		})
		if err != nil || len(record.Entries) == 0 || l.options.DryRun {
			return err
		}
		return l.commit(ctx, l.ledgerChange(adoptOperation, &record))
	})
	for i := 0; i < len(record.Entries) && err == nil; i++ {
		e := &record.Entries[i]
		report.add(FileResult{Name: e.Name(), Size: e.Size, ModTime: time.Unix(0, e.ModTime), Outcome: Loaded})
	}
	return err
}

// selectNamedFiles keeps the files that a column of the table names, and reports those that it may name.
func (l *Loader) selectNamedFiles(ctx context.Context, column string, files []found, report *Report) (selected []found, isNamed func(string) bool, err error) {
	values, err := l.readDistinctStrings(ctx, column)
	if err != nil {
		return nil, nil, err
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	matches := matchFileNames(values, l.zone.prefix, names)
	for _, file := range files {
		if value, isAmbiguous := matches.ambiguous[file.Name]; isAmbiguous && !matches.named[file.Name] {
			reason := fmt.Sprintf("column %s has the value %q, which may name this file or another; adopt the right ones with --include or --modified-before", column, value)
			l.accountFile(FileResult{Name: file.Name, Size: file.Size, ModTime: file.ModTime, Outcome: Rejected, Reason: reason}, report)
		} else if matches.named[file.Name] {
			selected = append(selected, file)
		}
	}
	if len(matches.unmatched) > 0 {
		l.hooks.Note(fmt.Sprintf("column %s has values that name no selected file, %d in all, such as %q", column, len(matches.unmatched), matches.unmatched[0]))
	}
	return selected, func(name string) bool { return matches.named[name] || values[name] }, nil
}
