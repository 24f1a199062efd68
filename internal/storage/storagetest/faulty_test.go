package storagetest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
)

func newFaulty(t *testing.T) (*Faulty, subject) {
	local := NewDisk(t).Store("store")
	return NewFaulty(local), subject{t, local}
}

func TestFaultyWithoutFaults(t *testing.T) {
	Run(t, func(t *testing.T) storage.Store {
		local, err := storage.NewLocal(t.TempDir())
		check(t, err)
		return NewFaulty(local)
	})
}

func TestFaultsOnCommit(t *testing.T) {
	// Whether the object is there at once, three calls later, and after Release.
	for fault, want := range map[Fault][3]bool{
		Before: {}, ShortWrite: {}, DiskFull: {}, Crash: {},
		After: {true, true, true}, CrashAfter: {true, true, true},
		Late: {false, true, true}, Held: {false, false, true},
	} {
		faulty, s := newFaulty(t)
		exists := func() bool {
			_, err := s.store.Stat(t.Context(), "a")
			return err == nil
		}
		faulty.Fail(Nth(2), fault)
		s.wantError(string(fault), storage.Put(t.Context(), faulty, "a", []byte("text"), storage.IfAbsent), ErrInjected)
		got := [3]bool{exists()}
		for range lateByCalls {
			_, err := faulty.List(t.Context(), storage.Query{})
			if crashed := fault == Crash || fault == CrashAfter; crashed != (err != nil) {
				t.Errorf("%s: a later call gave %v", fault, err)
			}
		}
		got[1] = exists()
		faulty.Release()
		if got[2] = exists(); got != want || !faulty.Fired() {
			t.Errorf("%s: existence %v, want %v", fault, got, want)
		}
	}
}

func TestShortWriteThenFullDisk(t *testing.T) {
	faulty, s := newFaulty(t)
	faulty.Fail(Nth(1), ShortWrite)
	w, err := faulty.Create(t.Context(), "a", storage.IfAbsent)
	check(t, err)
	if n, err := w.Write([]byte("text")); n != 2 || err == nil {
		t.Errorf("wrote %d: %v", n, err)
	}
	check(t, w.Commit())

	faulty.Fail(Nth(3), DiskFull)
	subject{t, faulty}.wantContent("a", []byte("te"))
	s.wantError("put", storage.Put(t.Context(), faulty, "b", nil, storage.IfAbsent), syscall.ENOSPC)
}

func TestHookInterleavesAWriter(t *testing.T) {
	faulty, s := newFaulty(t)
	faulty.RunBefore(func(c Call) bool { return c.Op == OpCommit }, func() { s.put("a", []byte("theirs"), storage.IfAbsent) })
	s.wantError("put", storage.Put(t.Context(), faulty, "a", []byte("ours"), storage.IfAbsent), storage.ErrExist)
	at := faulty.Location()
	if got, want := faulty.Calls(), []Call{{0, OpCreate, "a", at}, {1, OpWrite, "a", at}, {2, OpCommit, "a", at}}; !slices.Equal(got, want) {
		t.Errorf("calls %v, want %v", got, want)
	}
}

func TestPowerCutLosesWhatWasNotSynced(t *testing.T) {
	disk := NewDisk(t)
	s := subject{t, disk.Store("")}
	path := func(name string) string { return filepath.Join(s.store.Location(), name) }
	check(t, os.WriteFile(path("only-entry-synced"), []byte("text"), 0o666))
	s.put("synced", []byte("text"), storage.IfAbsent)
	check(t, os.WriteFile(path("nothing-synced"), []byte("text"), 0o666))
	for range 2 {
		disk.PowerCut()
		s.wantContent("synced", []byte("text"))
		s.wantContent("only-entry-synced", nil)
		if _, err := os.Stat(path("nothing-synced")); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("an entry that was not synced gave %v", err)
		}
	}
}
