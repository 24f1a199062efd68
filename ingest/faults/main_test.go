package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"github.com/deltaload/deltaload/ingest"
)

// effort picks a size: for `make race`, `make test` or `make torture`.
func effort(short, quick, torture int) int {
	switch {
	case os.Getenv("DELTALOAD_TORTURE") != "":
		return torture
	case testing.Short():
		return short
	}
	return quick
}

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // little is live, so collections would come very often
	// Nothing here needs a real disk, and its syncs would take most of the time.
	if dir, err := os.MkdirTemp("/dev/shm", "deltaload-faults"); err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		must0(os.Setenv("TMPDIR", dir))
	}
	warmUp()
	m.Run()
}

// warmUp has the ledger make its shared codecs, whose channels must not belong to one test's fake clock.
func warmUp() {
	dir := must(os.MkdirTemp("", "warm-up"))
	defer func() { _ = os.RemoveAll(dir) }()
	s := siteIn(dir)
	s.write("a.csv", header+row{id: 1}.line())
	for range 2 {
		must0(copying(ingest.Options{})(context.Background(), s))
	}
}

func setting(name string, otherwise int) int {
	if text := os.Getenv(name); text != "" {
		return must(strconv.Atoi(text))
	}
	return otherwise
}

func must[T any](value T, err error) T {
	must0(err)
	return value
}

func must0(err error) {
	if err != nil {
		panic(err)
	}
}

// site is where a command's files are, and which ledger it keeps.
type site struct{ zone, table, archive, appID string }

func siteIn(dir string) site {
	dir = must(filepath.EvalSymlinks(dir))
	return site{filepath.Join(dir, "zone"), filepath.Join(dir, "table"), filepath.Join(dir, "archive"), ingest.DefaultAppID}
}

func newSite(t testing.TB) site { return siteIn(t.TempDir()) }

// write renames a finished file into the zone, with the time of the test's clock.
func (s site) write(name, text string) {
	path := filepath.Join(s.zone, name)
	must0(os.MkdirAll(filepath.Dir(path), 0o777))
	must0(os.WriteFile(path+".tmp", []byte(text), 0o666))
	must0(os.Chtimes(path+".tmp", time.Now(), time.Now()))
	must0(os.Rename(path+".tmp", path))
}

const (
	header = "id,key,part,op,value\n"
	schema = "id BIGINT, key BIGINT, part BIGINT, op STRING, value BIGINT"
)

// row has an id that no other has, which also orders the changes of its key.
type row struct {
	id, key int
	deletes bool
}

func (r row) line() string {
	op := "put"
	if r.deletes {
		op = "delete"
	}
	return fmt.Sprintf("%d,%d,%d,%s,%[1]d\n", r.id, r.key, r.key%2, op)
}
