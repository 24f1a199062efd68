package faults

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/internal/storage"
	st "github.com/deltaload/deltaload/internal/storage/storagetest"
)

// deletingFirstRow is another engine's DELETE, by a deletion vector.
func deletingFirstRow(ctx context.Context, snapshot *deltalog.Snapshot) (deltalog.Commit, error) {
	// A magic number, and one bucket with the key 0.
	bitmap := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, 1681511377), 1)
	bitmap = slices.Concat(bitmap, make([]byte, 4), must(roaring.BitmapOf(0).ToBytes()))
	data := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(bitmap))), bitmap...)
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(bitmap))
	const name = "deletion_vector_00000000-0000-0000-0000-000000000000.bin"
	add := *slices.Collect(snapshot.Files())[0]
	commit := deltalog.Commit{Operation: "DELETE", Removes: []deltalog.Remove{add.Remove(time.Now(), true)}}
	add.DeletionVector = &deltalog.DeletionVector{StorageType: "u", PathOrInlineDV: strings.Repeat("0", 20), SizeInBytes: int32(len(bitmap)), Cardinality: 1}
	commit.Adds = []deltalog.Add{add}
	return commit, storage.Put(ctx, snapshot.Table().Store(), name, data, storage.IfAbsent)
}

func inMemory(s site, table storage.Store) context.Context {
	return storage.WithWrapper(context.Background(), func(store storage.Store) storage.Store {
		if store.Location() == s.table {
			return table
		}
		return store
	})
}

// harm is what becomes of an object's bytes. nil means that it is gone.
type harm struct {
	name string
	data []byte
}

func harms(data []byte, stride int) (all []harm) {
	all = []harm{{"deleted", nil}, {"emptied", []byte{}}, {"zeroed", make([]byte, len(data))}, {"halved", data[:len(data)/2]}}
	for at := range data {
		if data[at] == '\n' && at < len(data)-1 && data[0] == '{' {
			all = append(all, harm{fmt.Sprintf("cut after byte %d", at), data[:at+1]})
		}
		if at%stride == stride/2 {
			changed := bytes.Clone(data)
			changed[at] ^= 1 << (at % 3)
			all = append(all, harm{fmt.Sprintf("changed at byte %d, in %q", at, changed[max(at-20, 0):min(at+20, len(data))]), changed})
		}
	}
	return all
}

// TestDamageNeverReloadsOrDeletes spoils each object of a table in turn, lets the commands loose on it, and puts the object back.
func TestDamageNeverReloadsOrDeletes(t *testing.T) {
	stride := effort(4999, 499, 7) // from one changed byte to the next
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		sound := st.NewMemory(s.table)
		load := copying(with(ingest.Recipe{}, "delta.checkpointInterval=9"))
		// The log is left with a checkpoint at version 9, and the entries up to 11.
		for i := range 11 {
			must0(inTurn(dropping(fmt.Sprint(i, ".csv"), 2*i, 2*i+1), waiting(time.Second), load)(inMemory(s, sound), s))
			if i == 9 {
				must0(inTurn(waiting(31*day), cleaningLog, asAnotherEngine(deletingFirstRow))(inMemory(s, sound), s))
			}
		}
		time.Sleep(2 * day)
		before := must(viewOf(sound))
		cases := 0
		for _, object := range must(sound.List(t.Context(), storage.Query{Recursive: true})) {
			// Delta has no checksum for data files, and other engines' entries have none either.
			foreign := strings.HasSuffix(object.Name, "10.json")
			if strings.HasPrefix(object.Name, "part-") {
				continue
			}
			data := must(storage.Get(t.Context(), sound, object.Name))
			for i, h := range harms(data, stride) {
				// Without its last entry, the log is that of an earlier time.
				if h.data == nil && strings.HasSuffix(object.Name, "11.json") || foreign && i > 3 {
					continue
				}
				cases++
				if err := withstand(s, sound.Clone(), object.Name, data, h, before); err != nil {
					t.Errorf("%s %s: %v", object.Name, h.name, err)
				}
			}
		}
		t.Logf("%d cases", cases)
	})
}

func withstand(s site, table *st.Memory, name string, original []byte, h harm, before view) error {
	ctx := inMemory(s, table)
	if must0(table.Delete(ctx, name)); h.data != nil {
		must0(storage.Put(ctx, table, name, h.data, storage.Overwrite))
	}
	reloads := func() error {
		report, err := must(newLoader(ctx, s, ingest.Options{})).Copy(ctx)
		if report.FilesLoaded > 0 {
			return fmt.Errorf("%d files were loaded again", report.FilesLoaded)
		}
		if err != nil && !strings.Contains(err.Error(), "damaged") && !strings.Contains(err.Error(), "marker") {
			return fmt.Errorf("the error does not tell of damage: %w", err)
		}
		return nil
	}
	if err := reloads(); err != nil {
		return err
	}
	// They may refuse. If not, they must do no harm.
	_, _ = ingest.StatusOf(ctx, s.table, "")
	for _, run := range []command{vacuuming, optimizing(), repairing} {
		_ = run(ctx, s)
	}
	if err := reloads(); err != nil {
		return fmt.Errorf("after a repair, %w", err)
	}
	// A repair has to make do without the ledger's object.
	if !strings.HasPrefix(name, "_deltaload/") {
		must0(storage.Put(ctx, table, name, original, storage.Overwrite))
	}
	// The segment of version 8 is in no run, and its entry is cleaned up. Its file is held back as rejected.
	if after, err := viewOf(table); after != before && (after.rows != before.rows || !strings.Contains(name, "segments/00000000000008")) {
		return fmt.Errorf("the table is %v (%w), and was %v", after, err, before)
	}
	return nil
}
