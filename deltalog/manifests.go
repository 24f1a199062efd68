package deltalog

import (
	"context"
	"errors"

	"github.com/deltaload/deltaload/internal/storage"
)

// SymlinkManifestDirectory holds the lists of data files that Spark generates for engines which do not read the log.
// This package does not update them.
const SymlinkManifestDirectory = "_symlink_format_manifest"

// RequestsSymlinkManifests reports whether the table's properties make Spark regenerate the manifests after each of its commits.
func (m *Metadata) RequestsSymlinkManifests() bool { return m.enabled(propSymlinkManifests) }

// HasSymlinkManifests reports whether SymlinkManifestDirectory holds any object.
func (t *Table) HasSymlinkManifests(ctx context.Context) (bool, error) {
	objects, err := t.store.List(ctx, storage.Query{Dir: SymlinkManifestDirectory, Recursive: true})
	if errors.Is(err, storage.ErrNotExist) {
		return false, nil
	}
	return len(objects) > 0, err
}
