package deltalog

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

const (
	noticeDir = "_deltaload/.vacuum"
	// A notice that has not been renewed for this long was left by a vacuum that died.
	noticeLife = time.Hour
)

// VacuumNotice tells restores which files are about to go. A vacuum posts it,
// then commits, then deletes. A restore that missed the notice loses the race
// for its version, and meets the notice or the gaps when it plans again.
type VacuumNotice struct {
	store  storage.Store
	name   string
	data   []byte
	posted time.Time
}

// NewVacuumNotice returns a notice that has yet to be posted.
func (t *Table) NewVacuumNotice(garbage []Garbage) *VacuumNotice {
	var names []string
	for _, file := range garbage {
		if file.Restorable {
			names = append(names, lastName(file.Name))
		}
	}
	slices.Sort(names)
	data, _ := json.Marshal(names) // strings always encode
	return &VacuumNotice{store: t.store, name: path.Join(noticeDir, rand.Text()), data: data}
}

// Post makes the notice known, or renews it if that is due.
func (n *VacuumNotice) Post(ctx context.Context) error {
	if time.Since(n.posted) < noticeLife/4 {
		return nil
	}
	n.posted = time.Now()
	return storage.Put(ctx, n.store, n.name, n.data, storage.Overwrite)
}

// Withdraw removes the notice, and those that have lapsed. One that it fails to remove lapses too.
func (n *VacuumNotice) Withdraw(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dataCleanupTime)
	defer cancel()
	notices, _ := n.store.List(ctx, storage.Query{Dir: noticeDir})
	for _, notice := range notices {
		if notice.Name == n.name || time.Since(notice.ModTime) > UncommittedGrace && len(path.Base(notice.Name)) == len(path.Base(n.name)) {
			_ = n.store.Delete(ctx, notice.Name)
		}
	}
}

// checkNoVacuum refuses to bring back files that a running vacuum is deleting.
func (t *Table) checkNoVacuum(ctx context.Context, version int64, adds []Add) error {
	notices, err := t.store.List(ctx, storage.Query{Dir: noticeDir})
	if err != nil {
		return unlessMissing(err)
	}
	for _, notice := range notices {
		if time.Since(notice.ModTime) > noticeLife || path.Base(notice.Name)[0] == '.' {
			continue
		}
		var doomed []string
		data, err := storage.Get(ctx, t.store, notice.Name)
		if err == nil {
			err = json.Unmarshal(data, &doomed)
		}
		if err != nil && !errors.Is(err, storage.ErrNotExist) {
			return fmt.Errorf("reading %s: %w", notice.Name, err)
		}
		for _, add := range adds {
			vector, _ := t.VectorObjectName(add.DeletionVector) // the check for its presence reports a bad one
			for _, name := range []string{pathKey(add.Path), vector} {
				if _, found := slices.BinarySearch(doomed, lastName(name)); found {
					return fmt.Errorf("cannot restore version %d: a vacuum is deleting its file %q; choose a later version", version, name)
				}
			}
		}
	}
	return nil
}
