package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
)

// Without O_NONBLOCK, opening a pipe would wait for a writer.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// Local is a store in a directory.
type Local struct {
	root string
	sync func(*os.File) error
	// isConfined is set by OpenConfined.
	isConfined bool
	// durableDirs holds the folders whose own entries are known to be synced.
	durableDirs sync.Map
	// unsharedDevice is the number of the last device that was found to have no writers on other machines, or 0.
	unsharedDevice atomic.Uint64
}

// NewLocal returns the store in dir, which need not exist yet.
func NewLocal(dir string) (*Local, error) {
	if dir == "" {
		return nil, errors.New("the path is empty")
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root, err := resolveExisting(absolute)
	if err != nil {
		return nil, err
	}
	return &Local{root: root, sync: (*os.File).Sync}, nil
}

// WithSync returns a store in the same directory that calls sync in place of
// every fsync, so that a test can tell what a power cut would leave.
func (l *Local) WithSync(sync func(*os.File) error) *Local {
	return &Local{root: l.root, sync: sync, isConfined: l.isConfined}
}

// resolveExisting resolves the links in as much of path as exists.
func resolveExisting(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return resolved, err
	}
	parent, err := resolveExisting(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// Location is the directory's absolute path, with links resolved.
func (l *Local) Location() string { return l.root }

func (l *Local) path(name string) (string, error) {
	native := filepath.FromSlash(name)
	if !filepath.IsLocal(native) || filepath.Clean(native) == "." {
		return "", fmt.Errorf("%q leads outside %s", name, l.root)
	}
	return filepath.Join(l.root, native), nil
}

// pathToChange is path for an object that is to be written or deleted, which no link may put outside the store.
func (l *Local) pathToChange(name string) (string, error) {
	path, err := l.path(name)
	for dir := filepath.Dir(path); err == nil && len(dir) > len(l.root); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err != nil || info.IsDir() || info.Mode().IsRegular() {
			continue // the change itself reports what else is wrong
		}
		target, _ := filepath.EvalSymlinks(dir)
		if _, isInside := l.getRelativePath(target); !isInside {
			return "", fmt.Errorf("%s is a link that leads outside %s, where nothing is written or deleted; put the folder itself there, or mount it", dir, l.root)
		}
	}
	return path, err
}

func checkRegular(path string, mode fs.FileMode) error {
	if !mode.IsRegular() {
		return &fs.PathError{Op: "read", Path: path, Err: ErrNotRegular}
	}
	return nil
}

// Stat implements Store.
func (l *Local) Stat(_ context.Context, name string) (Object, error) {
	path, err := l.path(name)
	if err != nil {
		return Object{}, err
	}
	if err := l.checkConfinement(path); err != nil {
		return Object{}, err
	}
	object, kind := statPath(path)
	if err := cmp.Or(object.Problem, checkRegular(path, kind)); err != nil {
		return Object{}, err
	}
	object.Name = name
	return object, nil
}

// Open implements Store.
func (l *Local) Open(ctx context.Context, name string) (File, error) {
	path, err := l.path(name)
	if err != nil {
		return nil, err
	}
	file, err := l.openPath(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = checkRegular(path, info.Mode())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// As in a bucket, ctx also covers the reads of a large file.
	if info.Size() <= smallObject {
		ctx = context.Background()
	}
	return &localFile{ctx: ctx, file: file, info: describe(name, info), store: l, stat: info}, nil
}

// Delete implements Store.
func (l *Local) Delete(_ context.Context, name string) error {
	path, err := l.pathToChange(name)
	if err != nil {
		return err
	}
	return remove(path)
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func describe(name string, info fs.FileInfo) Object {
	return Object{Name: name, Size: info.Size(), ModTime: info.ModTime(), Revision: changeTime(info)}
}

type localFile struct {
	ctx   context.Context
	file  *os.File
	info  Object
	store *Local
	stat  fs.FileInfo
}

func (f *localFile) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.file.Read(p)
}

func (f *localFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.file.ReadAt(p, offset)
}

func (f *localFile) Close() error { return f.file.Close() }

func (f *localFile) Info() Object { return f.info }

func (f *localFile) Activity() Activity {
	if f.isOnSharedDevice() {
		return Unseen
	}
	return writerActivity(f.file)
}

func (f *localFile) Verify() error {
	now, err := f.file.Stat()
	if err != nil {
		return err
	}
	if !f.info.SameRevision(describe(f.info.Name, now)) {
		return ErrChanged
	}
	return nil
}
