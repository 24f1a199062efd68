package ingest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// The link's target is the listed file itself, so its size and times cannot reveal the swap.
func TestLinkThatReplacesAListedPathIsNotFollowed(t *testing.T) {
	for _, replacedName := range []string{"day", "day/a.csv"} {
		f := newFixture(t)
		f.drop("day/a.csv", 1)
		f.drop("b.csv", 2)
		linkPath, targetPath := filepath.Join(f.zone, replacedName), filepath.Join(t.TempDir(), "target")
		if replacedName != "day" {
			f.ok(os.Link(linkPath, targetPath))
		}
		ctx := storage.WithWrapper(t.Context(), func(store storage.Store) storage.Store {
			faulty := storagetest.NewFaulty(store)
			faulty.RunBefore(func(call storagetest.Call) bool { return call.Op == storagetest.OpOpen && call.Name == "day/a.csv" }, func() {
				f.ok(os.Rename(linkPath, targetPath))
				f.ok(os.RemoveAll(linkPath))
				f.ok(os.Symlink(targetPath, linkPath))
			})
			return faulty
		})
		report := must(f.loader(f.store, Options{}).Copy(ctx))
		f.wantRows(2)
		if report.Count(Rejected) != 1 || !strings.Contains(report.Attention[0].Reason, "--follow-links") {
			t.Errorf("with %s replaced, the report has %+v, expected a rejection that names --follow-links", replacedName, report.Attention)
		}
	}
}
