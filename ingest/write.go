package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

// written is the durable, uncommitted output of a batch.
type written struct {
	// metadata is the table's with the batch's new columns. It is nil if there is nothing to make a table of.
	metadata    *deltalog.Metadata
	adds        []deltalog.Add
	skippedRows string
	notes       []string
	sink        *sink
	// rewritten is nil if the batch only adds rows.
	rewritten *rewritten
}

func (w *written) discard(ctx context.Context) {
	if w.rewritten != nil {
		w.rewritten.abort(ctx)
	}
	if w.sink != nil {
		w.sink.Abort()
	}
}

// sink takes the rows of one decoding pass: into data files, or as the changes of a merge.
type sink struct {
	metadata *deltalog.Metadata
	data     *deltalog.DataWriter
	changes  *rewrite.Changes
	skipped  *skippedRowWriter
}

func (s *sink) NewLane() decode.Lane {
	if s.changes != nil {
		return changeLane{s.changes}
	}
	return s.data.NewLane()
}

func (s *sink) Abort() {
	if s.changes != nil {
		s.changes.Close()
	} else {
		s.data.Abort()
	}
	s.skipped.abort()
}

// write decodes a batch's undecided files into data files, and gives each its outcome.
func (l *Loader) write(ctx context.Context, b *batch) (*written, error) {
	if _, err := l.reviewOutcomes(ctx, b); err != nil {
		return nil, err
	}
	for {
		items := slices.DeleteFunc(b.listPendingItems(), func(it *item) bool { return it.recorded != nil && it.recorded.isMerged })
		if len(items) == 0 {
			return &written{metadata: l.metadata()}, nil
		}
		result, err := l.decode(ctx, b, items)
		if err != nil {
			return nil, err
		}
		out := &written{notes: result.Notes}
		out.sink, _ = result.Sink.(*sink)
		for i, outcome := range result.Outcomes {
			items[i].take(outcome)
		}
		l.hashRejectedFiles(ctx, b, items)
		isStale, err := l.reviewOutcomes(ctx, b)
		if err == nil && !isStale {
			err = l.seal(out, result.Schema, b)
			if err == nil && b.totals().Files > 0 {
				err = l.rewriteRows(ctx, b, out)
			}
			if err == nil {
				b.noteChangedFiles()
				return out, nil
			}
		}
		out.discard(ctx)
		if b.stopAtOrderConflict(err) || b.rejectImpossibleCorrections(err) {
			_, err = l.reviewOutcomes(ctx, b)
		}
		if err != nil && !b.ruleOut(err) {
			return nil, err
		}
		b.resetLoadedItems()
		if err := l.planCorrections(b); err != nil {
			return nil, err
		}
		if _, err := l.reviewOutcomes(ctx, b); err != nil {
			return nil, err
		}
	}
}

// reviewOutcomes applies the identity rules to the files that have been read, and defers those that depend on a file
// which cannot load. Each may call for the other again. It reports whether the rows that have been written are stale.
func (l *Loader) reviewOutcomes(ctx context.Context, b *batch) (isStale bool, err error) {
	for {
		isChanged, err := l.identifyFiles(ctx, b)
		if err == nil && isChanged && b.addParts != nil {
			b.resetLoadedItems()
			err = b.addParts(ctx, b)
		}
		if err != nil {
			return false, err
		}
		unresolvedCount := b.countUnresolved()
		isWithdrawn := b.holdGroups()
		isStale = isStale || isChanged || isWithdrawn
		if b.countUnresolved() == unresolvedCount {
			return isStale, nil
		}
	}
}

func (it *item) take(outcome decode.Outcome) {
	if it.recorded != nil {
		outcome = it.recorded.shareOutcome(outcome, it.lastRead)
	}
	if outcome.Err == nil && !it.lastRead.isComplete {
		outcome.Err = errors.New("the file was not read to its end")
	}
	it.takeFingerprint()
	if outcome.Err != nil {
		it.identity.Decoded = nil
		it.fail(outcome.Err)
		return
	}
	it.entry.Kind, it.entry.End = ledger.Loaded, outcome.End
	it.entry.RowsRead, it.entry.Rows, it.entry.SkippedRows = outcome.Rows+outcome.SkippedRows, outcome.Rows, outcome.SkippedRows
	it.identity.Decoded = &plan.Decoded{End: outcome.End, HasRecords: it.entry.RowsRead > 0, FirstRecordLine: outcome.FirstRecordLine}
	it.result.Outcome, it.result.Notes = Loaded, outcome.Notes
	it.result.Rows, it.result.SkippedRows = outcome.Rows, outcome.SkippedRows
}

func (l *Loader) sourcesOf(items []*item, recipe *compiledRecipe) []decode.Source {
	sources := make([]decode.Source, len(items))
	for i, it := range items {
		sources[i] = l.newDecodeSource(it, recipe)
	}
	return sources
}

// seal makes the output durable, and settles the metadata to commit with it.
func (l *Loader) seal(out *written, schema *arrow.Schema, b *batch) (err error) {
	out.metadata = l.baseOf(b)
	if out.sink != nil {
		out.metadata = out.sink.metadata
		if out.sink.data != nil {
			if out.adds, err = out.sink.data.Close(); err != nil {
				return err
			}
		}
		if out.skippedRows, err = out.sink.skipped.close(); err != nil {
			return err
		}
	}
	// Without rows, types are guesses that nothing else should rest on.
	plain := len(b.recipe.PartitionBy)+len(b.recipe.Mode.Key)+len(l.definition.checks)+len(l.definition.generated) == 0 && l.metadata() == nil
	if schema != nil && (out.metadata != nil || plain) {
		out.metadata, err = l.metadataFor(out.metadata, schema, b)
	}
	out.metadata = cmp.Or(out.metadata, l.metadata())
	return err
}

func sameColumn(a, b string) bool { return decode.ColumnKey(a) == decode.ColumnKey(b) }
