package storagetest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

// Disk is a directory that can lose power. It remembers what its stores have
// synced, and a cut leaves only that.
type Disk struct {
	t   testing.TB
	dir string

	mu    sync.Mutex
	nodes []*node
}

// node is the durable state of one file or folder.
type node struct {
	info    os.FileInfo
	pin     *os.File // held open, so that no other file takes its identity
	content []byte
	entries map[string]*node
}

// NewDisk returns an empty disk in a temporary directory.
func NewDisk(t testing.TB) *Disk {
	d := &Disk{t: t, dir: t.TempDir()}
	t.Cleanup(d.forget)
	return d
}

// Store returns a new local store, as a process that has just started has, in a folder of the disk.
func (d *Disk) Store(folder string) storage.Store {
	d.t.Helper()
	local, err := storage.NewLocal(filepath.Join(d.dir, folder))
	check(d.t, err)
	return local.WithSync(d.sync)
}

// Mount puts a local store within the disk behind the faults of f, which then reach its syncs too.
func (d *Disk) Mount(f *Faulty, local *storage.Local) *Faulty {
	mounted := f.Wrap(nil)
	mounted.inner = local.WithSync(func(file *os.File) error {
		name, err := filepath.Rel(local.Location(), file.Name())
		if err == nil {
			_, err = mounted.change(OpSync, filepath.ToSlash(name), func() error { return d.sync(file) })
		}
		return err
	})
	return mounted
}

// Sync makes all that is on the disk durable, as time does.
func (d *Disk) Sync() {
	d.t.Helper()
	check(d.t, filepath.WalkDir(d.dir, func(path string, _ os.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return d.remember(path)
	}))
}

// PowerCut loses all content and folder entries that were not synced. Stores
// made before it must not be used again.
func (d *Disk) PowerCut() {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	root, err := d.nodeAt(d.dir)
	check(d.t, err)
	d.forget()
	check(d.t, os.RemoveAll(d.dir))
	d.restore(d.dir, root)
}

func (d *Disk) restore(path string, old *node) *node {
	if old.info.IsDir() {
		check(d.t, os.Mkdir(path, 0o777))
	} else {
		check(d.t, os.WriteFile(path, old.content, 0o666))
		check(d.t, os.Chtimes(path, old.info.ModTime(), old.info.ModTime()))
	}
	restored, err := d.nodeAt(path)
	check(d.t, err)
	restored.content, restored.entries = old.content, map[string]*node{}
	for name, child := range old.entries {
		restored.entries[name] = d.restore(filepath.Join(path, name), child)
	}
	return restored
}

func (d *Disk) forget() {
	for _, n := range d.nodes {
		_ = n.pin.Close()
	}
	d.nodes = nil
}

func (d *Disk) nodeAt(path string) (*node, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	for _, n := range d.nodes {
		if os.SameFile(n.info, info) {
			n.info = info
			return n, nil
		}
	}
	pin, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	n := &node{info: info, pin: pin}
	d.nodes = append(d.nodes, n)
	return n, nil
}

func (d *Disk) sync(file *os.File) error {
	// The test's clock need not be the kernel's.
	if err := os.Chtimes(file.Name(), time.Now(), time.Now()); err != nil {
		return err
	}
	return d.remember(file.Name())
}

func (d *Disk) remember(path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, err := d.nodeAt(path)
	if err != nil {
		return err
	}
	if !n.info.IsDir() {
		n.content, err = os.ReadFile(path)
		return err
	}
	entries, err := os.ReadDir(path)
	n.entries = map[string]*node{}
	for _, entry := range entries {
		// An entry that fails was removed meanwhile.
		if child, err := d.nodeAt(filepath.Join(path, entry.Name())); err == nil {
			n.entries[entry.Name()] = child
		}
	}
	return err
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
