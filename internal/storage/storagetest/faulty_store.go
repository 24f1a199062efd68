package storagetest

import (
	"context"

	"github.com/deltaload/deltaload/internal/storage"
)

// Location implements storage.Store.
func (f *Faulty) Location() string { return f.inner.Location() }

// Stat implements storage.Store.
func (f *Faulty) Stat(ctx context.Context, name string) (storage.Object, error) {
	if _, err := f.begin(OpStat, name); err != nil {
		return storage.Object{}, err
	}
	return f.inner.Stat(ctx, name)
}

// List implements storage.Store.
func (f *Faulty) List(ctx context.Context, query storage.Query) ([]storage.Object, error) {
	if _, err := f.begin(OpList, query.Dir); err != nil {
		return nil, err
	}
	return f.inner.List(ctx, query)
}

// Delete implements storage.Store.
func (f *Faulty) Delete(ctx context.Context, name string) error {
	return f.Deleting(name, func() error { return f.inner.Delete(context.WithoutCancel(ctx), name) })
}

// Deleting implements storage.Wrapper.
func (f *Faulty) Deleting(name string, effect func() error) error {
	_, err := f.change(OpDelete, name, effect)
	return err
}

// Unwrap implements storage.Wrapper.
func (f *Faulty) Unwrap() storage.Store { return f.inner }

// Open implements storage.Store.
func (f *Faulty) Open(ctx context.Context, name string) (storage.File, error) {
	if _, err := f.begin(OpOpen, name); err != nil {
		return nil, err
	}
	file, err := f.inner.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return &faultyFile{File: file, store: f, name: name}, nil
}

// Create implements storage.Store.
func (f *Faulty) Create(ctx context.Context, name string, mode storage.WriteMode) (storage.Writer, error) {
	if _, err := f.begin(OpCreate, name); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// A late commit lands even if its sender has given up.
	w, err := f.inner.Create(context.WithoutCancel(ctx), name, mode)
	if err != nil {
		return nil, err
	}
	return &faultyWriter{inner: w, store: f, name: name}, nil
}

type faultyFile struct {
	storage.File
	store *Faulty
	name  string
}

func (f *faultyFile) Read(p []byte) (int, error) {
	if _, err := f.store.begin(OpRead, f.name); err != nil {
		return 0, err
	}
	return f.File.Read(p)
}

func (f *faultyFile) ReadAt(p []byte, offset int64) (int, error) {
	if _, err := f.store.begin(OpRead, f.name); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

type faultyWriter struct {
	inner   storage.Writer
	store   *Faulty
	name    string
	pending bool
}

func (w *faultyWriter) Write(p []byte) (int, error) {
	fault, injected := w.store.begin(OpWrite, w.name)
	if fault == ShortWrite {
		p = p[:len(p)/2]
	} else if !fault.takesEffect() {
		return 0, injected
	}
	n, err := w.inner.Write(p)
	if injected != nil {
		err = injected
	}
	return n, err
}

func (w *faultyWriter) Commit() (err error) {
	defer w.Abort()
	w.pending, err = w.store.change(OpCommit, w.name, w.inner.Commit)
	return err
}

func (w *faultyWriter) Abort() {
	if !w.pending && !w.store.Crashed() {
		w.inner.Abort()
	}
}
