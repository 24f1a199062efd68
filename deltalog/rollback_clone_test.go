package deltalog

import (
	"fmt"
	"testing"
)

func TestCloneOverExistingTable(t *testing.T) {
	s := startLog(t, "id INT")
	appendEach(t, s, "a", "b", "c")
	detectRollback := func(removed string, added ...string) (*Rollback, error) {
		lines := []string{`{"commitInfo":{"operation":"CLONE"}}`}
		for _, path := range removed {
			lines = append(lines, fmt.Sprintf(`{"remove":{"path":"%c"}}`, path))
		}
		for _, path := range added {
			lines = append(lines, fmt.Sprintf(`{"add":{"path":%q,"size":1}}`, path))
		}
		writeEntry(t, s, 4, lines...)
		return s.table.Rollback(t.Context(), sure(s.table.ReadEntry(t.Context(), 4)))
	}
	same(t, "unrelated table", sure(detectRollback("abc", "file:/other/x")), &Rollback{Cleared, -1, 3, nil})
	same(t, "empty table", sure(detectRollback("abc")), &Rollback{Cleared, -1, 3, nil})
	same(t, "shallow clone of a backup", sure(detectRollback("abc", "file:/backup/a", "file:/backup/b")), &Rollback{Restored, 2, 3, nil})
	same(t, "incremental deep clone of a backup", sure(detectRollback("bc")), &Rollback{Restored, 1, 3, nil})
	_, err := detectRollback("abc", "file:/backup/a", "file:/backup/x")
	same(t, "modified backup", failsAs[*RestoreTargetError](t, err).Version, 4)
	same(t, "new table", sure(s.table.Rollback(t.Context(), &Entry{Actions: []Action{{CommitInfo: &CommitInfo{"operation": "CLONE"}}}})), nil)
}
