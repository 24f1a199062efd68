package ingest

import (
	"io"
	"time"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// recordedContent says how an item reads the content that a ledger entry has recorded from the file that holds it now.
type recordedContent struct {
	// aliases are the other paths that the file has been seen under.
	aliases []string
	// isStoredPrefix is set if the file starts with the stored bytes that were loaded. Otherwise its decompressed bytes do.
	isStoredPrefix bool
	// merged holds the items of the preceding appends to the same file, whose records this item decodes with its own.
	merged []*item
	// isMerged is set if a later item has this one in merged.
	isMerged bool
	// rows and skippedRows are the counts of the first load.
	rows, skippedRows int64
}

func newRecordedItem(load ledger.Load, aliases []string) *item {
	it := &item{
		entry: load.Entry, recorded: &recordedContent{aliases: aliases, rows: load.Rows, skippedRows: load.SkippedRows},
		result: FileResult{Name: load.Name(), Size: load.Size, ModTime: time.Unix(0, load.ModTime)},
	}
	it.entry.Kind, it.entry.SameAs = 0, ""
	return it
}

// matchFile reports whether a file holds the content of entry, and notes in which form.
func (r *recordedContent) matchFile(entry *ledger.Entry, fingerprint *plan.Fingerprint) bool {
	r.isStoredPrefix = fingerprint.Stored.HasPrefix(entry.Size, entry.Hash)
	isText := entry.End > 0
	return r.isStoredPrefix || isText && fingerprint.StartsWith(entry)
}

func (r *recordedContent) configureSource(source *decode.Source, it *item) {
	if len(r.merged) > 0 {
		source.From = r.merged[0].entry.From
	}
	if r.isStoredPrefix {
		return
	}
	source.Decompress = func(stored io.Reader) (io.Reader, func(), error) {
		content, release, err := decode.Decompress(it.file.Name, stored)
		return io.LimitReader(content, it.entry.Content.Size), release, err
	}
}

// mergeAppends lets one item decode each series of appends to a file, which would else be read once for every append.
func (b *batch) mergeAppends() {
	// The limit of bad rows applies to each load, and a sequence orders the changes of one load but not of several.
	if mode := b.recipe.Mode; b.recipe.MaxErrors > 0 || mode.Name == ModeMerge && mode.SequenceBy != "" {
		return
	}
	var previous *item
	latest := map[string]*item{}
	for _, it := range b.listPendingItems() {
		before := latest[it.entry.Path]
		keepsOrder := before == previous || b.recipe.Mode.appends()
		latest[it.entry.Path], previous = it, it
		if before == nil || !keepsOrder || it.entry.From == 0 || before.entry.End != it.entry.From || before.replaces != nil {
			continue
		}
		if before.store == it.store && before.file.Name == it.file.Name && before.file.group == it.file.group {
			it.recorded.merged, before.recorded.merged = append(before.recorded.merged, before), nil
			before.recorded.isMerged = true
		}
	}
}

// shareOutcome gives the merged items their part of an outcome, and returns what remains of it. Each gets the
// counts of its first load. Only their sum matters, since the loads of one commit are rolled back together.
func (r *recordedContent) shareOutcome(outcome decode.Outcome, lastRead readResult) decode.Outcome {
	for _, it := range r.merged {
		share := decode.Outcome{
			Err: outcome.Err, End: it.entry.End,
			Rows: min(it.recorded.rows, outcome.Rows), SkippedRows: min(it.recorded.skippedRows, outcome.SkippedRows),
		}
		outcome.Rows, outcome.SkippedRows = outcome.Rows-share.Rows, outcome.SkippedRows-share.SkippedRows
		it.lastRead = lastRead
		it.take(share)
	}
	return outcome
}
