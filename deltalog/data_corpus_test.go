package deltalog

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestScanCountsTheRowsOfOtherEngines(t *testing.T) {
	archive, folder := filepath.FromSlash("../../shared/corpus/delta-tables.tar.gz"), t.TempDir()
	if _, err := os.Stat(archive); err != nil {
		t.Skip("there is no corpus to scan:", err)
	}
	succeed(t, exec.Command("tar", "-xzf", archive, "-C", folder, "--strip-components=1").Run())
	var tables map[string]struct{ Rows *int64 }
	succeed(t, json.Unmarshal(sure(os.ReadFile(filepath.Join(folder, "expected.json"))), &tables))
	for name, want := range tables {
		if want.Rows == nil { // its data files are absent
			continue
		}
		var rows int64
		for _, batch := range scanAll(t, sure(sure(Open(t.Context(), filepath.Join(folder, name))).Snapshot(t.Context()))) {
			rows += batch.NumRows()
		}
		same(t, name, rows, *want.Rows)
	}
}
