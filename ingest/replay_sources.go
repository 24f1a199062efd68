package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// findSources gives each undecided item the file that holds its recorded content, or the outcome Missing.
func (l *Loader) findSources(ctx context.Context, items []*item, finder *sourceFinder, recipe *compiledRecipe) {
	searching := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !it.undecided() })
	for _, it := range searching {
		it.conclude(Missing, "is not in the source; put it back, or dismiss it with `deltaload unload --keep-rows`")
	}
	// A name may have been archived many times. Trying all those files for every load would take quadratic time.
	for _, isExhaustive := range []bool{false, true} {
		sources := map[*item][]located{}
		for _, it := range searching {
			if isExhaustive && it.result.Outcome == Missing {
				sources[it] = finder.listArchivedVersions(it)
			} else if !isExhaustive {
				sources[it] = finder.listLikelySources(it)
			}
		}
		l.trySources(ctx, slices.Clone(searching), sources, recipe)
	}
}

// trySources tries each item's sources in turn, until one holds the content that was loaded.
func (l *Loader) trySources(ctx context.Context, searching []*item, sources map[*item][]located, recipe *compiledRecipe) {
	const altered = "no longer holds the bytes that were loaded; `deltaload copy` loads it as it is now, " +
		"and `deltaload unload --keep-rows` dismisses the old load"
	type objectID struct {
		store storage.Store
		name  string
	}
	for len(searching) > 0 {
		// One reader hashes a file for all the items that try it.
		var readers []*item
		readerOf := map[objectID]*item{}
		searching = slices.DeleteFunc(searching, func(it *item) bool { return !it.selectNextSource(sources, altered) })
		for _, it := range searching {
			id := objectID{it.store, it.file.Name}
			if readerOf[id] == nil {
				readerOf[id] = &item{file: it.file, store: it.store}
				readers = append(readers, readerOf[id])
			}
			readerOf[id].relatedLoads = append(append(readerOf[id].relatedLoads, ledger.Load{Entry: it.entry}), it.relatedLoads...)
		}
		l.hashAll(ctx, readers, recipe)
		searching = slices.DeleteFunc(searching, func(it *item) bool {
			switch reader := readerOf[objectID{it.store, it.file.Name}]; {
			case !reader.undecided():
				it.conclude(reader.result.Outcome, reader.result.Reason)
				it.result.retryAt, it.result.busy = reader.result.retryAt, reader.result.busy
			case it.recorded.matchFile(&it.entry, reader.identity.Fingerprint):
				it.conclude("", "")
				it.identity.Fingerprint = reader.identity.Fingerprint
			default:
				it.conclude(Missing, altered)
			}
			return it.undecided()
		})
	}
}

// selectNextSource gives the item the next of its sources that may hold its content, and reports whether there is one.
func (it *item) selectNextSource(sources map[*item][]located, alteredReason string) bool {
	for len(sources[it]) > 0 {
		source := sources[it][0]
		sources[it] = sources[it][1:]
		isSizeComparable := !decode.IsCompressed(source.Name) && !decode.IsCompressed(it.entry.Path)
		switch rejection := getLinkRejection(source.Object); {
		case rejection != "":
			it.conclude(Rejected, rejection)
		case isSizeComparable && source.Size < it.entry.Size:
			it.conclude(Missing, alteredReason)
		default:
			it.file.Object, it.store = source.Object, source.store
			return true
		}
	}
	return false
}

// located is an object and the store that holds it.
type located struct {
	storage.Object
	store storage.Store
}

// sourceFinder knows where the file of an old load may be now.
type sourceFinder struct {
	zone    *zone
	byName  map[string]located
	byStamp map[[2]int64][]located
	// archived holds files by the name that they had in their zone.
	archived map[string][]located
}

func newSourceFinder(z *zone, objects []storage.Object) *sourceFinder {
	f := &sourceFinder{zone: z, byName: map[string]located{}, byStamp: map[[2]int64][]located{}, archived: map[string][]located{}}
	for _, object := range objects {
		if !errors.Is(object.Problem, storage.ErrNotRegular) {
			stamp := [2]int64{object.Size, object.ModTime.UnixNano()}
			f.byName[object.Name] = located{object, z.store}
			f.byStamp[stamp] = append(f.byStamp[stamp], located{object, z.store})
		}
		// The zone that is given may itself be an archive.
		if name := nameBeforeArchiving(object.Name); name != object.Name {
			f.archived[name] = append(f.archived[name], located{object, z.store})
			f.archived[object.Name] = append(f.archived[object.Name], located{object, z.store})
		}
	}
	return f
}

