package deltalog

import (
	"context"
	"path"
)

const operationClone = "CLONE"

// classifyClone decides what a CLONE over an existing table undid. A clone of an unrelated table clears it. A clone
// of a backup brings the table's own data files back, under other paths but with the same names, and so restores
// the version that had those files. If it has some of the table's files but matches no version, the result is a *RestoreTargetError.
func (t *Table) classifyClone(ctx context.Context, entry *Entry, readVersion int64) (kind RollbackKind, to int64, err error) {
	cloned, err := t.applyToVersion(ctx, entry, readVersion)
	if isOutOfRange(err) {
		return 0, 0, &RestoreTargetError{entry.Version}
	} else if err != nil {
		return 0, 0, err
	}
	if cloned.NumFiles() == 0 {
		return Cleared, -1, nil
	}
	deletedRowCounts := make(map[clonedFile]int64, cloned.NumFiles())
	for add := range cloned.Files() {
		deletedRowCounts[identifyClonedFile(add)] = countDeletedRows(add)
	}
	sharesFiles := false
	matches, err := t.findVersionsWithFiles(ctx, entry, readVersion, cloned.NumFiles(), func(add *Add) bool {
		count, shared := deletedRowCounts[identifyClonedFile(add)]
		sharesFiles = sharesFiles || shared
		return shared && count == countDeletedRows(add)
	})
	switch {
	case err != nil:
		return 0, 0, err
	case len(matches) > 0:
		return Restored, matches[len(matches)-1].Version, nil
	case sharesFiles:
		return 0, 0, &RestoreTargetError{entry.Version}
	}
	return Cleared, -1, nil
}

// clonedFile is what identifies a data file after a shallow or deep clone. Writers put a UUID in the name.
type clonedFile struct {
	baseName string
	size     int64
}

func identifyClonedFile(add *Add) clonedFile {
	return clonedFile{path.Base(pathKey(add.Path)), add.Size}
}

func countDeletedRows(add *Add) int64 {
	if add.DeletionVector == nil {
		return 0
	}
	return add.DeletionVector.Cardinality
}
