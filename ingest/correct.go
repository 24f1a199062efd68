package ingest

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// planCorrections makes each changed file take the place of its earlier loads.
func (l *Loader) planCorrections(b *batch) error {
	if b.recipe.OnChange != OnChangeReplace {
		return nil
	}
	vacated := map[string]bool{}
	for _, it := range b.items {
		if it.isMove() {
			vacated[it.decision.Match.Path] = true
		}
	}
	for _, it := range b.items {
		if !it.undecided() || it.entry.From > 0 && it.recorded != nil || vacated[it.entry.Path] && it.entry.From == 0 {
			continue
		}
		path := it.entry.Path
		if it.isMove() {
			path = it.decision.Match.Path
		}
		// A replay stands where its first load stood.
		earlier, err := l.loadsOfFile(path, cmp.Or(it.entry.First, math.MaxInt64))
		// A file that grew adds its new records, unless a replay would then bring some of them again.
		whole := it.entry.From == 0 || slices.ContainsFunc(earlier, func(load ledger.Load) bool { return load.State == ledger.StateRolledBack })
		if err == nil && !whole {
			continue
		} else if err == nil {
			it.entry.From, err = 0, l.checkSeparable(earlier)
		}
		if errors.Is(err, errInseparable) {
			it.reject(err.Error())
			continue
		} else if err != nil {
			return err
		}
		it.replaces, it.superseded = withRows(earlier), nil
		for _, load := range earlier {
			it.superseded = append(it.superseded, newUnloadEntry(load, ledger.ReasonCorrected))
		}
	}
	return nil
}

// rejectImpossibleCorrections rejects the files whose earlier rows cannot be deleted because of err, and reports whether there are any.
func (b *batch) rejectImpossibleCorrections(err error) (hasRejected bool) {
	sharedName, isSharedName := errors.AsType[*sharedNameError](err)
	if !isSharedName && !errors.Is(err, deltalog.ErrAppendOnly) && !errors.Is(err, deltalog.ErrNotRewritable) {
		return false
	}
	isAffected := func(load ledger.Load) bool {
		return !isSharedName || strings.ToValidUTF8(load.Name(), "\ufffd") == sharedName.name
	}
	for _, it := range b.items {
		if slices.ContainsFunc(it.replaces, isAffected) {
			it.reject(it.result.Name + ": its earlier rows cannot be replaced: " + err.Error())
			hasRejected = true
		}
	}
	return hasRejected
}

// loadsOfFile returns the loads, before a marker, of the very file that was at a path
// then: not those of a file that it only duplicated, or that had left the name to it.
func (l *Loader) loadsOfFile(path string, before int64) ([]ledger.Load, error) {
	history, err := l.ledger.History(path)
	if err != nil {
		return nil, err
	}
	vacated, err := l.findLastMove(history, before)
	if err != nil {
		return nil, err
	}
	within := func(marker int64) bool { return vacated <= marker && marker < before }
	loads := slices.DeleteFunc(l.ledger.Loads(history), func(load ledger.Load) bool {
		return !within(load.First) || load.State != ledger.StateLoaded && load.State != ledger.StateRolledBack
	})
	for _, e := range history {
		isSameFile := e.Reason == ledger.ReasonMoved || e.Reason == ledger.ReasonSameFile
		if !within(e.Marker) || !isSameFile || e.SameAs == "" {
			continue
		}
		older, err := l.loadsOfFile(e.SameAs, e.Marker)
		if err != nil {
			return nil, err
		}
		for _, load := range older {
			if !slices.Contains(loads, load) {
				loads = append(loads, load)
			}
		}
	}
	return loads, nil
}

// findLastMove returns the marker of the last commit, before a marker, that found a file of history's path under another one, or 0.
func (l *Loader) findLastMove(history []ledger.Entry, before int64) (marker int64, err error) {
	for _, e := range history {
		if e.Kind == ledger.Moved && e.Marker < before {
			marker = max(marker, e.Marker)
		}
		if !e.IsFormat1 {
			continue
		}
		// Format 1 records a move only at the new path.
		err := l.ledger.SelectIndex(e.Hash.Key()).Visit(e.Hash.Key(), func(other *ledger.Entry) bool {
			if other.Reason == ledger.ReasonMoved && other.SameAs == e.Path && other.Marker < before {
				marker = max(marker, other.Marker)
			}
			return true
		})
		if err != nil {
			return 0, err
		}
	}
	return marker, nil
}
