package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/internal/storage"
)

// found is a file that the options select.
type found struct {
	storage.Object
	// firstRejectedModTime is set for a corrected file, which keeps its position among files that are ordered by time.
	firstRejectedModTime int64
	// hasRelatedName is set, for cleanup, if the run also has a file with a rotated or compressed form of the name, or the reverse.
	hasRelatedName bool
	// group names the folder whose files load all or none, with a slash after it.
	group string
	// unready is set while the file waits for a ready marker.
	unready bool
	// rejection is the reason to reject the file without reading or recording it, or "". Problem is set with it.
	rejection string
}

// openZone resolves SOURCE. A local one is resolved each time, as it may be a link that moves.
func (l *Loader) openZone(ctx context.Context) error {
	if l.zone != nil && !l.zone.isLocal() && !l.zone.unsure {
		return nil
	}
	zone, err := openZone(ctx, l.source, l.options.FollowLinks)
	if err != nil {
		return err
	}
	if strings.HasPrefix(zone.prefix, l.tablePrefix) {
		return &UsageError{fmt.Errorf("the source lies inside the table %s", l.store.Location())}
	}
	// The listing of a single file does not show the claim that a crash may have left beside it.
	if l.zone == nil && l.clears() && zone.isLocal() && zone.glob == "" {
		isReleased, err := storage.RecoverFileDelete(ctx, filepath.Clean(zone.prefix+zone.only))
		if isReleased {
			zone, err = openZone(ctx, l.source, l.options.FollowLinks)
		}
		if err != nil {
			return err
		}
	}
	l.zone = zone
	return l.openArchive(ctx)
}

// neverLoads returns why a file, or everything in a folder, is passed over whatever the options, or "".
func (l *Loader) neverLoads(name string) string {
	if l.zone.isWithin(name, l.tablePrefix) {
		return "inside the table"
	}
	if l.inArchive(name) {
		return "inside the archive"
	}
	return hiddenReason(name)
}

// ignores returns why a file is passed over, or "".
func (l *Loader) ignores(name string) string {
	if l.options.ReadyMarker != "" && path.Base(name) == l.options.ReadyMarker {
		return "the ready marker"
	}
	if reason := l.neverLoads(name); reason != "" {
		return reason
	}
	return l.options.leavesOut(name)
}

// scout hears what a listing meets besides the files that it returns. Both functions are optional.
type scout struct {
	// ignored hears of each file, and each folder with a slash after it, that is passed over.
	ignored func(name, reason string)
	// entering hears of each folder before it is read.
	entering func(dir string)
}

func (s scout) ignore(name, reason string) {
	if s.ignored != nil {
		s.ignored(name, reason)
	}
}

// discover returns the files to plan within a folder of the zone.
func (l *Loader) discover(ctx context.Context, dir string, s scout) ([]found, error) {
	opened := l.openAhead(ctx)
	objects, err := l.zone.list(ctx, dir, func(name string) bool {
		reason := l.neverLoads(name)
		if reason != "" {
			s.ignore(name+"/", reason)
		} else if s.entering != nil {
			s.entering(name)
		}
		return reason != ""
	})
	opened()
	if err != nil {
		return nil, err
	}
	if l.clears() {
		objects = storage.RecoverDeletes(ctx, l.zone.store, objects)
	}
	return l.choose(ctx, objects, s)
}

// choose keeps the objects to plan, in the order to load them.
func (l *Loader) choose(ctx context.Context, objects []storage.Object, s scout) ([]found, error) {
	ready, err := l.readyFolders(ctx, objects)
	if err != nil {
		return nil, err
	}
	files := make([]found, 0, len(objects))
	linked, inOtherTable := map[string]string{}, l.zone.inOtherTable()
	for _, object := range objects {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if errors.Is(object.Problem, storage.ErrUnreleasedClaim) {
			files = append(files, found{Object: object})
			continue
		}
		unreadable := l.zone.mayHideFiles(object)
		if !unreadable && !l.zone.picks(object.Name) {
			continue
		}
		reason := l.ignores(object.Name)
		if unreadable && len(l.options.Include) > 0 {
			reason = cmp.Or(l.neverLoads(object.Name), Selection{Exclude: l.options.Exclude}.leavesOut(object.Name))
		}
		if reason == "" && object.Problem == nil {
			reason = l.options.getTimeFilterReason(object.ModTime)
		}
		if reason == "" && inOtherTable(object.Name) {
			reason = "a data file of another Delta table"
		}
		if reason == "" {
			reason = l.ignoresObject(object, linked)
		}
		if reason != "" {
			s.ignore(object.Name, reason)
			continue
		}
		file := found{Object: object, rejection: getLinkRejection(object)}
		if ready != nil {
			file.group = nearestFolder(object.Name, ready)
			file.unready = file.group == ""
		}
		if file.group != "" && l.shard.owns(file.group) || file.group == "" && l.shard.owns(file.Name) {
			files = append(files, file)
		}
	}
	if ready != nil {
		slices.SortStableFunc(files, func(a, b found) int { return strings.Compare(a.group, b.group) })
	}
	return files, nil
}

// readyFolders returns the folders that hold the ready marker, or nil without that option.
func (l *Loader) readyFolders(ctx context.Context, objects []storage.Object) (map[string]bool, error) {
	marker := l.options.ReadyMarker
	if marker == "" {
		return nil, nil
	}
	ready := map[string]bool{}
	for _, object := range objects {
		if path.Base(object.Name) == marker {
			ready[path.Dir(object.Name)] = true
		}
	}
	if l.zone.only != "" {
		_, err := l.zone.store.Stat(ctx, marker)
		if ready["."] = err == nil; err != nil && !errors.Is(err, storage.ErrNotExist) {
			return nil, err
		}
	}
	return ready, nil
}

func nearestFolder(name string, folders map[string]bool) string {
	for name != "." && name != "/" {
		if name = path.Dir(name); folders[name] {
			return name + "/"
		}
	}
	return ""
}
