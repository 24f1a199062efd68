package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// TemporaryPrefix starts the names of unfinished local objects, which a crash may leave behind.
const TemporaryPrefix = ".deltaload-"

func newTemporaryName() string { return TemporaryPrefix + rand.Text() + ".tmp" }

// Create implements Store.
func (l *Local) Create(ctx context.Context, name string, mode WriteMode) (Writer, error) {
	path, err := l.pathToChange(name)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	attributes, originalPath := getCopyAttributes(ctx), ""
	if attributes != nil {
		originalPath = attributes.originalPath
	}
	dir := filepath.Dir(path)
	if err := l.makeDurableDir(dir, l.getOriginalParent(path, originalPath)); err != nil {
		return nil, err
	}
	temporaryPath := filepath.Join(dir, newTemporaryName())
	var file *os.File
	if originalPath == "" {
		file, err = os.OpenFile(temporaryPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	} else {
		file, err = createCopyFile(temporaryPath, originalPath)
	}
	if err != nil {
		return nil, err
	}
	return &localWriter{store: l, file: file, path: path, mode: mode, copyAttributes: attributes}, nil
}

// makeDurableDir creates dir and syncs the entries that lead to it. An existing
// folder is synced once too: its maker may have died before doing so.
// originalDir is the directory whose permissions limit those of a new dir, or "".
func (l *Local) makeDurableDir(dir, originalDir string) error {
	_, err := os.Stat(dir)
	missing := errors.Is(err, fs.ErrNotExist)
	if _, synced := l.durableDirs.Load(dir); !missing && (err != nil || synced) {
		return err
	}
	parent := filepath.Dir(dir)
	if !missing && len(dir) <= len(l.root) {
		// The folder above may be closed to us, but then we did not make this one.
		_ = l.syncDir(parent)
		l.durableDirs.Store(dir, true)
		return nil
	}
	if parent == dir {
		return err
	}
	if err := l.makeDurableDir(parent, l.getOriginalParent(dir, originalDir)); err != nil {
		return err
	}
	if err := makeDirectory(dir, originalDir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := l.syncDir(parent); err != nil {
		return err
	}
	l.durableDirs.Store(dir, true)
	return nil
}

func (l *Local) syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // folders cannot be opened for syncing there
	}
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(l.sync(file), file.Close())
}

const (
	writeBackStep = 2 << 20
	// A copy writes faster than a disk does. The sync or removal of its unwritten pages cannot be interrupted,
	// so it keeps them below this size.
	maxCopyBacklog = 16 << 20
)

type localWriter struct {
	store *Local
	file  *os.File
	path  string
	mode  WriteMode
	done  bool
	err   error // of the first write that failed
	// The bytes up to size are written, and those up to sent on their way to the disk.
	size, sent int64
	// copyAttributes is nil unless the writer is from CreateCopy.
	copyAttributes *copyAttributes
}

func (w *localWriter) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	var n int
	n, w.err = w.file.Write(p)
	// Otherwise the disk would be idle until Commit, and the processor from then on.
	if w.size += int64(n); w.size-w.sent >= 2*writeBackStep {
		end := w.size &^ (writeBackStep - 1)
		startWriteBack(w.file, w.sent, end-w.sent)
		w.sent = end
		if w.copyAttributes != nil && end > maxCopyBacklog && w.err == nil {
			w.err = waitForWriteBack(w.file, end-maxCopyBacklog)
		}
	}
	return n, w.err
}

func (w *localWriter) Commit() error {
	defer w.Abort()
	if w.err != nil {
		return w.err
	}
	if w.copyAttributes != nil {
		// Some network file systems refuse this, which is no reason to keep the file in the source.
		_ = os.Chtimes(w.file.Name(), time.Time{}, w.copyAttributes.modTime)
	}
	if err := errors.Join(w.store.sync(w.file), w.file.Close()); err != nil {
		return err
	}
	// A link, unlike a rename, fails if the name is taken.
	publish := os.Link
	if w.mode == Overwrite {
		publish = os.Rename
	}
	err := publish(w.file.Name(), w.path)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// Sync also when the name was taken: the caller may be about to rely on an
	// earlier try whose sync failed.
	if syncErr := w.store.syncDir(filepath.Dir(w.path)); syncErr != nil {
		return syncErr
	}
	return err
}

func (w *localWriter) Abort() {
	if !w.done {
		w.done = true
		_ = w.file.Close()
		_ = os.Remove(w.file.Name())
	}
}
