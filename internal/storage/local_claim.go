package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// A file is claimed by renaming it to claimPrefix, an ID of claimIDLength characters, and its own name. If that name
// has to be shortened, a name file, which is named nameFilePrefix and the same ID, holds it in full.
const (
	claimPrefix    = ".claimed-"
	nameFilePrefix = ".claimed_name-"
	claimIDLength  = 8
)

// claim is a file that is hidden from its sender under a temporary name.
type claim struct {
	store *Local
	// directory is relative to the store, and is empty or ends in a slash.
	directory, id string
	// shortBase is the part of the file's original base name that fits into the claim's name.
	shortBase string
}

func shortenForClaim(base string) string {
	stem, extensions := shortenName(base, maxNameLength-len(claimPrefix)-claimIDLength)
	return stem + extensions
}

// parseClaim returns the claim that has name, if name is that of a claim.
func (l *Local) parseClaim(name string) (claim, bool) {
	directory, base := path.Split(name)
	rest, hasPrefix := strings.CutPrefix(base, claimPrefix)
	if !hasPrefix || len(rest) <= claimIDLength {
		return claim{}, false
	}
	return claim{store: l, directory: directory, id: rest[:claimIDLength], shortBase: rest[claimIDLength:]}, true
}

func (c claim) name() string { return c.directory + claimPrefix + c.id + c.shortBase }

func (c claim) nameFile() string { return c.directory + nameFilePrefix + c.id }

// joinRoot returns the path of a name that is known to be inside the store.
func (l *Local) joinRoot(name string) string { return filepath.Join(l.root, filepath.FromSlash(name)) }

// deleteIfUnchanged claims the file first. A sender could replace it between
// a stat and a removal, but cannot reach it under the claim's name.
func (l *Local) deleteIfUnchanged(ctx context.Context, object Object) error {
	current, err := l.Stat(ctx, object.Name)
	if err != nil {
		return err
	}
	if !object.SameRevision(current) {
		return ErrChanged
	}
	claimed, err := l.claimFile(object.Name)
	if err != nil {
		return err
	}
	if err := claimed.checkUnchanged(ctx, current); err != nil {
		_, releaseErr := claimed.release(ctx)
		return cmp.Or(releaseErr, err)
	}
	if err := remove(l.joinRoot(claimed.name())); err != nil {
		_, releaseErr := claimed.release(ctx)
		return errors.Join(err, releaseErr)
	}
	if claimed.shortBase != path.Base(object.Name) {
		claimed.removeNameFile()
	}
	return nil
}

func (l *Local) claimFile(name string) (claim, error) {
	directory, base := path.Split(name)
	claimed := claim{store: l, directory: directory, id: rand.Text()[:claimIDLength], shortBase: shortenForClaim(base)}
	var err error
	if claimed.shortBase != base {
		err = claimed.writeNameFile(base)
	}
	if err == nil {
		err = os.Rename(l.joinRoot(name), l.joinRoot(claimed.name()))
	}
	if err != nil {
		claimed.removeNameFile()
	}
	return claimed, err
}

// writeNameFile stores base durably, so that no crash leaves a shortened claim without it.
func (c claim) writeNameFile(base string) error {
	filePath := c.store.joinRoot(c.nameFile())
	file, err := os.OpenFile(filePath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(base)
	return errors.Join(err, c.store.sync(file), file.Close(), c.store.syncDir(filepath.Dir(filePath)))
}

// removeNameFile ignores failure, since RecoverDeletes removes a name file that is left behind.
func (c claim) removeNameFile() { _ = os.Remove(c.store.joinRoot(c.nameFile())) }

// readOriginalName returns the name that the file had before it was claimed.
func (c claim) readOriginalName(ctx context.Context) (string, error) {
	nameFile, err := c.store.Stat(ctx, c.nameFile())
	if errors.Is(err, ErrNotExist) || err == nil && nameFile.Size > 4*maxNameLength {
		return c.directory + c.shortBase, nil
	}
	content, err := Get(ctx, c.store, c.nameFile())
	base := string(content)
	if err == nil && (filepath.Base(base) != base || shortenForClaim(base) != c.shortBase) {
		base = c.shortBase // deltaload did not write this name file
	}
	return c.directory + base, err
}

// checkUnchanged returns ErrChanged unless the claimed file is expected and has no writer.
// It cannot compare revisions, because the claim itself changes the file's change time.
func (c claim) checkUnchanged(ctx context.Context, expected Object) error {
	file, err := c.store.Open(ctx, c.name())
	if err != nil {
		return err
	}
	defer file.Close()
	// Writers first: one that closes before the stat has changed the size or time by then.
	hasWriter := file.Activity() == BeingWritten
	actual, err := c.store.Stat(ctx, c.name())
	if err == nil && (hasWriter || actual.Size != expected.Size || !actual.ModTime.Equal(expected.ModTime) || actual.FileID != expected.FileID) {
		return ErrChanged
	}
	return err
}

// maxReleaseAttempts bounds the search for a free name.
const maxReleaseAttempts = 1000

// release renames the claimed file to its original name, and returns the name that it then has. If a newer file has
// the original name, it gets a rotated form of that name, by which the planner finds the loads of its first part.
func (c claim) release(ctx context.Context) (string, error) {
	originalName, err := c.readOriginalName(context.WithoutCancel(ctx))
	if err != nil {
		return "", err
	}
	name, now := originalName, time.Now().UTC()
	for attempt := range maxReleaseAttempts {
		err = c.renameTo(name)
		if !errors.Is(err, fs.ErrExist) {
			break
		}
		timestamp := now.Add(time.Duration(attempt) * time.Millisecond).Format("20060102150405.000")
		name = InsertNameSuffix(originalName, "-"+strings.Replace(timestamp, ".", "", 1))
	}
	if err != nil {
		return "", fmt.Errorf("restoring the name of %s: %w", originalName, err)
	}
	// The rename must be durable before the only record of the full name is removed.
	if originalName != c.directory+c.shortBase && c.store.syncDir(c.store.joinRoot(c.directory)) == nil {
		c.removeNameFile()
	}
	return name, nil
}

// renameTo returns fs.ErrExist if another file has name.
func (c claim) renameTo(name string) error {
	from, to := c.store.joinRoot(c.name()), c.store.joinRoot(name)
	err := renameWithoutReplacing(from, to)
	if errors.Is(err, errors.ErrUnsupported) {
		err = os.Link(from, to)
		if err == nil {
			return remove(from)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		claimed, claimedErr := os.Lstat(from)
		existing, existingErr := os.Lstat(to)
		// An earlier release crashed between the link and the removal.
		if claimedErr == nil && existingErr == nil && os.SameFile(claimed, existing) {
			return remove(from)
		}
	}
	return err
}
