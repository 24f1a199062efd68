package ingest

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/internal/storage"
)

// Past this many changed names, a scan is cheaper than looking at each.
const maxHints = 50_000

// zoneEvents gathers the names that change in a local zone. They are only
// hints: events get lost, and some file systems send none. Its methods work on nil.
type zoneEvents struct {
	watcher *fsnotify.Watcher
	prefix  string
	root    os.FileInfo
	wake    chan struct{}

	mutex sync.Mutex
	names map[string]bool
	lost  bool
	// blind is set if changes can happen without an event.
	blind bool
	dirs  map[string]bool
	// moved is set once a watched folder is renamed: the watches under it would go on giving its old name.
	moved bool
}

// followZone returns the events of the zone as it now is, reusing current if that still watches it.
// A missing zone is an error even if it is back for the listing, or nothing would watch it.
func (l *Loader) followZone(current *zoneEvents) (*zoneEvents, error) {
	if !l.zone.isLocal() {
		return nil, nil
	}
	root, err := os.Stat(l.zone.prefix)
	if current != nil && err == nil && current.prefix == l.zone.prefix && os.SameFile(current.root, root) && current.intact() {
		return current, l.zone.explain(current.addRoot())
	}
	if current.close(); err != nil {
		return nil, l.zone.explain(err)
	}
	watcher, err := fsnotify.NewBufferedWatcher(256)
	if err != nil {
		return nil, nil // polling finds the files all the same
	}
	events := &zoneEvents{
		watcher: watcher, prefix: l.zone.prefix, root: root, wake: make(chan struct{}, 1), names: map[string]bool{},
		dirs: map[string]bool{}, blind: storage.IsShared(l.zone.prefix),
	}
	marker := l.options.ReadyMarker
	go events.gather(func(name string) bool { return hiddenReason(name) == "" || filepath.Base(name) == marker })
	return events, l.zone.explain(events.addRoot())
}

// addRoot fails only if the zone has gone.
func (e *zoneEvents) addRoot() error {
	if err := e.watch(""); errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func (e *zoneEvents) add(dir string) {
	if e != nil {
		_ = e.watch(dir) // its parent tells of a folder that comes back, and polling covers the rest
	}
}

func (e *zoneEvents) watch(dir string) error {
	err := e.watcher.Add(filepath.Clean(e.prefix + dir))
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.dirs[dir], e.blind = true, e.blind || err != nil && !errors.Is(err, os.ErrNotExist)
	return err
}

func (e *zoneEvents) intact() bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return !e.moved
}

func (e *zoneEvents) gather(matters func(name string) bool) {
	for {
		var name string
		var op fsnotify.Op
		select {
		case event, open := <-e.watcher.Events:
			if !open {
				return
			}
			op = event.Op
			// The root itself gives no name, which calls for a scan.
			if inside, ok := strings.CutPrefix(filepath.ToSlash(event.Name), e.prefix); ok {
				if name = inside; !matters(name) {
					continue
				}
			}
		case _, open := <-e.watcher.Errors:
			if !open {
				return
			}
		}
		e.mutex.Lock()
		if op.Has(fsnotify.Remove) {
			delete(e.dirs, name)
		}
		// After an overflow, a rename may be among the events that were lost.
		// A new zone may get the inode of the one that was removed, and so pass for it.
		e.moved = e.moved || op == 0 || op.Has(fsnotify.Remove) && name == "" || op.Has(fsnotify.Rename) && e.dirs[name]
		if name == "" || e.moved || len(e.names) >= maxHints {
			e.lost = true
		} else {
			e.names[name] = true
		}
		e.mutex.Unlock()
		select {
		case e.wake <- struct{}{}:
		default:
		}
	}
}

// take returns the names that have changed since the last call, and whether those are all.
func (e *zoneEvents) take() (names []string, complete bool) {
	if e == nil {
		return nil, true
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	select {
	case <-e.wake:
	default:
	}
	names, complete = slices.Collect(maps.Keys(e.names)), !e.lost
	e.names, e.lost = map[string]bool{}, false
	return names, complete
}

func (e *zoneEvents) reliable() bool {
	if e == nil {
		return false
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return !e.blind
}

// wait returns at the deadline, at the next event or other signal, or when ctx ends.
func (e *zoneEvents) wait(ctx context.Context, deadline time.Time, other <-chan struct{}) {
	var wake chan struct{}
	if e != nil {
		wake = e.wake
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	select {
	case <-wake:
	case <-other:
	case <-ctx.Done():
	}
}

func (e *zoneEvents) close() {
	if e != nil {
		_ = e.watcher.Close()
	}
}

// discoverWatching lists a folder, and watches each folder in it before reading that.
func (w *watch) discoverWatching(ctx context.Context, dir string) ([]found, error) {
	return w.discover(ctx, dir, scout{entering: w.events.add})
}

// lookAt describes the files that events have named. ok is false if only a scan can do that.
func (w *watch) lookAt(ctx context.Context, names []string) (files []found, ok bool) {
	slices.Sort(names)
	var objects []storage.Object
	for _, name := range slices.Compact(names) {
		info, err := os.Lstat(w.zone.prefix + name)
		switch {
		case errors.Is(err, os.ErrNotExist) || w.neverLoads(name) != "":
		case err != nil || !info.IsDir() && !info.Mode().IsRegular():
			return nil, false
		case !info.IsDir():
			if object, err := w.zone.store.Stat(ctx, name); err == nil {
				objects = append(objects, object)
			}
		case w.zone.reaches(name):
			w.events.add(name)
			inside, err := w.discoverWatching(ctx, name)
			if err != nil {
				return nil, false
			}
			files = append(files, inside...)
		}
	}
	named, err := w.choose(ctx, objects, scout{})
	files = append(files, named...)
	slices.SortFunc(files, func(a, b found) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(files, func(a, b found) bool { return a.Name == b.Name }), err == nil
}

// isFinal reports errors that trying again cannot mend.
func isFinal(err error) bool {
	_, usage := errors.AsType[*UsageError](err)
	_, aborted := errors.AsType[*decode.Rejection](err)
	return usage || aborted
}
