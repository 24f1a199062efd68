package faults

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

func storedSite(t *testing.T) site {
	dir := t.TempDir()
	must0(os.CopyFS(dir, os.DirFS("../../testdata/stored/format-1")))
	return siteIn(dir)
}

// The copied source has other paths and modification times, so only its content shows that it is loaded. The mode is stored.
var storedOptions = ingest.Options{SkipDuplicates: true}

func TestStoredTableCarriesOn(t *testing.T) {
	s, ctx := storedSite(t), t.Context()
	for _, kind := range []string{"_delta_log/*.checkpoint.parquet", "_deltaload/*/runs/*", "_deltaload/*/tombstones/*"} {
		if len(must(filepath.Glob(filepath.Join(s.table, kind)))) == 0 {
			t.Fatalf("the table has no %s", kind)
		}
	}
	want := func(rows, loads string) {
		t.Helper()
		if got, err := viewOf(must(storage.NewLocal(s.table))); got.rows != rows || !strings.Contains(got.loads, loads) {
			t.Fatalf("the table is %v (%v), want %s with %s", got, err, rows, loads)
		}
	}
	want("[2 3 4 5 6]", "6.csv:loaded bad.csv:rejected delete.csv:loaded restored-away.csv:rolled-back")

	report := must(must(newLoader(ctx, s, storedOptions)).Copy(ctx))
	if report.FilesLoaded != 0 || report.FilesSkipped != 8 || report.Count(ingest.Rejected) != 1 || report.RolledBack != 1 {
		t.Errorf("a copy reports %+v", report)
	}
	// The change 11 is older than the delete of its key.
	must0(inTurn(replaying(ingest.Options{}), dropping("late.csv", 11, 12), copying(storedOptions))(ctx, s))
	want("[3 4 5 6 8 12]", "restored-away.csv:loaded")
	if result := must(ingest.Repair(ctx, s.table, ingest.RepairOptions{DryRun: true})); result.Fault != "" {
		t.Error(result.Fault)
	}
}

func TestNewerLedgerIsLeftAlone(t *testing.T) {
	s := storedSite(t)
	must0(spoiling("_deltaload/*/segments/*", func(path string) error {
		data := must(os.ReadFile(path))
		data = bytes.Replace(data[:len(data)-8], []byte("ledger 1\n"), []byte("ledger 3\n"), 1)
		return os.WriteFile(path, binary.LittleEndian.AppendUint64(data, xxh3.Hash(data)), 0o666)
	})(t.Context(), s))
	for i, run := range []command{
		copying(storedOptions), replaying(ingest.Options{}), restoring(1), unloading("1.csv"), repairing, fscking, optimizing(), vacuuming,
	} {
		err := run(t.Context(), s)
		if _, newer := errors.AsType[*ledger.NewerFormatError](err); !newer || !strings.Contains(err.Error(), "upgrade deltaload") {
			t.Errorf("command %d gave %v", i, err)
		}
	}
}
