package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// ErrNotRegular is the Problem of a listed pipe, socket or device, and the
// error from opening one, or a local folder.
var ErrNotRegular = errors.New("not a regular file")

// Folders larger than this are examined on all cores.
const namesPerGoroutine = 1024

// List implements Store. It follows symbolic links, within the limits of OpenConfined, but enters no directory twice.
func (l *Local) List(ctx context.Context, query Query) ([]Object, error) {
	dir, prefix := l.root, ""
	if query.Dir != "" {
		prefix = strings.TrimSuffix(query.Dir, "/") + "/"
		var err error
		if dir, err = l.path(query.Dir); err != nil {
			return nil, err
		}
		// A link back to the folder must be recognised as such.
		if dir, err = l.resolveLinks(dir); err != nil {
			return nil, err
		}
	}
	walk := localWalk{store: l, query: query, entered: map[string]bool{}}
	if err := walk.enter(ctx, dir, prefix, false); err != nil {
		return nil, err
	}
	// Linked folders come last, so that a folder is found by its own name if it has one.
	for i := 0; i < len(walk.linkedDirs); i++ {
		link := walk.linkedDirs[i]
		walk.enterOrReport(ctx, link.Link, link.Name, true)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !slices.IsSortedFunc(walk.objects, byName) {
		slices.SortFunc(walk.objects, byName)
	}
	return walk.objects, nil
}

type localWalk struct {
	store      *Local
	query      Query
	entered    map[string]bool
	linkedDirs []Object
	objects    []Object
}

func (w *localWalk) enterOrReport(ctx context.Context, dir, name string, linked bool) {
	if err := w.enter(ctx, dir, name+"/", linked); err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.objects = append(w.objects, Object{Name: name, Problem: err})
	}
}

func (w *localWalk) enter(ctx context.Context, dir, prefix string, linked bool) error {
	if err := ctx.Err(); err != nil || w.entered[dir] {
		return err
	}
	w.entered[dir] = true
	found, kinds, err := w.examine(ctx, dir, prefix)
	if err != nil {
		return err
	}
	w.objects = slices.Grow(w.objects, len(found))
	for i, object := range found {
		if err := ctx.Err(); err != nil {
			return err
		}
		kind, path := kinds[i], ""
		if linked || !kind.IsRegular() {
			path = filepath.Join(dir, object.Name[len(prefix):])
		}
		if kind&fs.ModeSymlink != 0 {
			object, kind = w.followLink(object, path)
		} else if linked {
			object.Link = path
		}
		switch {
		case object.Link == "" && errors.Is(object.Problem, fs.ErrNotExist): // removed since the folder was read
		case kind.IsDir():
			w.descend(ctx, object, path)
		case object.Name > w.query.After:
			if !kind.IsRegular() {
				object.Problem = ErrNotRegular
			}
			w.objects = append(w.objects, object)
		}
	}
	return nil
}

func (w *localWalk) descend(ctx context.Context, dir Object, path string) {
	switch {
	case !w.query.Recursive || w.query.SkipDir != nil && w.query.SkipDir(dir.Name):
	case dir.Link != "":
		w.linkedDirs = append(w.linkedDirs, dir)
	default:
		w.enterOrReport(ctx, path, dir.Name, false)
	}
}

// examine describes the entries of one folder, sorted by name.
func (w *localWalk) examine(ctx context.Context, dir, prefix string) ([]Object, []fs.FileMode, error) {
	folder, err := w.store.openPath(dir)
	if err != nil {
		return nil, nil, err
	}
	defer folder.Close()
	names, err := readNames(ctx, folder)
	if err != nil {
		return nil, nil, err
	}
	if !w.query.Recursive && w.query.After != "" {
		names = slices.DeleteFunc(names, func(name string) bool { return prefix+name <= w.query.After })
	}
	slices.Sort(names)
	objects, kinds := make([]Object, len(names)), make([]fs.FileMode, len(names))
	statRange := func(from, to int) {
		for i := from; i < to && ctx.Err() == nil; i++ {
			objects[i], kinds[i] = statEntry(folder, names[i])
			objects[i].Name = prefix + names[i]
		}
	}
	step := max(namesPerGoroutine, len(names)/runtime.GOMAXPROCS(0)+1)
	var others sync.WaitGroup
	for from := step; from < len(names); from += step {
		others.Go(func() { statRange(from, min(from+step, len(names))) })
	}
	statRange(0, min(step, len(names)))
	others.Wait()
	return objects, kinds, ctx.Err()
}

// readNames returns the names in directory. It reads them in batches, to notice when ctx ends.
func readNames(ctx context.Context, directory *os.File) (names []string, err error) {
	for ctx.Err() == nil {
		batch, err := directory.Readdirnames(namesPerGoroutine)
		if errors.Is(err, io.EOF) {
			return names, nil
		}
		if err != nil {
			return nil, err
		}
		names = append(names, batch...)
	}
	return nil, ctx.Err()
}

// followLink describes the target of link, which is at path.
func (w *localWalk) followLink(link Object, path string) (Object, fs.FileMode) {
	target, err := w.store.resolveLinks(path)
	if external, isExternal := errors.AsType[*ExternalLinkError](err); isExternal {
		_, kind := statPath(path)
		external.IsDir = kind.IsDir()
		return Object{Name: link.Name, ModTime: link.ModTime, Problem: err}, 0
	}
	if err != nil {
		return Object{Name: link.Name, Link: path, Problem: err}, 0
	}
	object, kind := statPath(target)
	object.Name, object.Link = link.Name, target
	return object, kind
}
