package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// zone is the place that SOURCE names, and the part of it that SOURCE picks.
type zone struct {
	store storage.Store
	// prefix is the location with a slash: with a name it makes a ledger path.
	prefix string
	glob   string // "" picks all
	only   string // set if SOURCE is one file
	// unsure is set while SOURCE, taken for an empty folder of a bucket, may yet prove to be an object.
	unsure bool
	// unasked is why the bucket did not tell whether it is one.
	unasked error
	// tables holds the folders that a listing has shown to be Delta tables.
	tables map[string]bool
}

// MissingSourceError means that there is nothing at SOURCE.
type MissingSourceError struct{ Source string }

func (e *MissingSourceError) Error() string { return fmt.Sprintf("source %s does not exist", e.Source) }

func openZone(ctx context.Context, source string, followLinks bool) (*zone, error) {
	if err := storage.CheckLocation(source); err != nil {
		return nil, &UsageError{err}
	}
	open := storage.OpenConfined
	if followLinks {
		open = storage.Open
	}
	if rest, ok := strings.CutPrefix(source, "file:/"); ok && !strings.HasPrefix(rest, "/") {
		source = "file:///" + rest
	}
	location, query := storage.Split(source)
	isURL := strings.Contains(location, "://")
	if !isURL {
		if info, err := os.Stat(location); err == nil && info.IsDir() {
			return newZone(ctx, open, location, "", "")
		} else if err == nil {
			resolved, err := filepath.EvalSymlinks(location)
			if err == nil {
				resolved, err = filepath.Abs(resolved) // without its "./", a relative path may look like a URL
			}
			if err != nil {
				return nil, err
			}
			return newZone(ctx, open, filepath.Dir(resolved), "", filepath.Base(resolved))
		}
		location = filepath.ToSlash(location)
	}
	if cut, isGlob := globStart(location, isURL); isGlob {
		if !doublestar.ValidatePattern(location[cut:]) {
			return nil, &UsageError{fmt.Errorf("source %s is not a valid glob", storage.Redact(source))}
		}
		if cut == 0 {
			return newZone(ctx, open, ".", location, "")
		}
		return newZone(ctx, open, location[:cut]+query, location[cut:], "")
	}
	// In a bucket only a request can tell an object from a folder.
	if cut := strings.LastIndexByte(location, '/') + 1; isURL && strings.Count(location, "/") > 2 && cut < len(location) {
		parent, err := newZone(ctx, open, location[:cut]+query, "", location[cut:])
		if err != nil {
			return nil, err
		}
		isFile, unasked := parent.isFile(ctx, parent.only)
		if isFile {
			return parent, nil
		}
		folder, err := newZone(ctx, open, source, "", "")
		if err == nil {
			folder.unsure, folder.unasked = true, unasked
		}
		return folder, err
	}
	return newZone(ctx, open, source, "", "")
}

// globStart returns where a location's pattern starts. A local folder that exists is no pattern, whatever brackets its name has.
func globStart(location string, isURL bool) (cut int, isGlob bool) {
	for {
		wildcard := strings.IndexAny(location[cut:], "*?[{")
		if wildcard < 0 {
			return 0, false
		}
		cut = strings.LastIndexByte(location[:cut+wildcard], '/') + 1
		end := cut + strings.IndexByte(location[cut:], '/') + 1
		if isURL || end == cut {
			return cut, true
		}
		if _, err := os.Stat(location[:end]); err != nil {
			return cut, true
		}
		cut = end
	}
}

func newZone(ctx context.Context, open func(context.Context, string) (storage.Store, error), location, glob, only string) (*zone, error) {
	store, err := open(ctx, location)
	if err != nil {
		return nil, err
	}
	return &zone{store: store, prefix: folderPrefix(store.Location()), glob: glob, only: only, tables: map[string]bool{}}, nil
}

func folderPrefix(location string) string {
	return strings.TrimSuffix(filepath.ToSlash(location), "/") + "/"
}

func (z *zone) isLocal() bool { return !storage.Remote(z.store) }

