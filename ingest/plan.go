package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// planner chooses the files of successive batches.
type planner interface {
	// plan returns the next batch, or the same one afresh if done has not been called.
	plan(context.Context) (*batch, error)
	// done moves past the batch that was last planned, and reports whether more may follow.
	done(*batch) bool
}

// zonePlanner goes through the files of a zone and asks the ledger about each.
type zonePlanner struct {
	*Loader
	files   []found
	planned int
	// preparedFor is the recipe for which files has been filtered and sorted.
	preparedFor *compiledRecipe
	// skipped counts the files whose revision the ledger has. A mode that replaces rows keeps them in knownFiles, by group.
	skipped    int
	knownFiles map[string][]found
	order      fileOrder
	// changedPaths holds the ledger paths of files, once that is needed.
	changedPaths map[string]bool
	// writesNoRows is set for verify and adopt, which cannot repeat the rows of another loader.
	writesNoRows bool
}

func (p *zonePlanner) done(*batch) bool {
	p.files, p.skipped = p.files[p.planned:], 0
	return len(p.files) > 0
}

// filterAndSortFiles removes the files that the ledger has, so that only real work counts as backlog, and sorts the others.
func (p *zonePlanner) filterAndSortFiles() (err error) {
	var history []ledger.Entry
	rest := make([]found, 0, len(p.files))
	for _, file := range p.files {
		if history, err = p.ledger.AppendHistory(history[:0], p.zone.prefix+file.Name); err != nil {
			return err
		}
		if p.skips(&file, history) {
			p.skipKnownFile(file)
		} else if !p.inArchive(file.Name) { // the listing may be older than the ledger's knowledge of an archive
			file.firstRejectedModTime = findFirstRejectedModTime(history)
			rest = append(rest, file)
		}
	}
	if p.clears() {
		markRelatedNames(rest)
	}
	p.files, p.preparedFor = rest, p.recipe
	return p.sortFiles()
}

func (p *zonePlanner) skipKnownFile(file found) {
	p.skipped++
	if p.recipe.Mode.replaces() {
		if p.knownFiles == nil {
			p.knownFiles = map[string][]found{}
		}
		p.knownFiles[file.group] = append(p.knownFiles[file.group], file)
	}
}

// skips reports whether the ledger has dealt with this very revision of a file.
func (p *zonePlanner) skips(file *found, history []ledger.Entry) bool {
	known := findRevision(history, file.Object)
	if known == nil || known.Kind == ledger.Rejected || p.options.Force {
		return false
	}
	if known.Reason == ledger.ReasonResent && (p.options.LoadDuplicates || p.options.DeleteSource) {
		return false
	}
	if known.Reason == ledger.ReasonTruncated && p.options.LoadDuplicates {
		return false
	}
	// Where a file's versions replace each other, an older one that returns is loaded again.
	isLater := func(e ledger.Entry) bool {
		return e.Kind == ledger.Loaded && e.Marker >= known.Marker && e.First > known.First
	}
	if (!p.recipe.Mode.appends() || p.recipe.OnChange == OnChangeReplace) && slices.ContainsFunc(history, isLater) {
		return false
	}
	delete(p.attention, file.Name) // another replica may have loaded it
	delete(p.deferredCopies, file.Name)
	return true
}

func (p *zonePlanner) plan(ctx context.Context) (*batch, error) {
	if err := p.resolveRecipe(); err != nil {
		return nil, err
	}
	if p.preparedFor != p.recipe {
		if err := p.filterAndSortFiles(); err != nil {
			return nil, err
		}
	}
	b := p.newBatch(p.recipe)
	b.skipped, b.resolver = p.skipped, p.newResolver()
	if err := p.planSettings(ctx, b); err != nil {
		return nil, err
	}
	likelyKnown, err := p.fillBatch(b)
	if err != nil {
		return nil, err
	}
	p.planOrder(b)
	p.expect(b.items, p.files[p.planned:])
	if p.options.Force {
		return b, p.planForcedLoads(ctx, b)
	}
	if len(likelyKnown) > 0 && b.recipe.OnChange == OnChangeReplace {
		likelyKnown = b.listPendingItems() // a file that has been moved must not be replaced by its successor
	}
	p.hashAll(ctx, likelyKnown, b.recipe)
	if _, err := p.identifyFiles(ctx, b); err != nil {
		return nil, err
	}
	p.rejectPossiblyLoaded(b)
	if b.recipe.Mode.replaces() && !p.writesNoRows {
		b.addParts = p.addUnchangedParts
		err = b.addParts(ctx, b)
	}
	return b, cmp.Or(err, p.planCorrections(b), ctx.Err())
}

