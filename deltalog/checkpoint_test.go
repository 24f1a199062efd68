package deltalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// stateJSON is all that a checkpoint must keep, but for the tombstones.
func stateJSON(s *Snapshot) string {
	var adds []Add
	for live := range s.Files() {
		add := *live
		add.DataChange, add.PartitionValues = false, neverNil(add.PartitionValues)
		var stats any
		if json.Unmarshal([]byte(add.Stats), &stats) == nil {
			add.Stats = string(sure(json.Marshal(stats)))
		}
		adds = append(adds, add)
	}
	return string(sure(json.Marshal([]any{s.version, s.protocol.withLists(), s.metadata.clone(), s.txns, s.domains, adds})))
}

// fromCheckpointAlone replaces the log with a new checkpoint, and reads that.
func fromCheckpointAlone(t *testing.T, s *Snapshot) *Snapshot {
	t.Helper()
	var ours bytes.Buffer
	succeed(t, s.withTombstones(t.Context(), func(tombstones iter.Seq2[*Remove, error]) error {
		_, err := s.writeCheckpoint(t.Context(), &ours, tombstones, time.Now())
		return err
	}))
	for _, name := range sure(filepath.Glob(onDisk(s, logDir+"/*checkpoint*"))) {
		succeed(t, os.Remove(name))
	}
	succeed(t, os.WriteFile(onDisk(s, versionPrefix(s.version)+".checkpoint.parquet"), ours.Bytes(), 0o666))
	cleanBefore(t, s, s.version+1)
	return reopen(t, s)
}

func TestCorpusBeforeAndAfterOurCheckpoint(t *testing.T) {
	const archive = "../../shared/corpus/delta-tables.tar.gz"
	if _, err := os.Stat(archive); err != nil {
		t.Skip("the corpus of other engines' tables is absent:", err)
	}
	dir := t.TempDir()
	succeed(t, exec.Command("tar", "-xzf", archive, "-C", dir, "--strip-components=1").Run())
	var expected map[string]struct {
		Version    int64
		Rows       *int64 // null where the data files are absent
		Files      int
		Txn        map[string]int64
		Partitions []string `json:"partition_columns"`
	}
	succeed(t, json.Unmarshal(sure(os.ReadFile(filepath.Join(dir, "expected.json"))), &expected))
	same(t, "tables", len(expected), 26)
	withoutStatistics := []string{"delta-0.2.0", "delta-0.8.0-special-partition", "data-reader-escaped-chars", "data-reader-partition-values"}
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			s, err := sure(Open(t.Context(), filepath.Join(dir, name))).Snapshot(t.Context())
			succeed(t, err)
			succeed(t, s.CheckReadable())
			_, err = s.Metadata().PhysicalSchema()
			succeed(t, err)
			same(t, "evolved by its own schema", sure(s.Metadata().Evolve(sure(s.Metadata().Schema()))) == s.Metadata(), true)
			txns := map[string]int64{}
			for appID, txn := range s.Txns() {
				txns[appID] = txn.Version
			}
			same(t, "state", fmt.Sprint(s.Version(), s.NumFiles(), txns, s.Metadata().PartitionColumns), fmt.Sprint(want.Version, want.Files, want.Txn, want.Partitions))
			rows, known := s.Rows()
			same(t, "rows known", known, !slices.Contains(withoutStatistics, name))
			if known && want.Rows != nil {
				same(t, "rows", rows, *want.Rows)
			}
			if name == "compacted-log-files-table" {
				cleanBefore(t, s, 16)
				same(t, "from compactions", stateJSON(reopen(t, s)), stateJSON(s))
				same(t, "files at 15", sure(s.table.SnapshotAt(t.Context(), 15)).NumFiles(), 3)
			}
			same(t, "checkpoint", stateJSON(fromCheckpointAlone(t, s)), stateJSON(s))
		})
	}
}