func (z *zone) isFile(ctx context.Context, name string) (bool, error) {
	if z.isLocal() {
		info, err := os.Stat(z.prefix + name)
		return err == nil && !info.IsDir(), nil
	}
	object, err := z.store.Stat(ctx, name)
	if errors.Is(err, storage.ErrNotExist) {
		return false, nil
	}
	return err == nil && object.Size > 0, err // some stores show a folder as an empty object
}

// isWithin reports whether a file or folder of the zone lies at or under a location that is inside the zone.
func (z *zone) isWithin(name, prefix string) bool {
	folder, inside := strings.CutPrefix(prefix, z.prefix)
	return inside && strings.HasPrefix(name+"/", folder)
}

// picks reports whether SOURCE covers a file.
func (z *zone) picks(name string) bool {
	if z.only != "" {
		return name == z.only
	}
	return z.glob == "" || doublestar.MatchUnvalidated(z.glob, name)
}

// reaches reports whether SOURCE can cover files within a folder.
func (z *zone) reaches(dir string) bool {
	if z.only != "" {
		return false
	}
	if !z.mayMatchAtDepth(strings.Count(dir, "/") + 1) {
		return false
	}
	// An alternation can hold a slash, so such a glob cannot be split into segments.
	if z.glob == "" || strings.Contains(z.glob, "{") {
		return true
	}
	patterns := strings.Split(z.glob, "/")
	for index, segment := range strings.Split(dir, "/") {
		if strings.Contains(patterns[index], "**") {
			break
		}
		if isMatch, err := doublestar.Match(patterns[index], segment); err == nil && !isMatch {
			return false
		}
	}
	return true
}

// mayMatchAtDepth reports whether SOURCE can cover files that are depth directories below its root.
func (z *zone) mayMatchAtDepth(depth int) bool {
	return z.glob == "" || strings.Contains(z.glob, "**") || depth <= strings.Count(z.glob, "/")
}

// list returns the objects under a folder, leaving out the folders that skip names.
func (z *zone) list(ctx context.Context, dir string, skip func(string) bool) ([]storage.Object, error) {
	if z.only != "" {
		object, err := z.store.Stat(ctx, z.only)
		return []storage.Object{object}, z.explain(err)
	}
	clear(z.tables)
	objects, err := z.store.List(ctx, storage.Query{
		Dir:       dir,
		Recursive: z.mayMatchAtDepth(1),
		SkipDir: func(name string) bool {
			if slices.Contains(tableFolders, path.Base(name)) {
				z.tables[path.Dir(name)] = true
			}
			return !z.reaches(name) || skip(name)
		},
	})
	// Credentials may cover only what is within a folder, so a failed look matters only if nothing is.
	if z.unsure = z.unsure && len(objects) == 0; z.unsure && z.unasked != nil && err == nil {
		return nil, fmt.Errorf("%w; if the source is a folder, end it with a slash", z.unasked)
	}
	if errors.Is(err, storage.ErrNotExist) && (dir != "" || !z.isLocal()) {
		return nil, nil
	}
	return objects, z.explain(err)
}

// A table has one of these before its first data file.
var tableFolders = []string{"_delta_log", ledger.Root}

// inOtherTable returns a test for the data files of Delta tables within the
// zone. They are no drops, and a compaction would bring their rows twice.
func (z *zone) inOtherTable() func(name string) bool {
	known := maps.Clone(z.tables)
	isTable := func(dir string) bool {
		// Events name files without a listing.
		if _, looked := known[dir]; !looked && z.isLocal() {
			known[dir] = slices.ContainsFunc(tableFolders, func(folder string) bool {
				_, err := os.Stat(z.prefix + dir + "/" + folder)
				return err == nil
			})
		}
		return known[dir]
	}
	return func(name string) bool {
		if !strings.HasSuffix(name, ".parquet") && !strings.HasSuffix(name, ".bin") {
			return false
		}
		dir := path.Dir(name)
		for dir != "." && dir != "/" && !isTable(dir) {
			dir = path.Dir(dir)
		}
		return z.only == "" && isTable(dir)
	}
}

func (z *zone) explain(err error) error {
	if errors.Is(err, storage.ErrNotExist) {
		return &MissingSourceError{Source: strings.TrimSuffix(z.prefix+z.only, "/")}
	}
	return err
}
