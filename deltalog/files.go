package deltalog

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// NumRecords returns the number of rows in the data file, deleted ones included, if its statistics say.
func (a *Add) NumRecords() (int64, bool) {
	count := gjson.Get(a.Stats, "numRecords")
	return count.Int(), count.Type == gjson.Number
}

// Remove returns the action that takes this file out of the table.
func (a *Add) Remove(now time.Time, dataChange bool) Remove {
	return Remove{
		Path: a.Path, DeletionTimestamp: new(now.UnixMilli()), DataChange: dataChange,
		ExtendedFileMetadata: true, PartitionValues: neverNil(a.PartitionValues), Size: new(a.Size),
		Stats: a.Stats, Tags: a.Tags, DeletionVector: a.DeletionVector,
		BaseRowID: a.BaseRowID, DefaultRowCommitVersion: a.DefaultRowCommitVersion,
	}
}

func neverNil(values map[string]*string) map[string]*string {
	if values == nil {
		return map[string]*string{}
	}
	return values
}

// A fileID is the protocol's key of a file action.
type fileID struct{ path, vector string }

func (a *Add) id() fileID    { return identify(a.Path, a.DeletionVector) }
func (r *Remove) id() fileID { return identify(r.Path, r.DeletionVector) }

func (id fileID) compare(other fileID) int {
	return cmp.Or(strings.Compare(id.path, other.path), strings.Compare(id.vector, other.vector))
}

func identify(path string, vector *DeletionVector) fileID {
	id := fileID{path: pathKey(path)}
	if vector != nil {
		id.vector = vector.StorageType + vector.PathOrInlineDV
		if vector.Offset != nil {
			id.vector += "@" + strconv.Itoa(int(*vector.Offset))
		}
	}
	return id
}

// pathKey makes equal the spellings of a path, as engines differ in what they escape.
func pathKey(path string) string {
	if strings.Contains(path, "%") {
		if unescaped, err := url.PathUnescape(path); err == nil {
			return unescaped
		}
	}
	return path
}

// fileSet reconciles adds and removes, each in constant amortised time.
type fileSet struct {
	live     []*Add         // nil where a file was removed
	position map[string]int // in live, by pathKey
}

func (f *fileSet) find(key string) *Add {
	if i, ok := f.position[key]; ok {
		return f.live[i]
	}
	return nil
}

// has reports whether the file is live with just that deletion vector.
func (f *fileSet) has(id fileID) bool {
	add := f.find(id.path)
	return add != nil && add.id() == id
}

func (f *fileSet) add(add *Add) {
	id := add.id()
	if i, ok := f.position[id.path]; ok {
		f.live[i] = add
		return
	}
	f.position[id.path] = len(f.live)
	f.live = append(f.live, add)
}

func (f *fileSet) remove(remove *Remove) {
	id := remove.id()
	if !f.has(id) {
		return
	}
	f.live[f.position[id.path]] = nil
	delete(f.position, id.path)
	if len(f.live) > 2*len(f.position) {
		f.closeGaps()
	}
}

func (f *fileSet) closeGaps() {
	live := make([]*Add, 0, len(f.position))
	for _, add := range f.live {
		if add != nil {
			f.position[pathKey(add.Path)] = len(live)
			live = append(live, add)
		}
	}
	f.live = live
}

// reserve spares a set that is still empty from growing step by step.
func (f *fileSet) reserve(count int) {
	if len(f.live) == 0 {
		f.live, f.position = make([]*Add, 0, count), make(map[string]int, count)
	}
}