// fillBatch adds the next files to b, and returns those that should be hashed before they are decoded.
func (p *zonePlanner) fillBatch(b *batch) (likelyKnown []*item, err error) {
	conditions := p.conditions(p.recipe, p.metadata())
	var history []ledger.Entry
	for p.planned = 0; p.planned < len(p.files) && p.fitsBatch(b, p.planned); p.planned++ {
		file := &p.files[p.planned]
		path := p.zone.prefix + file.Name
		if history, err = p.ledger.AppendHistory(history[:0], path); err != nil {
			return nil, err
		}
		if rejection, ok := p.unrecorded[path]; ok {
			history = append(history, rejection)
		}
		if p.skips(file, history) {
			b.skipped++
			if p.recipe.Mode.replaces() {
				b.knownFiles = append(b.knownFiles, *file)
			}
			continue
		}
		it := p.newItem(*file, path, len(p.zone.prefix))
		it.result.orderKey, it.isNewName = p.order.getKey(file), len(history) == 0
		isLikelyKnown, err := p.planFile(b, it, history, conditions)
		if err != nil {
			return nil, err
		}
		if isLikelyKnown {
			likelyKnown = append(likelyKnown, it)
		}
		b.add(it)
	}
	return likelyKnown, nil
}

// planFile gives an item its outcome if that needs no reading, and else puts it under review.
func (p *zonePlanner) planFile(b *batch, it *item, history []ledger.Entry, conditions uint64) (isLikelyKnown bool, err error) {
	file := &it.file
	known := findRevision(history, file.Object)
	rejection, err := p.findActiveRejection(history, file.Object, conditions)
	switch {
	case err != nil:
		return false, err
	case file.rejection != "":
		it.conclude(Rejected, file.rejection)
	case file.Problem != nil:
		it.conclude(Failed, file.Problem.Error())
	case file.unready:
		it.conclude(Waiting, "its directory has no "+p.options.ReadyMarker+" yet")
	case p.options.Force:
		it.identity.IsForced, it.entry.Reason = true, ledger.ReasonForced
		return p.prepareIdentity(b, it, false)
	case rejection != nil && !p.isAdoption && !p.isOtherFileChanged(rejection):
		it.conclude(Rejected, rejection.Detail)
	case known != nil && known.Reason == ledger.ReasonResent && !p.options.LoadDuplicates && !p.options.SkipDuplicates:
		it.conclude(Skipped, known.Detail)
		p.reportIfResent(it, known.Reason)
	default:
		it.isRejectionRecorded = rejection != nil && rejection.Marker != 0
		wasAmbiguous := known != nil && known.Reason == ledger.ReasonAmbiguous && known.SameAs != known.Path
		isLikelyKnown, err = p.prepareIdentity(b, it, wasAmbiguous)
		_, wasDeferred := p.deferredCopies[file.Name]
		isLikelyKnown = isLikelyKnown || known != nil && known.Reason == ledger.ReasonAmbiguous || wasDeferred || p.explainPossibleLoad(b, it) != ""
	}
	return isLikelyKnown, err
}

// isOtherFileChanged reports whether the file that made another ambiguous is among those to plan, and so may prove one reading.
func (p *zonePlanner) isOtherFileChanged(rejection *ledger.Entry) bool {
	if rejection.Reason != ledger.ReasonAmbiguous || rejection.SameAs == rejection.Path {
		return false
	}
	if p.changedPaths == nil {
		p.changedPaths = map[string]bool{}
		for _, file := range p.files {
			p.changedPaths[p.zone.prefix+file.Name] = true
		}
	}
	return p.changedPaths[rejection.SameAs]
}

