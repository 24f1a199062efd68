package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deltaload/deltaload/ingest/ledger"
)

// Period selects loads by when they were first made. A zero bound is open.
type Period struct{ Since, Until time.Time }

func (p Period) holds(t time.Time) bool {
	return !t.Before(p.Since) && (p.Until.IsZero() || !t.After(p.Until))
}

// Replay loads again, once, the files whose rows a restore took out of the table.
func (l *Loader) Replay(ctx context.Context, period Period) (*Report, error) {
	report := &Report{}
	if err := l.openZone(ctx); err != nil {
		return report, err
	}
	objects, err := l.zone.list(ctx, "", func(dir string) bool { return l.neverLoads(dir) != "" })
	if err == nil {
		err = l.sync(ctx)
	}
	if err == nil {
		err = l.mustExist()
	}
	if err != nil {
		return report, err
	}
	p := &replayPlanner{Loader: l, period: period, handled: map[loadID]bool{}, finder: newSourceFinder(l.zone, objects)}
	if err := p.findArchives(ctx); err != nil {
		return report, err
	}
	if err = l.run(ctx, p, report); err == nil {
		err = p.forgetOverwritten(report)
	}
	return report, l.finish(report, err)
}

// forgetOverwritten takes out of the report the failures that a later overwrite has made harmless.
func (p *replayPlanner) forgetOverwritten(report *Report) error {
	var attention []FileResult
	for _, it := range p.failed {
		history, err := p.ledger.History(it.entry.Path)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(p.ledger.Loads(history), func(load ledger.Load) bool {
			return load.ID() == it.entry.ID() && load.State == ledger.StateUnloaded
		}) {
			attention = append(attention, it.result)
		}
	}
	report.Attention = attention
	return nil
}

// lostLoad is a rolled-back load, with what a replay needs to know of it.
type lostLoad struct {
	ledger.Load
	options json.RawMessage
	// schemaAt names the commit that holds the schema of its first load.
	schemaAt int64
	// aliases are the other paths that its file has been seen under.
	aliases []string
}

// replayPlanner goes through the rolled-back loads in their original order.
type replayPlanner struct {
	*Loader
	period  Period
	finder  *sourceFinder
	handled map[loadID]bool
	failed  []*item
	more    bool
	// order knows what stands in the table now.
	order *replayOrder
}

func (p *replayPlanner) done(b *batch) bool {
	for _, it := range b.items {
		p.handled[getLoadID(&it.entry)] = true
		if it.result.NeedsAttention() {
			p.failed = append(p.failed, it)
		}
	}
	return p.more
}

func (p *replayPlanner) plan(ctx context.Context) (*batch, error) {
	lost, perCommit, err := p.lostLoads()
	if p.more = false; err != nil || len(lost) == 0 {
		return p.newBatch(p.recipe), err
	}
	recipe, err := p.recipe.over(lost[0].options)
	if err != nil {
		return nil, err
	}
	b := p.newBatch(recipe)
	if b.firstSchema, err = p.firstSchema(lost[0], recipe); err != nil {
		return nil, err
	}
	overlaps := newOverlapFinder(p.ledger)
	for _, load := range lost {
		group := fmt.Sprint(load.Marker)
		fits := b.takes(group, p.options)
		if recipe.Mode.replaces() {
			fits = load.First == lost[0].First
		}
		if p.more = !fits || !bytes.Equal(load.options, lost[0].options) || load.schemaAt != lost[0].schemaAt; p.more {
			break
		}
		it := newRecordedItem(load.Load, load.aliases)
		// A merge's data files hold other loads' rows too, and merging again doubles nothing.
		if recipe.Mode.replaces() {
			it.file.group = wholeRun
		} else if recipe.Mode.appends() {
			err = p.planRemnants(b, it, load, perCommit[load.Marker], lost)
		}
		if err = cmp.Or(err, p.keepOrder(it, load, recipe), overlaps.findOverlaps(it, recipe)); err != nil {
			return nil, err
		}
		b.add(it)
	}
	p.expect(b.items, nil)
	p.findSources(ctx, b.items, p.finder, b.recipe)
	for _, it := range b.items {
		it.skipOverlaps()
	}
	err = p.planCorrections(b)
	b.mergeAppends()
	return b, cmp.Or(err, ctx.Err())
}

// keepOrder rejects a load that cannot take its old place among the others.
func (p *replayPlanner) keepOrder(it *item, load lostLoad, recipe *compiledRecipe) error {
	refusal, err := p.order.refusal(load.Load, recipe.Mode)
	if err == nil && p.recipe.Mode.replaces() {
		var first Recipe
		if first, err = p.recipeAt(load.First); first.Mode.Name != recipe.Mode.Name {
			refusal = fmt.Sprintf("was not loaded with --mode %s, and replayed files would replace each other; use `deltaload copy --force`", recipe.Mode.Name)
		}
	}
	if load.Reason == ledger.ReasonAdopted {
		refusal = "was adopted, so the restored table may still have its rows; look for them, then " +
			"`deltaload adopt` the file again or load it with `deltaload copy --force`"
	}
	if refusal != "" && it.undecided() {
		it.reject(refusal)
	}
	return err
}

