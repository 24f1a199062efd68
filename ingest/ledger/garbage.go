package ledger

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

// Fewer old segments than this are not worth a pack.
const minSegmentsPerPack = 256

// AppIDs returns the applications that have a folder in a table, whether or not they have committed.
func AppIDs(ctx context.Context, store storage.Store) ([]string, error) {
	var appIDs []string
	_, err := store.List(ctx, storage.Query{Dir: Root, Recursive: true, SkipDir: func(dir string) bool {
		if appID, err := url.QueryUnescape(path.Base(dir)); err == nil && dirOf(appID) == dir {
			appIDs = append(appIDs, appID)
		}
		return true
	}})
	if errors.Is(err, storage.ErrNotExist) {
		err = nil
	}
	return appIDs, err
}

// Version is the table version of the ledger's newest commit.
func (l *Ledger) Version() int64 { return versionOf(l.head.Marker) }

// Garbage picks the ledger's needless objects from a listing of the table that
// was made before its snapshot, among those written before a moment. Some are
// committed segments, which may only go once Pack has taken the markers in toPack.
func (l *Ledger) Garbage(ctx context.Context, objects []storage.Object, before time.Time) (garbage []storage.Object, toPack []int64, err error) {
	if l.Marker() == 0 {
		return nil, nil, nil
	}
	commits, err := l.Commits()
	if err != nil {
		return nil, nil, err
	}
	spares, err := l.readSpares(ctx)
	if err != nil {
		return nil, nil, err
	}
	committed, needed := map[int64]bool{}, map[string]bool{}
	for _, commit := range commits {
		committed[commit.Marker] = true
		for _, name := range commit.Objects() {
			needed[path.Clean(name)] = true
		}
	}
	old := slices.DeleteFunc(slices.Clone(objects), func(o storage.Object) bool {
		return !strings.HasPrefix(o.Name, l.Dir()+"/") || !o.ModTime.Before(before) || o.Link != "" || o.Problem != nil || path.Base(o.Name)[0] == '.'
	})
	// A reader may still stand on any head since the moment, so what those name stays.
	var horizon int64
	for _, object := range old {
		if folder, marker := l.classify(object); folder == segmentDir && committed[marker] {
			horizon = max(horizon, marker)
		}
	}
	if head, err := l.readSegment(ctx, horizon); err == nil {
		for _, name := range head.header.Parts {
			needed[name] = true
		}
	} else if horizon = 0; !isDamage(err) {
		return nil, nil, err
	}
	for _, p := range l.parts {
		needed[p.name] = true
	}
	var packable []storage.Object
	for _, object := range old {
		name := strings.TrimPrefix(object.Name, l.Dir()+"/")
		folder, marker := l.classify(object)
		switch {
		case needed[name] || folder == "." || folder == packDir && !spares.useless[name]:
		case versionOf(marker) > l.snapshot.Version(): // its commit may yet land
		case committed[marker] && marker >= horizon:
		case folder == segmentDir && committed[marker] && !spares.covered[marker]:
			packable, toPack = append(packable, object), append(toPack, marker)
		default:
			garbage = append(garbage, object)
		}
	}
	if len(toPack) < minSegmentsPerPack {
		return garbage, nil, nil
	}
	return append(garbage, packable...), toPack, l.Check()
}

// classify returns an object's folder within the ledger's, and for a segment or a run its marker.
func (l *Ledger) classify(object storage.Object) (folder string, marker int64) {
	if folder = path.Dir(strings.TrimPrefix(object.Name, l.Dir()+"/")); folder == segmentDir || folder == runDir {
		digits, _, _ := strings.Cut(path.Base(object.Name), "-")
		marker, _ = strconv.ParseInt(digits, 10, 64)
	}
	return folder, marker
}
