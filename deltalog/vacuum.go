package deltalog

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

// UncommittedGrace is how long a file that no commit names is left to its writer, whatever the retention.
const UncommittedGrace = 24 * time.Hour

// Retention is how long the table keeps the files of past versions.
func (m *Metadata) Retention() (time.Duration, error) {
	return m.Duration(propTombstoneRetention, defaultTombstoneRetention)
}

// Garbage is a file that no version within a retention needs.
type Garbage struct {
	storage.Object
	// Restorable is set if a restore could ask for the file. One that the log has forgotten counts: the restore may have been planned before.
	Restorable bool
}

// FindGarbage picks from a listing of the whole table, which must have been made
// before the snapshot was. It only ever picks data files, deletion vectors, change
// data, their checksums and our own temporary files, and none through a link.
func (s *Snapshot) FindGarbage(ctx context.Context, objects []storage.Object, retention time.Duration, now time.Time) ([]Garbage, error) {
	if err := s.protocol.checkWritable(); err != nil {
		return nil, err
	}
	uses, err := s.lastUses(ctx, now.Add(-max(retention, UncommittedGrace)))
	if err != nil {
		return nil, err
	}
	cutoff := now.Add(-retention)
	listed, otherTables := make(map[string]bool, len(objects)), map[string]bool{}
	// A needed file may be reached by another way than its listed name: through a link,
	// another mount or another spelling. Then its last name protects it.
	spared := map[string]bool{}
	for _, object := range objects {
		if listed[object.Name] = true; object.Link != "" {
			spared[lastName(object.Link)] = true
		}
		if folder, _, found := strings.Cut(object.Name, "/"+logDir+"/"); found {
			otherTables[folder] = true
		}
	}
	for name, until := range uses {
		if !listed[name] && !until.Before(cutoff) {
			spared[lastName(name)] = true
		}
	}
	var garbage []Garbage
	for _, object := range objects {
		if object.Link != "" || object.Problem != nil || spared[lastName(object.Name)] || !isDeletable(object.Name, otherTables) {
			continue
		}
		until, committed := uses[object.Name]
		if committed && !until.Before(cutoff) || !committed && now.Sub(object.ModTime) < max(retention, UncommittedGrace) {
			continue
		}
		if garbage = append(garbage, Garbage{object, !strings.HasPrefix(path.Base(object.Name), storage.TemporaryPrefix)}); listed[checksumName(object.Name)] {
			garbage = append(garbage, Garbage{Object: storage.Object{Name: checksumName(object.Name)}})
		}
	}
	return garbage, nil
}

func lastName(name string) string { return strings.ToLower(path.Base(name)) }

func checksumName(name string) string {
	folder, base := path.Split(name)
	return folder + "." + base + ".crc"
}

func isDeletable(name string, otherTables map[string]bool) bool {
	base := path.Base(name)
	temporary := strings.HasPrefix(base, storage.TemporaryPrefix) && strings.HasSuffix(base, ".tmp")
	hidden := func(part string) bool { return part[0] == '.' || part[0] == '_' }
	for folder := path.Dir(name); folder != "." && folder != "/"; folder = path.Dir(folder) {
		part := path.Base(folder)
		if otherTables[folder] || !temporary && hidden(part) && folder != "_change_data" && !strings.Contains(part, "=") {
			return false
		}
	}
	isVector := strings.HasPrefix(base, "deletion_vector_") && strings.HasSuffix(base, ".bin")
	return temporary || isVector || !hidden(base) && strings.HasSuffix(base, ".parquet")
}

// lastUses returns, for each file that the log knows, the last time that the current version had it.
func (s *Snapshot) lastUses(ctx context.Context, since time.Time) (map[string]time.Time, error) {
	uses := map[string]time.Time{}
	var damage error
	var use func(logPath string, vector *DeletionVector, until time.Time)
	use = func(logPath string, vector *DeletionVector, until time.Time) {
		name, err := s.table.ObjectName(logPath)
		if errors.Is(err, ErrOutsideTable) {
			name = "/" + pathKey(logPath) // never listed
		} else if err != nil {
			damage = err
		}
		if known, ok := uses[name]; !ok || until.After(known) {
			uses[name] = until
		}
		if vector != nil && vector.StorageType != "i" {
			if logPath, err = vector.logPath(); err != nil {
				damage = err
			}
			use(logPath, nil, until)
		}
	}
	useUntilRemoved := func(remove *Remove, otherwise time.Time) {
		if remove.DeletionTimestamp != nil {
			otherwise = time.UnixMilli(*remove.DeletionTimestamp)
		}
		use(remove.Path, remove.DeletionVector, otherwise)
	}
	forever := time.Unix(1<<40, 0)
	for add := range s.Files() {
		use(add.Path, add.DeletionVector, forever)
	}
	if err := s.Tombstones(ctx, func(remove *Remove) { useUntilRemoved(remove, time.Time{}) }); err != nil {
		return nil, err
	}
	// Checkpoints have no change data, and drop tombstones by the table's retention, which may be shorter.
	log, err := s.table.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	var recent []int64
	for _, file := range log.entries {
		if len(recent) > 0 || !file.modified.Before(since) {
			recent = append(recent, file.version)
		}
	}
	for entry, err := range s.table.readEntries(ctx, recent) {
		if err != nil {
			return nil, err
		}
		for _, changeFile := range entry.changeFiles {
			use(changeFile, nil, entry.Timestamp)
		}
		for _, action := range entry.Actions {
			if action.Remove != nil {
				useUntilRemoved(action.Remove, entry.Timestamp)
			} else if action.Add != nil && entry.Version > s.version {
				use(action.Add.Path, action.Add.DeletionVector, forever)
			}
		}
	}
	if damage != nil {
		return nil, fmt.Errorf("cannot tell which files the table needs: %w", damage)
	}
	return uses, nil
}