// lostLoads returns the selected loads that are still to be replayed, and how many rolled-back loads each commit has.
func (p *replayPlanner) lostLoads() (lost []lostLoad, perCommit map[int64]int, err error) {
	perCommit, aliases := map[int64]int{}, map[string][]string{}
	if !slices.ContainsFunc(p.ledger.Events(), ledger.Event.RollsBack) {
		return nil, nil, nil
	}
	standing := map[[2]int64]ledger.Load{} // the last load of each commit
	err = p.ledger.Histories(func(history []ledger.Entry) bool {
		p.collectAliases(aliases, history)
		for _, load := range p.ledger.Loads(history) {
			if load.State == ledger.StateRolledBack {
				lost = append(lost, lostLoad{Load: load})
			} else if at := [2]int64{load.First, load.Marker}; load.State == ledger.StateLoaded && (load.Rows > 0 || standing[at].Path == "") {
				standing[at] = load
			}
		}
		return true
	})
	if err != nil || len(lost) == 0 {
		return nil, nil, err
	}
	for i := range lost {
		marker, err := p.ledger.LeftBehind(lost[i].Load)
		if err != nil {
			return nil, nil, err
		}
		lost[i].Marker = cmp.Or(marker, lost[i].Marker)
		perCommit[lost[i].Marker]++
	}
	slices.SortStableFunc(lost, func(a, b lostLoad) int { return cmp.Compare(a.First, b.First) })
	if p.order, err = p.newReplayOrder(slices.Collect(maps.Values(standing)), lost[0].First); err != nil {
		return nil, nil, err
	}
	var first ledger.Commit
	selected := lost[:0]
	for _, load := range lost {
		if first.Marker != load.First {
			if first, err = p.ledger.CommitAt(load.First); err != nil {
				return nil, nil, err
			}
		}
		if p.selectsLoad(load.Load) && p.period.holds(first.Time) && !p.handled[getLoadID(&load.Entry)] {
			load.options, load.aliases = first.Options, reachable(load.Path, aliases)
			load.schemaAt = cmp.Or(first.SchemaAt, first.Marker)
			selected = append(selected, load)
		}
	}
	return selected, perCommit, nil
}

// selectsLoad reports whether the source and the options select the file of a load, which may be from another root.
func (l *Loader) selectsLoad(load ledger.Load) bool {
	name, inZone := strings.CutPrefix(load.Path, l.zone.prefix)
	if !inZone {
		name = load.Name()
	}
	isExcluded := l.options.leavesOut(name) != "" || l.options.getTimeFilterReason(time.Unix(0, load.ModTime)) != ""
	return l.zone.picks(name) && !isExcluded && l.shard.owns(name)
}

// collectAliases adds a history's path to the aliases of the paths that its files had before.
func (l *Loader) collectAliases(aliases map[string][]string, history []ledger.Entry) {
	for _, e := range history {
		others := aliases[e.SameAs]
		isNew := len(others) == 0 || others[len(others)-1] != e.Path
		if e.SameAs != "" && (e.Kind == ledger.Loaded || e.Kind == ledger.Skipped) && isNew {
			if !strings.HasPrefix(e.Path, l.zone.prefix) { // the archive and this root know it by its relative name
				others = append(others, l.zone.prefix+e.Name())
			}
			aliases[e.SameAs] = append(others, e.Path)
		}
	}
}

func reachable(start string, links map[string][]string) []string {
	paths := []string{start}
	for i := 0; i < len(paths); i++ {
		for _, next := range links[paths[i]] {
			if !slices.Contains(paths, next) {
				paths = append(paths, next)
			}
		}
	}
	return paths[1:]
}

// planRemnants handles a load whose commit lost only some of its data files.
// The others must go as the rows come back, so its loads replay all or none.
func (p *replayPlanner) planRemnants(b *batch, it *item, load lostLoad, siblings int, selected []lostLoad) error {
	remnants, intact, err := p.ledger.Remnants(load.Marker)
	if err != nil || intact && len(remnants) == 0 {
		return err
	}
	for _, other := range selected {
		if other.Marker == load.Marker {
			siblings--
		}
	}
	switch {
	case !intact:
		it.conclude(Missing, "some of its rows are still in the table, in data files that have been rewritten; "+
			"delete them, then use `deltaload copy --force`")
	case siblings > 0:
		it.conclude(Missing, fmt.Sprintf("shares data files with the other loads of version %d, so replay them together", load.Version()))
	default:
		it.file.group = fmt.Sprint(load.Marker)
		b.removeWith(it.file.group, remnants)
	}
	return nil
}
