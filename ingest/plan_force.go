package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// planForcedLoads makes each file supersede the rolled-back and unverified loads that it repeats and, in a rebuild, adds the archived files.
func (p *zonePlanner) planForcedLoads(ctx context.Context, b *batch) (err error) {
	var archived []archivedLoad
	// The files that have no ready marker form a batch before the one that overwrites.
	if b.recipe.Mode.replacesAllRows() && p.planned == len(p.files) {
		archived, err = p.listArchivedLoads(b)
		if err = cmp.Or(err, p.markKnownCopies(b)); err != nil {
			return err
		}
	}
	archivedByID := map[loadID]*archivedLoad{}
	for i := range archived {
		archivedByID[getLoadID(&archived[i].Entry)] = &archived[i]
	}
	unverified, err := p.ledger.Unverified()
	if err != nil {
		return err
	}
	var toCompare []*item
	for _, it := range b.listPendingItems() {
		loads, err := b.resolver.ListRelatedLoads(it.entry.Path)
		if err != nil {
			return err
		}
		for _, load := range loads {
			isUnverified := load.State == ledger.StateLoaded && unverified[load.Marker]
			if load.State == ledger.StateRolledBack || isUnverified || archivedByID[getLoadID(&load.Entry)] != nil {
				it.relatedLoads = append(it.relatedLoads, load)
			}
		}
		if len(it.relatedLoads) > 0 {
			toCompare = append(toCompare, it)
		}
	}
	p.hashAll(ctx, toCompare, b.recipe)
	for _, it := range toCompare {
		ownLoads, err := p.listLoadsOfRevision(b, it)
		if err != nil {
			return err
		}
		for _, load := range it.relatedLoads {
			switch a := archivedByID[getLoadID(&load.Entry)]; {
			case !it.undecided():
			case a != nil:
				a.isInSource = a.isInSource || a.isRepresentedBy(it, ownLoads)
			case it.identity.Fingerprint.StartsWith(&load.Entry):
				it.superseded = append(it.superseded, newUnloadEntry(load, ledger.ReasonSuperseded))
			}
		}
	}
	archived = slices.DeleteFunc(archived, func(a archivedLoad) bool { return a.isInSource })
	return cmp.Or(p.addArchivedFiles(ctx, b, archived), p.planCorrections(b), ctx.Err())
}

// markKnownCopies keeps a rebuild from repeating the records that earlier runs have skipped as those of another file in the source.
func (p *zonePlanner) markKnownCopies(b *batch) error {
	pending := b.listPendingItems()
	byPath := make(map[string]*item, len(pending))
	for _, it := range pending {
		byPath[it.entry.Path] = it
	}
	for _, it := range pending {
		entry, observation, err := p.findObservation(b.resolver.Histories, it.file)
		if err != nil {
			return err
		}
		var originals []string
		if entry != nil && entry.Reason == ledger.ReasonTruncated {
			originals = append(originals, entry.SameAs)
		}
		for o, err := range b.resolver.Walk(observation) {
			if err != nil {
				return err
			}
			originals = append(originals, o.Path)
		}
		for _, path := range originals {
			if original := byPath[path]; original != nil && original != it {
				// The shorter file is decided first, so an original that has grown is the one that repeats records.
				it.identity.IsKnownCopy = true
				original.identity.IsKnownCopy = original.identity.IsKnownCopy || original.file.Size != it.file.Size || len(path) >= len(it.entry.Path)
			}
		}
	}
	return nil
}

// listLoadsOfRevision returns the loads that gave the records of an item's file, or nil if the ledger does not have its revision.
func (p *zonePlanner) listLoadsOfRevision(b *batch, it *item) ([]ledger.Load, error) {
	_, observation, err := p.findObservation(b.resolver.Histories, it.file)
	if err != nil || observation == nil {
		return nil, err
	}
	return b.resolver.ListLoads(observation)
}

