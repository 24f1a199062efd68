package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// A delivery that replaces rows may consist of several files. When one of them changes, the
// unchanged ones have to load again with it, or the replacement would delete their rows.

// addUnchangedParts adds to a batch that replaces rows the unchanged files that belong to its delivery.
func (p *zonePlanner) addUnchangedParts(ctx context.Context, b *batch) error {
	if err := p.rejectLateParts(ctx, b); err != nil {
		return err
	}
	parts, err := p.findUnchangedParts(b)
	if err != nil || len(parts) == 0 {
		return err
	}
	b.addParts = nil
	// A file that only proves to be known after decoding would leave the parts loading alone.
	p.hashAll(ctx, slices.DeleteFunc(b.listPendingItems(), func(it *item) bool { return it.identity.Fingerprint != nil }), b.recipe)
	if _, err := p.identifyFiles(ctx, b); err != nil {
		return err
	}
	if parts, err = p.findUnchangedParts(b); err != nil {
		return err
	}
	if i := slices.IndexFunc(parts, func(part part) bool { return part.load.Reason == ledger.ReasonOverwritten && !part.isRedelivered }); i >= 0 {
		b.isObsolete = true
		rejectPending(b, fmt.Sprintf("belongs with %s, whose rows the overwrite of version %d has replaced; to make that directory "+
			"the table again, load it with --force, and otherwise remove the file or --exclude it", parts[i].item.result.Name, parts[i].load.Version()))
		return nil
	}
	if b.recipe.Mode.Name == ModeReplacePartitions && len(parts) > 0 {
		if parts, err = p.dropReplacedParts(ctx, b, parts); err != nil {
			return err
		}
	}
	for _, part := range parts {
		it := part.item
		it.conclude("", "")
		it.isRejectionRecorded = false
		it.identity.IsForced, it.decision, it.entry.From = true, plan.Result{}, 0
		if _, err := p.prepareIdentity(b, it, false); err != nil {
			return err
		}
		if !part.isInBatch {
			b.add(it)
			b.skipped--
		}
	}
	return nil
}

