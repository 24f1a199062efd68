package deltalog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

// sure unwraps the result of a call that the test relies on.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func failsAs[E error](t testing.TB, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got %v, want a %T", err, typed)
	}
	return typed
}

func failsWith(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// startLog commits version 0 of a new table. Properties are given as key=value.
func startLog(t testing.TB, ddl string, properties ...string) *Snapshot {
	t.Helper()
	configuration := map[string]string{}
	for _, property := range properties {
		key, value, _ := strings.Cut(property, "=")
		configuration[key] = value
	}
	s := sure(Open(t.Context(), t.TempDir())).Empty()
	succeed(t, s.Commit(t.Context(), Commit{Operation: "CREATE TABLE", Metadata: sure(NewMetadata(sure(ParseDDL(ddl)), nil, configuration))}))
	return s
}

func appending(paths ...string) Commit {
	commit := Commit{Operation: "WRITE", BlindAppend: true}
	for _, path := range paths {
		commit.Adds = append(commit.Adds, Add{Path: path, Size: 1, DataChange: true, Stats: `{"numRecords":10}`})
	}
	return commit
}

// appendEach makes one commit, and one data file, for each path.
func appendEach(t testing.TB, s *Snapshot, paths ...string) {
	t.Helper()
	for _, path := range paths {
		succeed(t, os.WriteFile(onDisk(s, path), nil, 0o600))
		succeed(t, s.Commit(t.Context(), appending(path)))
	}
}

func onDisk(s *Snapshot, name string) string { return filepath.Join(s.table.store.Location(), name) }

func livePaths(s *Snapshot) string {
	var paths []string
	for add := range s.Files() {
		paths = append(paths, add.Path)
	}
	return strings.Join(paths, " ")
}

func reopen(t testing.TB, s *Snapshot) *Snapshot {
	t.Helper()
	fresh, err := s.table.Snapshot(t.Context())
	succeed(t, err)
	return fresh
}

// writeEntry plays another engine.
func writeEntry(t testing.TB, s *Snapshot, version int64, lines ...string) {
	t.Helper()
	succeed(t, storage.Put(t.Context(), s.table.store, entryName(version), []byte(strings.Join(lines, "\n")), storage.Overwrite))
}

func cleanBefore(t testing.TB, s *Snapshot, version int64) {
	t.Helper()
	for v := range version {
		succeed(t, s.table.store.Delete(t.Context(), entryName(v)))
	}
}

func TestUpdateCatchesUp(t *testing.T) {
	writer := startLog(t, "id INT")
	reader, empty := reopen(t, writer), writer.table.Empty()
	appendEach(t, writer, "a", "b", "c", "d", "e")
	for s, count := range map[*Snapshot]int{reader: 5, empty: 6} {
		change := sure(s.Update(t.Context()))
		same(t, "change", fmt.Sprint(len(change.Entries), change.Reloaded), fmt.Sprint(count, false))
		same(t, "files", livePaths(s), "a b c d e")
		same(t, "second change", sure(s.Update(t.Context())), Change{})
	}
}

func TestRecreatedTableIsNotTheSame(t *testing.T) {
	old := startLog(t, "id INT")
	appendEach(t, old, "a")
	dropped := reopen(t, old)
	succeed(t, os.RemoveAll(onDisk(old, logDir)))
	same(t, "reloaded", sure(dropped.Update(t.Context())).Reloaded, true)
	same(t, "version", dropped.Version(), -1)
	succeed(t, dropped.Commit(t.Context(), Commit{Metadata: old.Metadata()}))
	appendEach(t, dropped, "b")

	failsWith(t, old.Commit(t.Context(), appending("x")), ErrConflict)
	failsWith(t, old.Checkpoint(t.Context()), ErrConflict)
	appendEach(t, dropped, "c")
	same(t, "reloaded", sure(old.Update(t.Context())).Reloaded, true)
	same(t, "files", livePaths(old), "b c")
}

func TestCleanedVersionsAreNeverReused(t *testing.T) {
	s := startLog(t, "id INT")
	slow, empty := reopen(t, s), s.table.Empty()
	appendEach(t, s, "a", "b", "c")
	succeed(t, s.Checkpoint(t.Context()))
	cleanBefore(t, s, 3)
	for _, stale := range []*Snapshot{slow, empty} {
		failsWith(t, stale.Commit(t.Context(), Commit{Metadata: s.Metadata()}), ErrConflict)
		same(t, "reloaded", sure(stale.Update(t.Context())).Reloaded, true)
		same(t, "files", livePaths(stale), "a b c")
	}
	_, err := s.table.SnapshotAt(t.Context(), 1)
	same(t, "range", *failsAs[*VersionError](t, err), VersionError{1, 3, 3})
	for _, to := range []int64{3, 1000} {
		var versions []int64
		for entry, err := range s.table.Entries(t.Context(), 0, to) {
			versions = append(versions, sure(entry, err).Version)
		}
		same(t, "entries", versions, []int64{3})
	}
}

func TestDamageIsNeverAnAbsentTable(t *testing.T) {
	_, err := sure(Open(t.Context(), t.TempDir())).Snapshot(t.Context())
	failsWith(t, err, ErrNoTable)
	for name, damage := range map[string]func(*Snapshot){
		"no start":     func(s *Snapshot) { cleanBefore(t, s, 1) },
		"gap":          func(s *Snapshot) { succeed(t, os.Remove(onDisk(s, entryName(1)))) },
		"far gap":      func(s *Snapshot) { writeEntry(t, s, 1<<50, "{}") },
		"empty entry":  func(s *Snapshot) { writeEntry(t, s, 1) },
		"cut entry":    func(s *Snapshot) { writeEntry(t, s, 2, `{"add":{"pa`) },
		"no metadata":  func(s *Snapshot) { writeEntry(t, s, 0, "{}") },
		"pathless add": func(s *Snapshot) { writeEntry(t, s, 2, `{"add":{}}`) },
		"bad checkpoint": func(s *Snapshot) {
			succeed(t, os.WriteFile(onDisk(s, versionPrefix(2)+".checkpoint.parquet"), []byte("PAR1"), 0o600))
			cleanBefore(t, s, 2)
		},
	} {
		s := startLog(t, "id INT")
		appendEach(t, s, "a", "b")
		damage(s)
		if _, err := s.table.Snapshot(t.Context()); !isDamage(err) || errors.Is(err, storage.ErrNotExist) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBadHintsAndCheckpointsArePassedOver(t *testing.T) {
	s := startLog(t, "id INT")
	appendEach(t, s, "a", "b")
	for _, file := range [][2]string{
		{lastCheckpointName, "{"},
		{lastCheckpointName, `{"version":50}`},
		{lastCheckpointName, `{"version":1}`},
		{versionPrefix(2) + ".checkpoint.0000000001.0000000002.parquet", "one part of two"},
		{versionPrefix(1) + ".checkpoint.parquet", ""},
	} {
		succeed(t, os.WriteFile(onDisk(s, file[0]), []byte(file[1]), 0o600))
		same(t, file[0], livePaths(reopen(t, s)), "a b")
	}
}

func TestFilesKeepTheirOrderAcrossSpellings(t *testing.T) {
	s := startLog(t, "id INT")
	succeed(t, s.Commit(t.Context(), appending("p%3D1/e", "d", "c", "b", "a")))
	succeed(t, s.Commit(t.Context(), Commit{Removes: []Remove{{Path: "p=1/e"}, {Path: "c"}, {Path: "b"}}}))
	succeed(t, s.Commit(t.Context(), appending("c")))
	same(t, "files", livePaths(s), "d a c")
	same(t, "tombstones", len(tombstonesOf(t, s)), 2)
	add, _ := s.File("a")
	same(t, "found", add.Path, "a")
}

func TestVersionAtAndHistory(t *testing.T) {
	s := startLog(t, "id INT")
	appendEach(t, s, "a", "b")
	stamped := s.Metadata().clone()
	stamped.Configuration[propTimestamps] = "true"
	succeed(t, s.Commit(t.Context(), Commit{Metadata: stamped}))
	appendEach(t, s, "c")
	for version, second := range []int64{100, 300, 200, 1, 1} {
		succeed(t, os.Chtimes(onDisk(s, entryName(int64(version))), time.Time{}, time.Unix(second, 0)))
	}
	var times []time.Time
	for entry, err := range s.table.History(t.Context(), 2) {
		times = append(times, sure(entry, err).Timestamp)
	}
	same(t, "entries", len(times), 2)
	same(t, "enabled at", s.Metadata().Configuration[propTimestampsSince], fmt.Sprint(times[1].UnixMilli()))
	for moment, want := range map[time.Time]int64{time.Unix(250, 0): 0, time.Unix(300, 0): 1, time.Unix(301, 0): 2, times[1]: 3, times[0]: 4} {
		same(t, moment.String(), sure(s.table.VersionAt(t.Context(), moment)), want)
	}
	if _, err := s.table.VersionAt(t.Context(), time.Unix(99, 0)); err == nil {
		t.Error("found a version before the first")
	}
}

func FuzzEntry(f *testing.F) {
	f.Add([]byte(`{"add":{"path":"a%20","stats":"{\"numRecords\":1}","deletionVector":{"offset":1}}}` + "\n" + `{"remove":{"path":"a "}}`))
	f.Add([]byte(`{"commitInfo":{"inCommitTimestamp":1}}{"protocol":{"minReaderVersion":3,"minWriterVersion":7}}{"metaData":{"schemaString":"{}"}}`))
	f.Add([]byte(`{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["inCommitTimestamp","rowTracking"]}}{"metaData":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		entry, err := parseEntry(data, 0, anchor{})
		if err != nil {
			_ = failsAs[*CorruptLogError](t, err)
			return
		}
		s := New(nil).Empty()
		s.advance(entry)
		same(t, "files", len(slices.Collect(s.Files())), s.NumFiles())
		if s.Rows(); definesTable(entry.Actions) && s.CheckWritable() == nil {
			_, _ = s.encode(appending("a"), time.Now())
		}
	})
}
