package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ExternalLinkError means that a name in a confined store is a symbolic link to a path outside that store, or
// lies under such a link.
type ExternalLinkError struct {
	// IsDir is set in a listing if the target is a directory.
	IsDir bool
}

func (*ExternalLinkError) Error() string { return "a symbolic link leads outside the directory" }

// OpenConfined is Open, but a local store follows only the symbolic links whose targets are inside it.
// List reports any other link as one entry whose Problem is an *ExternalLinkError; Stat and Open return that error.
func OpenConfined(ctx context.Context, location string) (Store, error) {
	return openLocation(ctx, location, true)
}

// getRelativePath returns path relative to the store's root, and whether path is inside the store.
func (l *Local) getRelativePath(path string) (relativePath string, isInside bool) {
	relativePath, err := filepath.Rel(l.root, path)
	return relativePath, err == nil && filepath.IsLocal(relativePath)
}

// resolveLinks returns path without symbolic links. In a confined store the result is inside the store.
func (l *Local) resolveLinks(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if !l.isConfined {
		return target, err
	}
	if err != nil {
		// The error must not tell whether an external target exists or is accessible.
		target = resolvePartially(path, maxLinkCount)
	}
	if _, isInside := l.getRelativePath(target); !isInside {
		return "", &fs.PathError{Op: "resolve", Path: path, Err: &ExternalLinkError{}}
	}
	return target, err
}

// maxLinkCount ends the resolution of a cycle of links.
const maxLinkCount = 8

// resolvePartially resolves the directory of path as far as possible, and then up to linkCount links at path itself.
func resolvePartially(path string, linkCount int) string {
	directory := filepath.Dir(path)
	if resolved, err := filepath.EvalSymlinks(directory); err == nil {
		directory = resolved
	} else if directory != path {
		directory = resolvePartially(directory, linkCount/2)
	}
	path = filepath.Join(directory, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil || linkCount == 0 {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(directory, target)
	}
	return resolvePartially(target, linkCount-1)
}

// checkConfinement returns an error if the store is confined and a link on path leads outside it.
func (l *Local) checkConfinement(path string) error {
	for part := path; l.isConfined && len(part) > len(l.root); part = filepath.Dir(part) {
		if info, err := os.Lstat(part); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			_, err := l.resolveLinks(path)
			return err
		}
	}
	return nil
}

// openPath opens a file or directory for reading. In a confined store the kernel resolves path without leaving the
// store, so replacing a part of path with a link after any earlier check has no effect.
func (l *Local) openPath(path string) (*os.File, error) {
	if !l.isConfined {
		return openForReading(path)
	}
	file, err := openWithoutLinks(path)
	if errors.Is(err, errors.ErrUnsupported) {
		file, err = l.openInRoot(path)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	target, err := l.resolveLinks(path)
	if _, isExternal := errors.AsType[*ExternalLinkError](err); isExternal {
		// Callers open what a listing showed to be inside the store.
		return nil, fmt.Errorf("%w: %w", ErrChanged, err)
	}
	if err != nil {
		return nil, err
	}
	return l.openInRoot(target)
}

// openInRoot follows only the relative links that stay inside the store.
func (l *Local) openInRoot(path string) (*os.File, error) {
	root, err := os.OpenRoot(l.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	relativePath, _ := l.getRelativePath(path)
	return root.OpenFile(relativePath, readFlags, 0)
}