// findArchives lists the archives, unless there is nothing to replay.
func (p *replayPlanner) findArchives(ctx context.Context) error {
	if count, err := p.ledger.RolledBack(); err != nil || count == 0 {
		return err
	}
	return p.addArchives(ctx, p.finder)
}

// addArchives lets finder look in the archive that is given, and in those that the ledger knows.
func (l *Loader) addArchives(ctx context.Context, finder *sourceFinder) error {
	if l.archive != nil {
		if err := finder.addArchive(ctx, l.archive); err != nil {
			return err
		}
	}
	for _, location := range l.ledger.Archives() {
		if l.archive != nil && l.archive.Location() == location {
			continue
		}
		archive, err := storage.Open(ctx, l.withKnownOptions(location))
		if err == nil {
			err = finder.addArchive(ctx, archive)
		}
		if err != nil {
			l.hooks.Note(fmt.Sprintf("the archive %s cannot be searched: %v; give it with --archive-to", storage.Redact(location), err))
		}
	}
	return ctx.Err()
}

// withKnownOptions lends a recorded location, which has no query, that of a source in the same kind of store.
func (l *Loader) withKnownOptions(location string) string {
	scheme, _, isURL := strings.Cut(location, "://")
	if _, query := storage.Split(l.source); isURL && strings.HasPrefix(l.zone.prefix, scheme+"://") {
		return location + query
	}
	return location
}

func (f *sourceFinder) addArchive(ctx context.Context, archive storage.Store) error {
	objects, err := archive.List(ctx, storage.Query{Recursive: true})
	if err != nil && !errors.Is(err, storage.ErrNotExist) {
		return err
	}
	for _, object := range objects {
		for _, name := range slices.Compact([]string{object.Name, nameBeforeArchiving(object.Name)}) {
			f.archived[name] = append(f.archived[name], located{object, archive})
		}
	}
	return nil
}

// Files with one size and time are rare unless they were unpacked together, and then their names tell.
const maxLookalikes = 16

// listNames returns the names within the source that the file of an item has had.
func (f *sourceFinder) listNames(it *item) (names []string) {
	for _, path := range slices.Concat([]string{it.entry.Path}, it.recorded.aliases, []string{f.zone.prefix + it.entry.Name()}) {
		if name, isInSource := strings.CutPrefix(path, f.zone.prefix); isInSource && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// listLikelySources returns the files under an item's names in the source, those archived with its hash, and those with its size and time.
func (f *sourceFinder) listLikelySources(it *item) (sources []located) {
	add := func(source located) {
		if !slices.ContainsFunc(sources, func(other located) bool { return other.Name == source.Name && other.store == source.store }) {
			sources = append(sources, source)
		}
	}
	for _, name := range f.listNames(it) {
		for _, variant := range append([]string{name}, plan.ListCompressionVariants(name)...) {
			if source, isPresent := f.byName[variant]; isPresent {
				add(source)
			}
		}
		for directory := name; strings.Contains(directory, "/"); {
			directory = directory[:strings.LastIndexByte(directory, '/')]
			if link := f.byName[directory]; getLinkRejection(link.Object) != "" {
				add(link)
			}
		}
		for _, source := range f.archived[nameWithHash(name, it.entry.Hash)] {
			add(source)
		}
	}
	lookalikes := f.byStamp[[2]int64{it.entry.Size, it.entry.ModTime}]
	for _, source := range lookalikes[:min(len(lookalikes), maxLookalikes)] {
		add(source)
	}
	return sources
}

// listArchivedVersions returns every archived file of an item's names, those with the size of its load first.
func (f *sourceFinder) listArchivedVersions(it *item) []located {
	var sameSize, others []located
	for _, name := range f.listNames(it) {
		for _, archivedName := range listArchivedNames(name) {
			for _, source := range f.archived[archivedName] {
				if source.Size == it.entry.Size {
					sameSize = append(sameSize, source)
				} else {
					others = append(others, source)
				}
			}
		}
	}
	return append(sameSize, others...)
}
