// Package storage is the one way to zones and tables: a small interface, and
// the stores behind it. Of this module it imports only its own cloud.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"
)

var (
	// ErrNotExist means that the store was reached and the object is not in it.
	ErrNotExist = fs.ErrNotExist
	// ErrExist means that an IfAbsent write found the name taken, perhaps by an
	// earlier try of the same write.
	ErrExist = fs.ErrExist
	// ErrChanged means that an object changed while it was being read.
	ErrChanged = errors.New("changed while being read")
)

// Store holds objects under slash-separated names. A name that would lead out
// of the store is refused. Stores are safe for concurrent use.
type Store interface {
	// Location is the store's one canonical spelling, free of secrets.
	Location() string
	Stat(ctx context.Context, name string) (Object, error)
	Open(ctx context.Context, name string) (File, error)
	// Create starts an object, which nobody sees until Commit.
	Create(ctx context.Context, name string, mode WriteMode) (Writer, error)
	// List returns objects sorted by name. A missing folder gives no objects or ErrNotExist.
	List(ctx context.Context, query Query) ([]Object, error)
	// Delete succeeds if the object is already gone.
	Delete(ctx context.Context, name string) error
}

// Object describes one stored object.
type Object struct {
	Name    string // relative to the store
	Size    int64
	ModTime time.Time
	// Revision changes whenever the content may have: a digest of the ETag, or a file's change time.
	Revision uint64
	// FileID is a digest of a local file's inode number and birth time, which a rename or an append
	// does not change. Stat and List set it. It is 0 where the store or the file system has no such ID.
	FileID uint64
	// Link is the resolved path, if the object was reached through a symbolic link.
	Link string
	// Problem is set on a listed entry that cannot be used, such as an unreadable folder.
	Problem error

	// tagged means that Revision alone tells contents apart. Some servers, such as
	// Ceph, give one time in a listing and another with the object.
	tagged bool
}

// SameRevision reports whether both describe the same content.
func (o Object) SameRevision(other Object) bool {
	return o.Size == other.Size && o.Revision == other.Revision && (o.tagged || o.ModTime.Equal(other.ModTime))
}

func byName(a, b Object) int { return strings.Compare(a.Name, b.Name) }

// Query selects the objects of a listing.
type Query struct {
	Dir       string // "" is the whole store
	After     string // only names that sort after this one, which includes Dir
	Recursive bool
	// SkipDir names the folders that a recursive listing leaves out.
	SkipDir func(name string) bool
}

// File is an open object. Read streams it from the start.
type File interface {
	io.ReadCloser
	io.ReaderAt
	// Info describes the object as it was when opened.
	Info() Object
	// Verify returns ErrChanged if the bytes read may not all belong to Info's revision.
	Verify() error
	// Activity tells whether somebody is still writing the object.
	Activity() Activity
}

// Activity is what a store can see of an object's writers.
type Activity int

// The answers of File.Activity.
const (
	Sealed       Activity = iota // objects of this store only ever appear whole
	Closed                       // nobody has it open for writing, but somebody may reopen it
	BeingWritten                 // somebody has it open for writing
	Unseen                       // there is no way to tell
)

// WriteMode says what a write does about an existing object.
type WriteMode int

// The write modes. Both are atomic.
const (
	IfAbsent WriteMode = iota
	Overwrite
)

// Writer is an object under construction.
type Writer interface {
	io.Writer
	// Commit makes the object visible and durable. After an error it may or may not exist.
	Commit() error
	// Abort discards the object. After Commit it does nothing.
	Abort()
}

// Get reads a whole object.
func Get(ctx context.Context, store Store, name string) ([]byte, error) {
	file, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, file.Info().Size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return data, nil
}

// Put writes a whole object.
func Put(ctx context.Context, store Store, name string, data []byte, mode WriteMode) error {
	w, err := store.Create(ctx, name, mode)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}
