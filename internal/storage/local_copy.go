package storage

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// CreateCopy starts the object name in destination, which must not exist, as a copy of original in source.
// In a local destination the copy gets the modification time of original. If source is local too, it also gets the
// permissions of original, and each directory that is created gets at most those of its counterpart in source.
func CreateCopy(ctx context.Context, destination Store, name string, source Store, original Object) (Writer, error) {
	attributes := &copyAttributes{modTime: original.ModTime}
	if local, isLocal := unwrapStore(source).(*Local); isLocal && hasPOSIXPermissions {
		originalPath, err := local.path(original.Name)
		if err != nil {
			return nil, err
		}
		attributes.originalPath = originalPath
	}
	// The context carries the attributes through any Wrapper.
	return destination.Create(context.WithValue(ctx, copyAttributesKey{}, attributes), name, IfAbsent)
}

type copyAttributesKey struct{}

// copyAttributes are what a local copy takes from its original.
type copyAttributes struct {
	modTime time.Time
	// originalPath is "" if the original has no permissions. Its depth below its store's root is that of the copy.
	originalPath string
}

// getCopyAttributes returns nil unless ctx is from CreateCopy.
func getCopyAttributes(ctx context.Context) *copyAttributes {
	attributes, _ := ctx.Value(copyAttributesKey{}).(*copyAttributes)
	return attributes
}

// createCopyFile creates the temporary file of a copy with the permissions of originalPath.
// It starts private, because whoever opens a file keeps access after a later chmod.
func createCopyFile(path, originalPath string) (*os.File, error) {
	original, err := os.Stat(originalPath)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, original.Mode().Perm()&0o600|0o400)
	if err != nil {
		return nil, err
	}
	// Later runs read the copy to compare it. File systems without permissions refuse the change, and keep their own.
	mode := original.Mode().Perm()
	if !copyOwner(file, original) {
		mode |= 0o400
	}
	copyPermissions(file, originalPath, original, mode)
	return file, nil
}

// makeDirectory creates path, with at most the permissions of the directory originalPath unless that is "".
func makeDirectory(path, originalPath string) error {
	if originalPath == "" {
		return os.Mkdir(path, 0o777)
	}
	original, err := os.Stat(originalPath)
	if err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	directory, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return err
	}
	defer directory.Close()
	created, err := directory.Stat()
	if err != nil {
		return err
	}
	// This process stays the owner and keeps full access, since it has to add files.
	mode := original.Mode()&(fs.ModePerm|fs.ModeSticky)&^processUmask | created.Mode()&fs.ModeSetgid | 0o700
	copyPermissions(directory, originalPath, original, mode)
	return nil
}

// getOriginalParent returns the counterpart in the source of the parent of path, whose own counterpart is originalPath.
// Directories above the store's root have none.
func (l *Local) getOriginalParent(path, originalPath string) string {
	if originalPath == "" || len(path) <= len(l.root) {
		return ""
	}
	return filepath.Dir(originalPath)
}
