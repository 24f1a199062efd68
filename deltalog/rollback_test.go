package deltalog

import (
	"fmt"
	"os"
	"testing"
	"time"
)

func TestRestoreAndItsUndoing(t *testing.T) {
	s := startLog(t, "id INT", propColumnMapping+"=name")
	appendEach(t, s, "a")
	succeed(t, s.Commit(t.Context(), Commit{Metadata: sure(s.Metadata().Evolve(sure(ParseDDL("at TIMESTAMP_NTZ")))), Txns: []Txn{{AppID: "app"}}}))
	appendEach(t, s, "b")
	protocol := s.Protocol()

	succeed(t, s.Commit(t.Context(), sure(s.PlanRestore(t.Context(), 1))))
	same(t, "files", livePaths(s), "a")
	same(t, "columns", sure(s.Metadata().Schema()).NumFields(), 1)
	same(t, "highest id", s.Metadata().Configuration[propMaxColumnID], "2")
	same(t, "protocol", s.Protocol(), protocol)
	same(t, "markers", len(s.Txns()), 1)
	same(t, "rollback", *sure(s.table.Rollback(t.Context(), sure(s.table.ReadEntry(t.Context(), 4)))), Rollback{Kind: Restored, To: 1, ReadVersion: 3})

	same(t, "undoing", sure(s.PlanRestore(t.Context(), 3)).Adds[0].Path, "b")
	succeed(t, os.Remove(onDisk(s, "b")))
	_, err := s.PlanRestore(t.Context(), 3)
	same(t, "missing", failsAs[*MissingFileError](t, err).Path, "b")
}

func TestRestoreNeedsTheDeletionVector(t *testing.T) {
	s := startLog(t, "id INT")
	appendEach(t, s, "a")
	plain, _ := s.File("a")
	masked := *plain
	masked.DeletionVector = &DeletionVector{StorageType: "u", PathOrInlineDV: "ab^-aqEH.-t@S}K{vb[*k^", Cardinality: 1}
	succeed(t, s.Commit(t.Context(), Commit{Adds: []Add{masked}, Removes: []Remove{plain.Remove(time.Now(), true)}}))
	succeed(t, s.Commit(t.Context(), sure(s.PlanRestore(t.Context(), 1))))
	_, err := s.PlanRestore(t.Context(), 2)
	same(t, "missing", failsAs[*MissingFileError](t, err).Path, "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin")
}

func TestRestoreKeepsTheIdentityMark(t *testing.T) {
	at := func(mark int) *Metadata {
		return &Metadata{SchemaString: fmt.Sprintf(`{"fields":[{"name":"id","metadata":{"delta.identity.step":-1,%q:%d}}]}`, keyHighWaterMark, mark)}
	}
	same(t, "schema", restoredMetadata(at(-5), at(-9)).SchemaString, at(-9).SchemaString)
}

func TestRollbacksOfOtherEngines(t *testing.T) {
	// Versions 1 and 2 have the same files. Version v was made at v×100 seconds.
	s := startLog(t, "id INT")
	appendEach(t, s, "a")
	succeed(t, s.Commit(t.Context(), Commit{}))
	appendEach(t, s, "b", "c")
	for version := range s.version + 1 {
		succeed(t, os.Chtimes(onDisk(s, entryName(version)), time.Time{}, time.Unix(version*100, 0)))
	}
	rollback := func(info, removed string) (*Rollback, error) {
		lines := []string{`{"commitInfo":{"operation":` + info + `}}`}
		for _, path := range removed {
			lines = append(lines, fmt.Sprintf(`{"remove":{"path":"%c"}}`, path))
		}
		writeEntry(t, s, 5, lines...)
		return s.table.Rollback(t.Context(), sure(s.table.ReadEntry(t.Context(), 5)))
	}
	const restore = `"RESTORE","operationParameters":`
	for _, c := range []struct {
		info, removed string
		want          *Rollback
	}{
		{`"DELETE"`, "abc", nil},
		{`"CREATE OR REPLACE TABLE AS SELECT"`, "abc", nil},
		{`"CREATE OR REPLACE TABLE"`, "abc", &Rollback{Cleared, -1, 4, nil}},
		{`"TRUNCATE","readVersion":3`, "ab", &Rollback{Cleared, -1, 3, nil}},
		{`"FSCK"`, "b", &Rollback{Dropped, -1, 4, []string{"b"}}},
		{restore + `{"version":1,"timestamp":null}`, "bc", &Rollback{Restored, 1, 4, nil}},
		{restore + `{"version":"2"}`, "bc", &Rollback{Restored, 2, 4, nil}},
		{restore + `{"datetime":"150000"}`, "bc", &Rollback{Restored, 1, 4, nil}},
		{restore + `{"version":null,"timestamp":"1970-01-01 00:04:10.0"}`, "bc", &Rollback{Restored, 2, 4, nil}},
		{restore + `{"timestamp":"1969-12-31 16:05:10.0"}`, "c", &Rollback{Restored, 3, 4, nil}},
		{restore + `{"datetime":"150000"},"readVersion":3`, "b", &Rollback{Restored, 1, 3, nil}},
		{restore + `{"version":1},"readVersion":3`, "bc", &Rollback{Restored, 1, 4, nil}},
	} {
		same(t, c.info, sure(rollback(c.info, c.removed)), c.want)
	}
	succeed(t, s.Checkpoint(t.Context()))
	cleanBefore(t, s, 4)
	_, err := rollback(restore+`{"datetime":"150000"}`, "bc")
	same(t, "version", failsAs[*RestoreTargetError](t, err).Version, 5)
}