func TestCheckpointKeepsEveryFieldAndDropsOnlyTheExpired(t *testing.T) {
	s := startLog(t, "id INT", propCheckpointPolicy+"=v2", propTxnRetention+"=interval 1 hour")
	now, old := time.Now(), time.Now().Add(-8*24*time.Hour)
	full := Add{
		Path: "full", PartitionValues: map[string]*string{"a": nil, "b": new(""), "c": new("x")}, Size: 1, ModificationTime: 2,
		Stats: `{"numRecords":3}`, Tags: map[string]*string{"k": new("v")}, BaseRowID: new(int64(0)), DefaultRowCommitVersion: new(int64(4)),
		DeletionVector: &DeletionVector{"u", "id", new(int32(0)), 5, 1}, ClusteringProvider: new("liquid"),
	}
	gone := full
	gone.Path, gone.Stats = "gone", ""
	commit := Commit{
		Adds: []Add{full}, Removes: []Remove{gone.Remove(now, false), (&Add{Path: "expired"}).Remove(old, false)},
		Txns:    []Txn{{AppID: "fresh"}, {AppID: "expired", LastUpdated: new(old.UnixMilli())}},
		Domains: []DomainMetadata{{Domain: "kept"}, {Domain: "dropped", Removed: true}},
	}
	for i := range checkpointGroupRows + 1 {
		commit.Adds = append(commit.Adds, Add{Path: fmt.Sprint(i)})
	}
	succeed(t, s.Commit(t.Context(), commit))
	read := fromCheckpointAlone(t, s)
	delete(s.txns, "expired")
	same(t, "state kept", stateJSON(read) == stateJSON(s), true)
	same(t, "tombstones", tombstonesOf(t, read), []*Remove{&commit.Removes[0]})
	appendEach(t, read, "after")
}

func TestStatisticsSurviveAsAStruct(t *testing.T) {
	s := startLog(t, "i TINYINT, d DECIMAL(38,2), f DOUBLE, day DATE, at TIMESTAMP, local TIMESTAMP_NTZ, s STRUCT<t: STRING>, l ARRAY<INT>", propStatsAsJSON+"=false")
	stats := `{"maxValues":{"d":999999999999999999999999999999999999.99},` +
		`"minValues":{"at":"9999-12-31T23:59:59.999Z","d":-0.10,"day":"1969-12-31","f":0.1,"i":-1,"local":"2020-01-01T00:00:00.5","s":{"t":"\"é"}},` +
		`"nullCount":{"l":1,"s":{"t":0}},"numRecords":2,"tightBounds":false}`
	succeed(t, s.Commit(t.Context(), Commit{Adds: []Add{{Path: "a", Stats: stats}, {Path: "b"}}}))
	adds := slices.Collect(fromCheckpointAlone(t, s).Files())
	same(t, "statistics", []string{adds[0].Stats, adds[1].Stats}, []string{stats, ""})
}

func tombstonesOf(t *testing.T, s *Snapshot) (all []*Remove) {
	succeed(t, s.Tombstones(t.Context(), func(remove *Remove) { all = append(all, remove) }))
	return all
}

func TestCheckpointDueMakesUpForAMissedOne(t *testing.T) {
	s := startLog(t, "id INT", propCheckpointInterval+"=3")
	var hints []int64
	for version := 1; version <= 7; version++ {
		if appendEach(t, s, fmt.Sprint(version)); version != 3 {
			if sure(s.CheckpointDue(t.Context())) {
				succeed(t, s.Checkpoint(t.Context()))
			}
		}
		hints = append(hints, s.table.hintedCheckpoint(t.Context()))
	}
	same(t, "hints", hints, []int64{-1, -1, -1, 4, 4, 6, 6})
}

func FuzzCheckpoint(f *testing.F) {
	s := startLog(f, "id INT", propStatsAsJSON+"=false")
	appendEach(f, s, "a")
	var seed bytes.Buffer
	sure(s.writeCheckpoint(f.Context(), &seed, func(func(*Remove, error) bool) {}, time.Now()))
	f.Add(bytes.Replace(seed.Bytes(), []byte(sealKey), bytes.ToUpper([]byte(sealKey)), 1)) // unsealed, as other engines' are
	f.Fuzz(func(t *testing.T, data []byte) {
		if content, err := parseParquetActions(data); err == nil && slices.Contains(content.actions, Action{}) {
			t.Error("an empty action was kept")
		}
	})
}
