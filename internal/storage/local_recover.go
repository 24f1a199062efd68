package storage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ErrUnreleasedClaim is in the Problem of a listed file that an interrupted DeleteIfUnchanged left under a hidden
// name, and that could not be renamed back.
var ErrUnreleasedClaim = errors.New("an interrupted cleanup left the file under this name")

// A name file without a claim that is younger than this may belong to a process that is about to make the claim.
const nameFileRetention = time.Hour

// RecoverDeletes releases the files that a crash within DeleteIfUnchanged left
// hidden, and returns the listing as it then is.
func RecoverDeletes(ctx context.Context, store Store, listing []Object) []Object {
	local, isLocal := unwrapStore(store).(*Local)
	if !isLocal {
		return listing
	}
	var expiredNameFiles, releasedFiles []Object
	hasUnreleasedClaim := false
	for index, object := range listing {
		if strings.HasPrefix(path.Base(object.Name), nameFilePrefix) && time.Since(object.ModTime) > nameFileRetention {
			expiredNameFiles = append(expiredNameFiles, object)
		}
		claimed, isClaim := local.parseClaim(object.Name)
		if !isClaim {
			continue
		}
		name, err := claimed.release(ctx)
		switch {
		case err == nil:
			releasedFiles = append(releasedFiles, local.describeReleased(ctx, object, name))
		case !errors.Is(err, ErrNotExist): // which means that another process was still working on the claim
			listing[index].Problem, hasUnreleasedClaim = fmt.Errorf("%w: %w", ErrUnreleasedClaim, err), true
		}
	}
	for _, nameFile := range expiredNameFiles {
		if !hasUnreleasedClaim {
			_ = os.Remove(local.joinRoot(nameFile.Name)) // the next listing tries again
		}
	}
	if len(releasedFiles) == 0 {
		return listing
	}
	// Of two entries with one name the released file's is the newer, and the stable sort keeps it first.
	listing = append(releasedFiles, listing...)
	slices.SortStableFunc(listing, byName)
	return slices.CompactFunc(listing, func(a, b Object) bool { return a.Name == b.Name })
}

// describeReleased returns the listing entry of a claim that has been renamed to name.
func (l *Local) describeReleased(ctx context.Context, listed Object, name string) Object {
	if listed.Problem != nil {
		listed.Name = name
		return listed
	}
	object, err := l.Stat(ctx, name)
	object.Name, object.Problem = name, err
	if listed.Link != "" {
		object.Link, _ = filepath.EvalSymlinks(l.joinRoot(name)) // Stat has reported any failure
	}
	return object
}

// RecoverFileDelete is RecoverDeletes for the one local file at filePath, whose directory is not listed otherwise.
// It reports whether it released a claim.
func RecoverFileDelete(ctx context.Context, filePath string) (isReleased bool, err error) {
	if info, err := os.Stat(filePath); err == nil && info.IsDir() {
		return false, nil
	}
	local, err := NewLocal(filepath.Dir(filePath))
	if err != nil {
		return false, err
	}
	entries, _ := os.ReadDir(local.root) // a directory that is missing or cannot be listed shows no claims
	for _, entry := range entries {
		claimed, isClaim := local.parseClaim(entry.Name())
		if !isClaim || claimed.shortBase != shortenForClaim(filepath.Base(filePath)) {
			continue
		}
		if _, err := claimed.release(ctx); err != nil && !errors.Is(err, ErrNotExist) {
			return false, err
		}
		isReleased = true
	}
	return isReleased, nil
}
