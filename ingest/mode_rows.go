package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

// rewritten is what a batch does to the rows that the table had.
type rewritten struct {
	*rewrite.Rewrite
	adds    []deltalog.Add
	removes []deltalog.Remove
	// tombstones is nil unless the batch merges, and tombstonesBefore are those that it read.
	tombstones       *rewrite.Tombstones
	tombstonesBefore []string
	overwrites       bool
	// overwritten takes the loads before an overwrite out of the ledger's count.
	overwritten []ledger.Entry
}

func (r *rewritten) abort(ctx context.Context) {
	if r.Abort(); r.tombstones != nil {
		r.tombstones.Abort(ctx)
	}
}

// rewriteRows carries out the mode, the replacing of corrected files, and any widening.
func (l *Loader) rewriteRows(ctx context.Context, b *batch, out *written) (err error) {
	if err := l.findHollow(ctx, b); err != nil {
		return err
	}
	replaces := b.recipe.Mode.replaces() && slices.ContainsFunc(b.items, func(it *item) bool { return it.result.Outcome == Loaded && !it.hollow })
	if replaces {
		notes, err := l.listOmittedPartNotes(b)
		if out.notes = append(out.notes, notes...); err != nil {
			return err
		}
	} else if b.recipe.Mode.replaces() && l.metadata() != nil {
		out.metadata = l.metadata() // the rows stay, so their columns and constraints must
	}
	merges := out.sink != nil && out.sink.changes != nil
	remnants, corrected := b.remnantsDue(), b.replacedLoads()
	widenings, err := l.widenings(b, out.metadata)
	if err != nil || out.metadata == nil || !replaces && !merges && len(remnants)+len(corrected)+len(widenings) == 0 {
		return err
	}
	workers, release, err := l.options.Budget.take(ctx, smallBatch)
	if err != nil {
		return err
	}
	defer release()
	options := l.rewriteOptions(b.recipe)
	options.Workers = cmp.Or(b.recipe.Workers, workers)
	engine, err := rewrite.New(ctx, l.snapshot(), out.metadata, options)
	if err != nil {
		return err
	}
	r := &rewritten{Rewrite: engine}
	out.rewritten = r
	r.DropFiles(remnants)
	switch {
	case merges:
		err = l.merge(ctx, r, out.sink.changes)
	case replaces && b.recipe.Mode.replacesAllRows():
		err = l.overwrite(b, r)
	case replaces && b.recipe.Mode.ReplaceWhere != "":
		err = b.recipe.Mode.deleteReplacedRows(ctx, r.Rewrite, out.metadata)
	case replaces:
		err = r.DropPartitionsOf(out.adds)
	default:
		err = l.deleteLoads(ctx, r.Rewrite, corrected)
	}
	if err == nil && replaces && l.options.DryRun {
		b.replacedRows, err = r.CountRemovedRows(ctx)
	}
	if err != nil {
		return err
	}
	for _, w := range widenings {
		out.notes = append(out.notes, fmt.Sprintf("column %s is widened from %s to %s", w.Path, deltalog.TypeName(w.From), deltalog.TypeName(w.To)))
	}
	r.adds, r.removes, err = r.Finish(ctx)
	return err
}

func (l *Loader) rewriteOptions(recipe *compiledRecipe) rewrite.Options {
	return rewrite.Options{Data: l.dataOptions(recipe, l.options.DryRun), Memory: l.mergeMemory, Zone: recipe.Timezone}
}

func (l *Loader) merge(ctx context.Context, r *rewritten, changes *rewrite.Changes) (err error) {
	defer changes.Close()
	if r.tombstonesBefore, err = l.ledger.Tombstones(); err != nil {
		return err
	}
	r.tombstones = &rewrite.Tombstones{Store: l.store, Dir: l.ledger.Dir(), Names: r.tombstonesBefore}
	return r.Merge(ctx, changes, r.tombstones)
}

func (l *Loader) overwrite(b *batch, r *rewritten) error {
	r.DropAll()
	r.overwrites = true
	// A replay stands where its first load stood, so it replaces only what came before that.
	first := int64(0)
	for _, it := range b.items {
		first, it.superseded = max(first, it.entry.First), nil
	}
	return l.ledger.AllLoads(func(load ledger.Load) bool {
		if load.State == ledger.StateLoaded || load.State == ledger.StateRolledBack && (first == 0 || load.First < first) {
			r.overwritten = append(r.overwritten, newUnloadEntry(load, ledger.ReasonOverwritten))
		}
		return true
	})
}

// describeRewrite turns the change of an append into that of a batch which also takes rows out.
func (l *Loader) describeRewrite(c *change, b *batch, r *rewritten) {
	mode := b.recipe.Mode
	c.Adds, c.Removes, c.BlindAppend = slices.Concat(c.Adds, r.adds), r.removes, false
	c.record.Entries = append(c.record.Entries, r.overwritten...)
	c.Parameters["mode"], c.Metrics["numRemovedFiles"] = "Overwrite", fmt.Sprint(len(r.removes))
	if mode.ReplaceWhere != "" {
		c.Parameters["predicate"] = formatPredicate(mode.ReplaceWhere)
	}
	switch {
	case r.tombstones != nil:
		c.record.Tombstones = append([]string{}, r.tombstones.Names...)
		c.Operation, c.Parameters = "MERGE", mergeParameters(mode)
		c.Metrics = metrics(map[string]int64{
			"numSourceRows": b.totals().Rows, "numSourceFiles": int64(b.totals().Files),
			"numTargetRowsInserted": r.Counts.Inserted, "numTargetRowsUpdated": r.Counts.Updated,
			"numTargetRowsDeleted": r.Counts.Deleted, "numTargetRowsCopied": r.Counts.Copied,
			"numOutputRows":       r.Counts.Inserted + r.Counts.Updated + r.Counts.Copied,
			"numTargetFilesAdded": int64(len(r.adds)), "numTargetFilesRemoved": int64(len(r.removes)),
		})
	case r.overwrites:
		c.record.Tombstones = []string{}
	default:
		c.record.Copies = len(r.adds)
		c.Metrics["numDeletedRows"], c.Metrics["numCopiedRows"] = fmt.Sprint(r.Counts.Deleted), fmt.Sprint(r.Counts.Copied)
	}
	c.survives = func(others []*deltalog.Entry) (bool, error) {
		if r.tombstones != nil {
			if now, err := l.ledger.Tombstones(); err != nil || !slices.Equal(now, r.tombstonesBefore) {
				return false, err
			}
		}
		if !r.Survives(l.snapshot(), others) {
			return false, nil
		}
		return l.untouched(b)
	}
}

func mergeParameters(mode Mode) map[string]string {
	var matches []string
	for _, name := range mode.Key {
		matches = append(matches, fmt.Sprintf("target.%s = source.%[1]s", name))
	}
	predicate := formatPredicate(strings.Join(matches, " AND "))
	return map[string]string{"predicate": predicate, "mode": mode.Name, "sequenceBy": mode.SequenceBy, "deleteWhen": mode.DeleteWhen}
}

// formatPredicate returns the predicate parameter of a commit, which Spark writes as a JSON array.
func formatPredicate(condition string) string {
	encoded, _ := json.Marshal([]string{condition}) // strings always encode
	return string(encoded)
}

func metrics(numbers map[string]int64) map[string]string {
	texts := make(map[string]string, len(numbers))
	for name, number := range numbers {
		texts[name] = fmt.Sprint(number)
	}
	return texts
}
