package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// load writes a batch and commits it with its ledger entries.
func (l *Loader) load(ctx context.Context, b *batch) error {
	if err := l.checkMode(b.recipe); err != nil {
		return err
	}
	write := l.write
	if b.isAdoption {
		write = l.measureFiles
	}
	b.loadTime = time.Now()
	out, err := write(ctx, b)
	if err != nil {
		return err
	}
	l.markImmediateCleanup(b)
	totals := b.totals()
	if totals.Files == 0 {
		out.metadata = l.metadata() // only loaded files may make or change a table
	}
	entries := b.listEntries(l.conditions(b.recipe, out.metadata))
	switch {
	case l.options.DryRun:
		l.rehearsed = out.metadata
	case out.metadata == nil || b.heldBack() && !l.ledger.NeedsCommit():
		for _, e := range entries {
			if e.Kind == ledger.Rejected {
				l.unrecorded[e.Path] = e
			}
		}
	case len(entries) > 0 || l.ledger.NeedsCommit():
		start := time.Now()
		c := l.changeOf(b, out, l.addUnrecordedRejections(b, entries), totals)
		if c.record.SchemaAt, err = l.ledger.SchemaHolder(out.metadata.SchemaString); c.record.SchemaAt == 0 {
			c.record.Schema = out.metadata.SchemaString
		}
		if err == nil {
			err = l.commit(ctx, c)
		}
		if err != nil {
			// While the outcome is unknown, the log may name these files.
			if !isUnknownOutcome(err) {
				out.discard(ctx)
			}
			return err
		}
		clear(l.unrecorded)
		l.lastCommit, totals.Version, totals.Took = start, l.snapshot().Version(), time.Since(start)
		l.hooks.Commit(totals)
	}
	for _, note := range out.notes {
		l.hooks.Note(note)
	}
	return nil
}

// addUnrecordedRejections adds to the entries of a table's first commit the rejections of the batches before it.
func (l *Loader) addUnrecordedRejections(b *batch, entries []ledger.Entry) []ledger.Entry {
	if b.basis.metadata != nil || len(l.unrecorded) == 0 {
		return entries
	}
	rejections := maps.Clone(l.unrecorded)
	for _, it := range b.items {
		if it.entry.Kind != 0 {
			delete(rejections, it.entry.Path)
		}
	}
	return slices.AppendSeq(entries, maps.Values(rejections))
}

func (l *Loader) changeOf(b *batch, out *written, entries []ledger.Entry, totals CommitResult) change {
	partitionBy, _ := json.Marshal(out.metadata.PartitionColumns) // strings always encode
	var outputBytes int64
	for _, add := range out.adds {
		outputBytes += add.Size
	}
	c := change{
		Commit: deltalog.Commit{
			Operation:  "WRITE",
			Parameters: map[string]string{"mode": "Append", "partitionBy": string(partitionBy)},
			Metrics: map[string]string{
				"numFiles": strconv.Itoa(len(out.adds)), "numOutputRows": fmt.Sprint(totals.Rows),
				"numOutputBytes": fmt.Sprint(outputBytes), "numSourceFiles": strconv.Itoa(totals.Files),
			},
			Adds: out.adds, BlindAppend: true,
		},
		record: &ledger.Record{Entries: entries, Zone: l.zone.prefix, Options: b.recipe.stored, SkippedRows: out.skippedRows, LoadTime: b.loadTime},
		basis:  b.basis,
	}
	if b.isAdoption {
		c.Operation, c.Parameters = adoptOperation, nil
	}
	if b.settings != nil && len(entries) > 0 {
		c.record.Settings = new(*b.settings)
		if totals.Files > 0 {
			c.record.Settings.Options = b.optionsToStore
		}
	}
	if l.archive != nil {
		c.record.Archive = l.archive.Location()
	}
	if out.metadata != b.basis.metadata {
		c.Metadata = out.metadata
	}
	c.survives = func([]*deltalog.Entry) (bool, error) { return l.untouched(b) }
	if out.rewritten != nil {
		l.describeRewrite(&c, b, out.rewritten)
	}
	return c
}

// untouched reports whether no entry that bears on a batch's files has been made since it was planned.
func (l *Loader) untouched(b *batch) (bool, error) {
	if l.ledger.Marker() == b.basis.marker {
		return true, nil
	}
	if now := l.ledger.Settings(); now != nil && b.settings != nil {
		// The batch may store the very options that the other commit has, but only if one of its files loads.
		hasSameOptions := bytes.Equal(now.Options, b.settings.Options) || bytes.Equal(now.Options, b.optionsToStore) && b.totals().Files > 0
		if !hasSameOptions || !now.ForeignLoadTime.Equal(b.settings.ForeignLoadTime) {
			return false, nil
		}
	}
	var inputs []*plan.Input
	for _, it := range b.items {
		if it.entry.Kind != 0 {
			it.identity.Location = plan.Location{Path: it.entry.Path, NameStart: it.entry.NameStart}
			inputs = append(inputs, &it.identity)
		}
		for _, load := range slices.Concat(it.relatedLoads, it.replaces) {
			inputs = append(inputs, &plan.Input{Path: load.Path})
		}
	}
	hasConflict, err := plan.HasConflict(l.ledger, b.basis.marker, inputs)
	return !hasConflict && err == nil, err
}

// conditions digests all that decides whether a file is rejected, besides its bytes.
func (l *Loader) conditions(recipe *compiledRecipe, meta *deltalog.Metadata) uint64 {
	relevant := recipe.Recipe
	relevant.Compression, relevant.Encodings = "", ""
	encoded, _ := json.Marshal(relevant) // it has been encoded before
	digest := xxh3.New()
	_, _ = digest.Write(encoded)
	if meta != nil {
		fmt.Fprint(digest, meta.SchemaString, meta.Configuration)
	}
	if l.options.LoadDuplicates || l.options.SkipDuplicates {
		fmt.Fprint(digest, l.options.LoadDuplicates)
	}
	return digest.Sum64()
}
