package ingest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// A file that grows after an unload loads whole. If a restore then undoes both,
// the first loads stand again, and a replay of the whole would double their rows.

// overlapFinder caches, by path, what the replayed items of one batch have to be compared with.
type overlapFinder struct {
	ledger    *ledger.Ledger
	histories *plan.Histories
	// wasUnloaded holds, by path, the loads that have been unloaded at some time.
	wasUnloaded map[string]map[ledger.ID]bool
	// firstOffsets holds the From of each load's first entry.
	firstOffsets map[loadID]int64
	activeLoads  map[string][]ledger.Load
}

func newOverlapFinder(l *ledger.Ledger) *overlapFinder {
	return &overlapFinder{
		ledger: l, histories: plan.NewHistories(l), wasUnloaded: map[string]map[ledger.ID]bool{},
		firstOffsets: map[loadID]int64{}, activeLoads: map[string][]ledger.Load{},
	}
}

// isRepeatedOnPurpose reports whether load was in the table when replayed was first loaded. Any records
// that they share were then delivered twice, as with --load-duplicates, and belong in the table twice.
func (f *overlapFinder) isRepeatedOnPurpose(load *ledger.Load, replayed *ledger.Entry) (bool, error) {
	if f.wasUnloaded[load.Path] == nil {
		history, err := f.ledger.History(load.Path)
		if err != nil {
			return false, err
		}
		f.wasUnloaded[load.Path] = map[ledger.ID]bool{}
		for _, e := range history {
			if e.Kind == ledger.Unloaded {
				f.wasUnloaded[load.Path][e.ID()] = true
			}
		}
	}
	return load.First < replayed.First && !f.wasUnloaded[load.Path][load.ID()], nil
}

// findOverlaps gives a replayed item the range of its first load, and the standing loads that it may start with.
func (f *overlapFinder) findOverlaps(it *item, recipe *compiledRecipe) error {
	if recipe.Mode.replaces() || recipe.OnChange == OnChangeReplace {
		return nil
	}
	standing, isCached := f.activeLoads[it.entry.Path]
	if !isCached {
		loads, err := f.histories.ListRelatedLoads(it.entry.Path)
		if err != nil {
			return err
		}
		observations, _ := f.histories.List(it.entry.Path) // it is cached
		for _, o := range observations {
			f.firstOffsets[getLoadID(&o.Entry)] = o.From
		}
		standing = withRows(loads)
		slices.SortFunc(standing, func(a, b ledger.Load) int { return cmp.Compare(a.From, b.From) })
		f.activeLoads[it.entry.Path] = standing
	}
	it.entry.From = min(it.entry.From, f.firstOffsets[getLoadID(&it.entry)])
	for i := range standing {
		load := &standing[i]
		if load.End <= it.entry.From || load.End >= it.entry.End {
			continue
		}
		isRepeated, err := f.isRepeatedOnPurpose(load, &it.entry)
		if err != nil {
			return err
		}
		if !isRepeated {
			it.relatedLoads = append(it.relatedLoads, *load)
		}
	}
	return nil
}

// skipOverlaps moves the start of an item that has been hashed past the records that are in the table.
func (it *item) skipOverlaps() {
	for _, load := range it.relatedLoads {
		switch {
		case !it.undecided() || !it.identity.Fingerprint.StartsWith(&load.Entry):
		case load.From <= it.entry.From:
			it.entry.From = max(it.entry.From, load.End)
		default:
			it.reject(fmt.Sprintf("%s: version %d loaded records from the middle of it, which are in the table; "+
				"`deltaload unload` the file, and load it with `deltaload copy --force --include NAME`", it.result.Name, load.Version()))
		}
	}
}
