package deltalog

import (
	"fmt"
	"os"
	"testing"
	"time"
)

func TestOldCheckpointsAreThinnedWhereEntriesBridgeThem(t *testing.T) {
	s := startLog(t, "id INT")
	old := time.Now().Add(-3 * 24 * time.Hour)
	for i, minutes := range []time.Duration{0, 10, 20, 30, 100, 110, 3000, 3001} {
		appendEach(t, s, fmt.Sprint(i))
		succeed(t, s.Checkpoint(t.Context()))
		name, moment := onDisk(s, checkpointName(s.version)), old.Add(minutes*time.Minute)
		succeed(t, os.Truncate(name, minCrowdedSize))
		succeed(t, os.Chtimes(name, moment, moment))
	}
	succeed(t, os.Remove(onDisk(s, entryName(3))))
	same(t, "expired", sure(s.ExpiredLog(t.Context(), time.Now())).names, []string{checkpointName(2), checkpointName(4), checkpointName(6)})
}