// archivedLoad is the newest load of a file that cleanup may have removed from the source.
type archivedLoad struct {
	ledger.Load
	// head is the file as it was last seen, perhaps under another path.
	head    *plan.Observation
	aliases []string
	// isReplaceable is set if any later content of its path would have replaced its rows.
	isReplaceable bool
	isInSource    bool
}

// isRepresentedBy reports whether a file of the source makes it wrong to load the archived one too.
// ownLoads are that file's loads. If the archived load is not among them, the two were loaded as separate deliveries.
func (a *archivedLoad) isRepresentedBy(it *item, ownLoads []ledger.Load) bool {
	isArchivedLoad := func(load ledger.Load) bool { return getLoadID(&load.Entry) == getLoadID(&a.Entry) }
	if len(ownLoads) > 0 {
		return a.isReplaceable || slices.ContainsFunc(ownLoads, isArchivedLoad)
	}
	relation := it.identity.Fingerprint.Compare(&a.Entry)
	isSameFile := a.head.FileID != 0 && a.head.FileID == it.entry.FileID || !a.head.IsCleanedUp
	return a.isReplaceable || relation == plan.Equal || relation == plan.Extends && isSameFile
}

// listArchivedLoads returns the selected files whose rows are in the table, and that were cleaned up or, in format 1, may have been.
// Those of another source root count if that no longer exists, or if the run names an archive.
func (p *zonePlanner) listArchivedLoads(b *batch) (archived []archivedLoad, err error) {
	mayHaveCleanedUp := len(p.ledger.Archives()) > 0 || p.options.isCleanupEnabled()
	isListed := map[string]bool{}
	for _, file := range p.files {
		isListed[p.zone.prefix+file.Name] = true
	}
	var paths []string
	aliases := map[string][]string{}
	err = p.ledger.Histories(func(history []ledger.Entry) bool {
		p.collectAliases(aliases, history)
		first := &history[0]
		name, isInRoot := strings.CutPrefix(first.Path, p.zone.prefix)
		if !isInRoot {
			name = first.Name()
		}
		isCleanup := func(e ledger.Entry) bool {
			return e.IsCleanedUp || e.Kind == ledger.CleanedUp || e.IsFormat1 && (mayHaveCleanedUp || isInRoot && !isListed[e.Path])
		}
		isSelected := slices.ContainsFunc(history, isCleanup) && p.zone.picks(name) && p.ignores(name) == ""
		if isSelected && (isInRoot || p.archive != nil || isMissingDirectory(first.Root())) {
			paths = append(paths, strings.Clone(history[0].Path))
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	seen, isExtended, replacesByMarker := map[loadID]bool{}, map[loadID]bool{}, map[int64]bool{}
	for _, path := range paths {
		heads, err := b.resolver.ListHeads(path)
		if err != nil {
			return nil, err
		}
		for _, head := range heads {
			loads, err := listCleanedUpLoads(b.resolver.Histories, head)
			if err != nil {
				return nil, err
			}
			newest := slices.IndexFunc(loads, func(load ledger.Load) bool { return load.State == ledger.StateLoaded })
			isSelected := p.options.getTimeFilterReason(time.Unix(0, head.ModTime)) == ""
			if newest < 0 || !isSelected || head.IsMoved() || seen[getLoadID(&loads[newest].Entry)] {
				continue
			}
			load := loads[newest]
			if _, isKnown := replacesByMarker[load.Marker]; !isKnown {
				recipe, err := p.recipeAt(load.Marker)
				if err != nil {
					return nil, err
				}
				replacesByMarker[load.Marker] = recipe.Mode.replacesAllRows() || recipe.OnChange == OnChangeReplace
			}
			for i, covered := range loads {
				id := getLoadID(&covered.Entry)
				seen[id], isExtended[id] = true, isExtended[id] || i > newest
			}
			// The overwrite of an earlier rebuild does not make later content of a path replace the earlier.
			isReplaceable := replacesByMarker[load.Marker] && load.Reason != ledger.ReasonForced
			archived = append(archived, archivedLoad{Load: load, head: head, aliases: reachable(load.Path, aliases), isReplaceable: isReplaceable})
		}
	}
	return slices.DeleteFunc(archived, func(a archivedLoad) bool { return isExtended[getLoadID(&a.Entry)] }), nil
}

// isMissingDirectory reports whether a local source root has been renamed or removed.
func isMissingDirectory(root string) bool {
	if getBucketURL(root) != "" {
		return false
	}
	_, err := os.Stat(root)
	return errors.Is(err, os.ErrNotExist)
}

// listCleanedUpLoads returns the loads of the newest content of a generation that was cleaned up or, in format 1, may have been.
// The generation may have been sent again since.
func listCleanedUpLoads(histories *plan.Histories, head *plan.Observation) ([]ledger.Load, error) {
	for o, err := range histories.Walk(head) {
		if err != nil || o.Path != head.Path {
			return nil, err
		}
		if o.IsCleanedUp || o.IsFormat1 && o == head {
			return histories.ListLoads(o)
		}
	}
	return nil, nil
}

// addArchivedFiles adds an item for each load, which reads the content that was loaded from an archive.
func (p *zonePlanner) addArchivedFiles(ctx context.Context, b *batch, archived []archivedLoad) error {
	if len(archived) == 0 {
		return nil
	}
	finder := newSourceFinder(p.zone, nil)
	if err := p.addArchives(ctx, finder); err != nil {
		return err
	}
	replaced, err := p.findReplacedPartitions()
	if err != nil {
		return err
	}
	archived = slices.DeleteFunc(archived, func(a archivedLoad) bool { return replaced[a.Marker].areAll })
	var items []*item
	for i, a := range archived {
		it := newRecordedItem(a.Load, a.aliases)
		// The loads of one path in this commit need distinct IDs, and are older than the file that is there now.
		it.entry.First, it.entry.Ordinal, it.entry.From, it.entry.Reason, it.entry.IsCleanedUp = 0, int64(i-len(archived)), 0, ledger.ReasonForced, true
		it.file.group = wholeRun
		items = append(items, it)
	}
	p.findSources(ctx, items, finder, b.recipe)
	var missing []string
	for i, it := range items {
		isReplaced, err := p.isReplaced(ctx, b, it, replaced[archived[i].Marker].partitions)
		switch {
		case err != nil:
			return err
		case isReplaced:
			continue
		case it.result.Outcome != Missing:
		case p.options.AllowMissing:
			missing = append(missing, it.result.Name)
			continue
		default:
			it.conclude(Missing, "its rows are in the table, but it is neither in the source nor in an archive; "+
				"put it back, name its archive with --archive-to, or rebuild without its rows with --allow-missing")
		}
		b.add(it)
	}
	if len(missing) > 0 {
		p.hooks.Note(fmt.Sprintf("the rebuild leaves out the rows of missing files, %d in all, such as %s", len(missing), missing[0]))
	}
	return nil
}

// isReplaced reports whether all rows of an archived file are in partitions that have been replaced since
// its load. If only some are, or a new partitioning hides which, it rejects the file.
func (p *zonePlanner) isReplaced(ctx context.Context, b *batch, it *item, replaced partitionSet) (bool, error) {
	if len(replaced) == 0 || !it.undecided() {
		return false, nil
	}
	if slices.EqualFunc(p.partitioning(b.recipe), p.metadata().PartitionColumns, sameColumn) {
		partitions, err := p.readPartitions(ctx, b, []*item{it})
		if err != nil || !partitions.intersects(replaced) {
			return false, err
		}
		if replaced.contains(partitions) {
			return true, nil
		}
	}
	it.rejectUnrecorded("is archived, and a later load may have replaced some of its rows, which a rebuild would bring back; " +
		"load the archived files in order into a new table with --mode replace-partitions, or --exclude the file to drop all its rows")
	return false, nil
}
