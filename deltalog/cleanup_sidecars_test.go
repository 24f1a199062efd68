package deltalog

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

func TestCleanupDeletesOnlyOldUnreferencedSidecars(t *testing.T) {
	for _, c := range []struct {
		name, newestCheckpoint string
		expected               []string
	}{
		{"valid checkpoints", `{"sidecar":{"path":"file:/moved/_delta_log/_sidecars/shared.parquet"}}`, []string{"recent.parquet", "shared.parquet"}},
		{"corrupt checkpoint", `{"sidecar":`, []string{".expired.parquet.crc", "expired.parquet", "orphan.parquet", "recent.parquet", "shared.parquet"}},
	} {
		s := startLog(t, "id INT", propCheckpointPolicy+"=v2", propLogRetention+"=interval 0 seconds")
		writeFile := func(name, content string, age time.Duration) {
			succeed(t, storage.Put(t.Context(), s.table.store, name, []byte(content), storage.IfAbsent))
			succeed(t, os.Chtimes(onDisk(s, name), time.Time{}, time.Now().Add(-age)))
		}
		appendEach(t, s, "a", "b")
		succeed(t, s.Checkpoint(t.Context()))
		appendEach(t, s, "c")
		const sidecarAction = `{"sidecar":{"path":"%s.parquet"}}`
		writeFile(versionPrefix(1)+".checkpoint.x.json", fmt.Sprintf(sidecarAction+sidecarAction, "expired", "shared"), 0)
		writeFile(versionPrefix(3)+".checkpoint.y.json", c.newestCheckpoint, 0)
		for _, name := range []string{".expired.parquet.crc", "expired.parquet", "orphan.parquet", "shared.parquet"} {
			writeFile(sidecarDirectory+"/"+name, "", 49*time.Hour)
		}
		writeFile(sidecarDirectory+"/recent.parquet", "", 23*time.Hour)

		expired := sure(s.ExpiredLog(t.Context(), time.Now().Add(time.Second)))
		same(t, "first retained version", expired.Keep, 2)
		succeed(t, expired.Delete(t.Context()))
		var remaining []string
		for _, path := range sure(filepath.Glob(onDisk(s, sidecarDirectory+"/*"))) {
			remaining = append(remaining, filepath.Base(path))
		}
		same(t, c.name, remaining, c.expected)
	}
}

func TestWritingLogFileDeletesItsHadoopChecksum(t *testing.T) {
	s := startLog(t, "id INT")
	for _, name := range []string{entryName(0), entryName(1), checkpointName(1), lastCheckpointName} {
		succeed(t, os.WriteFile(onDisk(s, checksumName(name)), []byte("crc"), 0o600))
	}
	appendEach(t, s, "a")
	succeed(t, s.Checkpoint(t.Context()))
	same(t, "checksums", sure(filepath.Glob(onDisk(s, logDir+"/.*.crc"))), []string{onDisk(s, checksumName(entryName(0)))})
}
