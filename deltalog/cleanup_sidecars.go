package deltalog

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

const sidecarDirectory = logDir + "/_sidecars"

// findUnreferencedSidecars returns the sidecars older than retention that no checkpoint from version keep on references.
// It returns none if one of those checkpoints is corrupt, since its references are then unknown.
func (t *Table) findUnreferencedSidecars(ctx context.Context, log *listing, keep int64, now time.Time, retention time.Duration) ([]string, error) {
	objects, err := t.store.List(ctx, storage.Query{Dir: sidecarDirectory})
	if err != nil && !errors.Is(err, storage.ErrNotExist) {
		return nil, err
	}
	// A checkpoint is written after its sidecars. The protocol protects those from the start of the previous UTC day on.
	const day = 24 * time.Hour
	minAge := max(retention, now.Sub(now.Truncate(day))+day)
	unreferenced := map[string]bool{}
	for _, object := range objects {
		if now.Sub(object.ModTime) > minAge && strings.HasSuffix(object.Name, ".parquet") && !strings.HasPrefix(path.Base(object.Name), ".") {
			unreferenced[object.Name] = true
		}
	}
	if len(unreferenced) == 0 {
		return nil, nil
	}
	var checkpointFiles []string
	for _, retained := range log.checkpoints {
		if retained.version >= keep {
			checkpointFiles = append(checkpointFiles, retained.parts...)
		}
	}
	for referenced, err := range prefetch(ctx, checkpointFiles, t.readSidecarNames) {
		if isDamage(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for _, name := range referenced {
			delete(unreferenced, name)
		}
		if len(unreferenced) == 0 {
			break
		}
	}
	return slices.Sorted(maps.Keys(unreferenced)), nil
}

func (t *Table) readSidecarNames(ctx context.Context, checkpointFile string) (names []string, err error) {
	err = t.streamFile(ctx, checkpointFile, func(content logContent) bool {
		names = append(names, content.sidecarNames()...)
		return true
	})
	return names, err
}