func isOfRevision(e *ledger.Entry, object storage.Object) bool {
	return !e.IsAnnotation() && e.Size == object.Size && e.ModTime == object.ModTime.UnixNano() && e.Revision == object.Revision
}

// findRevision returns the newest entry that was made for this very revision of a file.
func findRevision(history []ledger.Entry, object storage.Object) *ledger.Entry {
	for i := len(history) - 1; i >= 0 && object.Problem == nil; i-- {
		if isOfRevision(&history[i], object) {
			return &history[i]
		}
	}
	return nil
}

// findActiveRejection returns a rejection of this revision under the given conditions. It need not be the newest
// entry, or processes with different options would take turns to record theirs.
func (p *zonePlanner) findActiveRejection(history []ledger.Entry, object storage.Object, conditions uint64) (*ledger.Entry, error) {
	for i := len(history) - 1; i >= 0; i-- {
		e := &history[i]
		if e.Kind != ledger.Rejected || e.Conditions != conditions || !isOfRevision(e, object) {
			continue
		}
		if e.Reason != ledger.ReasonAmbiguous || e.Marker == 0 {
			return e, nil
		}
		// What has happened to the other file since may prove one reading.
		others, err := p.ledger.History(e.SameAs)
		isNewEvidence := func(other ledger.Entry) bool {
			return other.Marker > e.Marker && (other.Kind == ledger.Moved || other.Kind == ledger.Loaded && other.From == 0)
		}
		if err != nil || slices.ContainsFunc(others, isNewEvidence) {
			return nil, err
		}
		return e, nil
	}
	return nil, nil
}

func (l *Loader) newItem(file found, path string, nameStart int) *item {
	return &item{
		file: file, store: l.zone.store, settledAt: l.unchangedSince(file.Object).Add(l.options.settle()),
		entry: ledger.Entry{
			Path: path, NameStart: nameStart, Size: file.Size, ModTime: file.ModTime.UnixNano(), Revision: file.Revision, FileID: file.FileID,
		},
		result: FileResult{Name: path[nameStart:], Size: file.Size, ModTime: file.ModTime},
	}
}

// sighting is when a revision of a file was first seen.
type sighting struct {
	storage.Object
	at time.Time
}

// unchangedSince is a file's time, unless the clock of its writer runs ahead of ours.
func (l *Loader) unchangedSince(object storage.Object) time.Time {
	now := time.Now()
	if !object.ModTime.After(now) || !l.zone.isLocal() {
		delete(l.sightings, object.Name)
		return object.ModTime
	}
	if seen, ok := l.sightings[object.Name]; !ok || !seen.SameRevision(object) {
		l.sightings[object.Name] = sighting{object, now}
	}
	return l.sightings[object.Name].at
}

// explainPossibleLoad says why a file's rows may be in the table although the ledger has no load of it, or returns "".
func (p *zonePlanner) explainPossibleLoad(b *batch, it *item) string {
	switch {
	case it.file.ModTime.Before(p.ledger.LostBefore()) && !b.isAdoption:
		return "it is older than a part of the ledger that was lost, so it may be loaded already; " +
			"look for its rows, then load it with `deltaload copy --force` or dismiss it with `deltaload unload --keep-rows`"
	case it.file.ModTime.Before(b.settings.ForeignLoadTime) && it.entry.From == 0 && !p.options.LoadDuplicates:
		return fmt.Sprintf("it is older than another loader's write of %s, so its rows may be in the table; "+
			"record it as loaded with `deltaload adopt`, or load it with --load-duplicates", b.settings.ForeignLoadTime.Format(time.RFC3339))
	}
	return ""
}

func (p *zonePlanner) rejectPossiblyLoaded(b *batch) {
	for _, it := range b.listPendingItems() {
		if reason := p.explainPossibleLoad(b, it); reason != "" {
			it.isIdentityPending = false
			it.reject(it.result.Name + ": " + reason)
		}
	}
}
