package ingest

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// checkZone gives each file of the zone, and each load of the ledger, its state.
func (v *verifier) checkZone(ctx context.Context, files []found) error {
	// accounted holds the ledger's paths that some file of the zone stands for.
	accounted := make(map[string]bool, len(files))
	for _, finding := range v.Findings {
		accounted[v.zone.prefix+finding.Name] = finding.State == StateIgnored
	}
	v.histories = plan.NewHistories(v.ledger)
	var unknown []found
	var rereads []*item
	for i, file := range files {
		path := v.zone.prefix + file.Name
		entry, observation, err := v.findObservation(v.histories, file)
		if err != nil {
			return err
		}
		accounted[path] = true
		if entry == nil || entry.Kind == ledger.Rejected || entry.Reason == ledger.ReasonResent {
			unknown = append(unknown, file)
			continue
		}
		if err := v.checkKnown(file.Name, entry.Detail, observation, accounted); err != nil {
			return err
		}
		if v.deep && entry.Hash != (ledger.Hash{}) {
			it := v.newItem(file, path, len(v.zone.prefix))
			it.relatedLoads = []ledger.Load{{Entry: *entry}}
			rereads = append(rereads, it)
		}
		if i%DefaultCommitFiles == DefaultCommitFiles-1 {
			v.histories = plan.NewHistories(v.ledger) // to bound the cache
			v.checkHashes(ctx, rereads)
			rereads = nil
		}
	}
	v.checkHashes(ctx, rereads)
	if err := v.checkUnknown(ctx, unknown, accounted); err != nil {
		return err
	}
	return v.checkLoads(accounted)
}

// checkKnown looks at a file that needs no loading. observation is nil if its content was
// skipped without being loaded, for skipReason. Its rolled-back loads are left to checkLoads.
func (v *verifier) checkKnown(name, skipReason string, observation *plan.Observation, accounted map[string]bool) error {
	var newest *ledger.Load
	for o, err := range v.histories.Walk(observation) {
		if err != nil {
			return err
		}
		if accounted[o.Path] = true; newest == nil {
			newest = o.Load
		}
	}
	switch {
	case newest == nil:
		v.add(name, StateChanged, skipReason, false)
	case newest.State == ledger.StateLoaded:
		v.FilesLoaded++
	case newest.State == ledger.StateUnloaded:
		v.add(name, string(ledger.StateUnloaded), newest.Detail, false)
	}
	return nil
}

func (v *verifier) checkHashes(ctx context.Context, items []*item) {
	v.hashAll(ctx, items, v.recipe)
	for _, it := range items {
		if !it.undecided() {
			v.add(it.result.Name, string(it.result.Outcome), it.result.Reason, it.result.Outcome != Waiting)
		} else if it.identity.Fingerprint.Stored.Hash != it.relatedLoads[0].Hash {
			v.add(it.result.Name, StateChanged, "its size and time are those of its load, but its bytes are not; to load it again, touch it first", true)
		}
	}
}

// checkUnknown asks the planner what a copy would make of each file.
func (v *verifier) checkUnknown(ctx context.Context, files []found, accounted map[string]bool) error {
	p := &zonePlanner{Loader: v.Loader, files: files, writesNoRows: true}
	for more := len(files) > 0; more; {
		b, err := p.plan(ctx)
		if err != nil {
			return err
		}
		for _, it := range b.items {
			if it.undecided() && it.identity.Fingerprint == nil {
				if reader, err := v.openSource(ctx, it, v.recipe); err != nil {
					it.fail(err)
				} else {
					_ = reader.Close()
				}
			}
			if err := v.checkItem(it, accounted); err != nil {
				return err
			}
		}
		more = p.done(b)
	}
	return ctx.Err()
}

func (v *verifier) checkItem(it *item, accounted map[string]bool) error {
	name := it.result.Name
	history, err := v.ledger.History(it.entry.Path)
	known, match := findRevision(history, it.file.Object), it.decision.Match
	switch {
	case err != nil:
		return err
	case it.result.Outcome == Skipped && !it.result.NeedsAttention():
		var observation *plan.Observation
		if match != nil && match.Relation == plan.Equal && it.decision.Reason != ledger.ReasonChanged {
			observation = match.Head
		} else if match == nil {
			observation, err = v.histories.Find(known)
		}
		return cmp.Or(err, v.checkKnown(name, it.result.Reason, observation, accounted))
	case !it.undecided():
		v.add(name, string(it.result.Outcome), it.result.Reason, it.result.Outcome != Waiting)
	case known != nil && known.Kind == ledger.Rejected:
		v.add(name, string(Rejected), known.Detail, true)
	case it.entry.From > 0:
		v.add(name, StateChanged, "has grown since it was loaded", true)
	case it.decision.Reason == ledger.ReasonChanged:
		v.add(name, StateChanged, fmt.Sprintf("has other bytes than were loaded in version %d", match.Head.Version()), true)
	default:
		v.add(name, StateNotLoaded, "is not in the ledger", true)
	}
	return nil
}

// checkLoads finds the loads that are not in the table, or whose files are not in the zone.
func (v *verifier) checkLoads(accounted map[string]bool) error {
	unverified, err := v.ledger.Unverified()
	if err != nil {
		return err
	}
	var doubted []string
	var remnantsErr error
	err = v.ledger.AllLoads(func(load ledger.Load) bool {
		if load.State == ledger.StateLoaded {
			v.RowsLoaded, v.RowsRejected = v.RowsLoaded+load.Rows, v.RowsRejected+load.SkippedRows
		}
		if isAdopted(load) {
			v.adoptedCount++
		}
		name, inZone := strings.CutPrefix(load.Path, v.zone.prefix)
		covered := inZone && v.zone.picks(name) && v.ignores(name) == "" && v.shard.owns(name)
		switch {
		case !covered && !accounted[load.Path]:
			return true
		case !inZone:
			name = load.Name()
		}
		switch {
		case load.State == ledger.StateRolledBack:
			remnantsErr = v.checkRolledBack(name, load)
		case load.State == ledger.StateLoaded && unverified[load.Marker]:
			doubted = append(doubted, name)
		case load.State == ledger.StateLoaded && !accounted[load.Path]:
			accounted[load.Path] = true
			v.add(name, StateGone, fmt.Sprintf("was loaded in version %d, and has left the zone", load.Version()), false)
		}
		return remnantsErr == nil
	})
	for _, name := range doubted {
		v.add(name, StateUnverified, "its data files have been rewritten or removed, and a lost data file, or a restore that log clean-up hid, may have taken its rows", true)
	}
	return cmp.Or(err, remnantsErr)
}

func (v *verifier) checkRolledBack(name string, load ledger.Load) error {
	_, intact, err := v.ledger.Remnants(load.Marker)
	if intact {
		v.add(name, string(load.State), fmt.Sprintf("its load of version %d is no longer in the table", load.Version()), true)
	} else {
		v.add(name, StatePartlyLost, "some of its rows were in a lost data file, and a replay would double the others, which have been rewritten", true)
	}
	return err
}
