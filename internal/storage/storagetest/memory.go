package storagetest

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

// Memory is a store that costs next to nothing. Like a bucket, it shows objects whole, and only once they are durable.
type Memory struct {
	location string

	mu      sync.Mutex
	objects map[string]memoryObject
	changes uint64
}

type memoryObject struct {
	info storage.Object
	data []byte
}

// NewMemory returns an empty store that says it is at a location.
func NewMemory(location string) *Memory {
	return &Memory{location: location, objects: map[string]memoryObject{}}
}

// Clone returns a store with the same objects, which goes its own way.
func (m *Memory) Clone() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Memory{location: m.location, objects: maps.Clone(m.objects), changes: m.changes}
}

// Changes counts the commits and deletes so far.
func (m *Memory) Changes() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changes
}

// Location implements storage.Store.
func (m *Memory) Location() string { return m.location }

func (m *Memory) find(name string) (memoryObject, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	object, found := m.objects[name]
	if !found {
		return object, &fs.PathError{Op: "open", Path: name, Err: storage.ErrNotExist}
	}
	return object, nil
}

// Stat implements storage.Store.
func (m *Memory) Stat(_ context.Context, name string) (storage.Object, error) {
	object, err := m.find(name)
	return object.info, err
}

// Open implements storage.Store.
func (m *Memory) Open(_ context.Context, name string) (storage.File, error) {
	object, err := m.find(name)
	if err != nil {
		return nil, err
	}
	return memoryFile{bytes.NewReader(object.data), object.info}, nil
}

// Create implements storage.Store.
func (m *Memory) Create(ctx context.Context, name string, mode storage.WriteMode) (storage.Writer, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "create", Path: name, Err: fs.ErrInvalid}
	}
	return &memoryWriter{store: m, name: name, mode: mode}, ctx.Err()
}

// Delete implements storage.Store.
func (m *Memory) Delete(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.objects, name)
	m.changes++
	return nil
}

// List implements storage.Store.
func (m *Memory) List(_ context.Context, query storage.Query) (found []storage.Object, _ error) {
	prefix := strings.TrimPrefix(strings.TrimSuffix(query.Dir, "/")+"/", "/")
	m.mu.Lock()
	for name, object := range m.objects {
		if rest, within := strings.CutPrefix(name, prefix); within && name > query.After && (query.Recursive || !strings.Contains(rest, "/")) {
			found = append(found, object.info)
		}
	}
	m.mu.Unlock()
	slices.SortFunc(found, func(a, b storage.Object) int { return strings.Compare(a.Name, b.Name) })
	skipped := map[string]bool{}
	return slices.DeleteFunc(found, func(object storage.Object) bool {
		for end := len(prefix); end < len(object.Name) && query.SkipDir != nil; end++ {
			if object.Name[end] != '/' {
				continue
			}
			dir := object.Name[:end]
			if _, asked := skipped[dir]; !asked {
				skipped[dir] = query.SkipDir(dir)
			}
			if skipped[dir] {
				return true
			}
		}
		return false
	}), nil
}

type memoryFile struct {
	*bytes.Reader
	info storage.Object
}

func (memoryFile) Close() error               { return nil }
func (f memoryFile) Info() storage.Object     { return f.info }
func (memoryFile) Verify() error              { return nil }
func (memoryFile) Activity() storage.Activity { return storage.Sealed }

type memoryWriter struct {
	bytes.Buffer
	store *Memory
	name  string
	mode  storage.WriteMode
}

func (w *memoryWriter) Commit() error {
	m := w.store
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, taken := m.objects[w.name]; taken && w.mode == storage.IfAbsent {
		return &fs.PathError{Op: "commit", Path: w.name, Err: storage.ErrExist}
	}
	m.changes++
	m.objects[w.name] = memoryObject{storage.Object{Name: w.name, Size: int64(w.Len()), ModTime: time.Now(), Revision: m.changes}, w.Bytes()}
	return nil
}

func (*memoryWriter) Abort() {}