// rejectLateParts rejects the files of a ready directory if cleanup has removed others that
// were loaded under the same ready marker, since their rows would be replaced.
func (p *zonePlanner) rejectLateParts(ctx context.Context, b *batch) error {
	pending := b.listPendingItems()
	if len(pending) == 0 || pending[0].file.group == wholeRun || len(p.ledger.Archives()) == 0 && !p.options.isCleanupEnabled() {
		return nil
	}
	directory := strings.TrimPrefix(pending[0].file.group, "./")
	marker, err := p.zone.store.Stat(ctx, directory+p.options.ReadyMarker)
	if errors.Is(err, storage.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	isPresent := map[string]bool{}
	for _, it := range b.items {
		isPresent[it.entry.Path] = true
	}
	for _, file := range slices.Concat(p.knownFiles[pending[0].file.group], b.knownFiles) {
		isPresent[p.zone.prefix+file.Name] = true
	}
	var absent []ledger.Load
	err = p.ledger.AllLoads(func(load ledger.Load) bool {
		if load.State == ledger.StateLoaded && load.Rows > 0 && strings.HasPrefix(load.Path, p.zone.prefix+directory) && !isPresent[load.Path] {
			absent = append(absent, load)
		}
		return true
	})
	for i := 0; i < len(absent) && err == nil; i++ {
		var observation *plan.Observation
		var commit ledger.Commit
		if observation, err = b.resolver.Find(&absent[i].Entry); err == nil && observation != nil && observation.IsCleanedUp {
			commit, err = p.ledger.CommitAt(absent[i].First)
		}
		if marker.ModTime.Before(commit.Time) {
			rejectPending(b, fmt.Sprintf("may belong with %s, which was loaded under the same %s and then cleaned up; write that marker again "+
				"if this is a new delivery, or else put the other files back", absent[i].Name(), p.options.ReadyMarker))
			break
		}
	}
	return err
}

func rejectPending(b *batch, reason string) {
	for _, it := range b.listPendingItems() {
		it.rejectUnrecorded(reason)
	}
}

// findUnchangedParts returns the files with loaded content that belong to the same delivery as the batch's new ones.
func (p *zonePlanner) findUnchangedParts(b *batch) (parts []part, err error) {
	if len(b.items) == 0 {
		return nil, nil
	}
	pending := b.listPendingItems()
	if b.replacedCommits, err = p.findReplacedCommits(b, pending); err != nil {
		return nil, err
	}
	d, err := newDelivery(b, pending)
	if err != nil {
		return nil, err
	}
	for _, it := range b.items {
		isUnchanged := it.result.Outcome == Skipped || it.result.Outcome == Rejected && it.decision.Action == plan.Reject
		if match := it.decision.Match; isUnchanged && match != nil && match.Relation == plan.Equal && !match.IsPending() {
			if parts, err = d.appendPart(parts, it, match.Head, true); err != nil {
				return nil, err
			}
		}
	}
	if len(pending)+len(parts) == 0 || d.group == wholeRun && len(b.replacedCommits) == 0 {
		return parts, nil
	}
	for _, file := range slices.Concat(p.knownFiles[d.group], b.knownFiles) {
		if file.group != d.group {
			continue
		}
		it := p.newItem(file, p.zone.prefix+file.Name, len(p.zone.prefix))
		it.result.orderKey = p.order.getKey(&file)
		_, observation, err := p.findObservation(b.resolver.Histories, file)
		if err == nil {
			parts, err = d.appendPart(parts, it, observation, false)
		}
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// findObservation returns the ledger's entry for a file's revision and the content that it records. Each is nil if there is none.
func (l *Loader) findObservation(histories *plan.Histories, file found) (*ledger.Entry, *plan.Observation, error) {
	history, err := l.ledger.History(l.zone.prefix + file.Name)
	entry := findRevision(history, file.Object)
	if err != nil || entry == nil {
		return nil, nil, err
	}
	observation, err := histories.Find(entry)
	return entry, observation, err
}

// findReplacedCommits returns the markers of the commits that hold the rows of the earlier content of items, if their files form a delivery.
func (p *zonePlanner) findReplacedCommits(b *batch, items []*item) (map[int64]bool, error) {
	commits := map[int64]bool{}
	for _, it := range items {
		loads, err := b.resolver.ListRelatedLoads(it.entry.Path)
		if err != nil {
			return nil, err
		}
		var latest ledger.Load
		for _, load := range loads {
			if (load.State == ledger.StateLoaded || load.Reason == ledger.ReasonOverwritten) && load.First > latest.First {
				latest = load
			}
		}
		if latest.First == 0 || commits[latest.First] {
			continue
		}
		recipe, err := p.recipeAt(latest.Marker)
		if err != nil {
			return nil, err
		}
		isSameMode := recipe.Mode.Name == b.recipe.Mode.Name && recipe.Mode.ReplaceWhere == b.recipe.Mode.ReplaceWhere
		hasAllRowsOfPartitions := recipe.Mode.replacesAllRows() || latest.Reason == ledger.ReasonAdopted
		if isSameMode && (latest.State == ledger.StateLoaded || latest.Path == it.entry.Path) || b.recipe.Mode.Name == ModeReplacePartitions && hasAllRowsOfPartitions {
			commits[latest.First] = true
		}
	}
	return commits, nil
}

// listOmittedPartNotes returns a note if files that loaded together with a changed one are not in the batch.
func (l *Loader) listOmittedPartNotes(b *batch) (notes []string, err error) {
	if len(b.replacedCommits) == 0 {
		return nil, nil
	}
	isInBatch := map[string]bool{}
	for _, it := range b.items {
		loads, err := b.resolver.ListRelatedLoads(it.entry.Path)
		if err != nil {
			return nil, err
		}
		for _, load := range loads {
			isInBatch[load.Path] = true
		}
	}
	for _, partPath := range b.untouchedParts {
		isInBatch[partPath] = true
	}
	var names []string
	err = l.ledger.AllLoads(func(load ledger.Load) bool {
		if b.replacedCommits[load.First] && !isInBatch[load.Path] && load.State == ledger.StateLoaded && load.Rows > 0 {
			names = append(names, load.Name())
		}
		return true
	})
	if len(names) > 0 {
		notes = []string{fmt.Sprintf("this run may replace rows of files that are no longer in the source or not selected, %d in all, such as %s", len(names), names[0])}
	}
	return notes, err
}
