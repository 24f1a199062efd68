package ingest

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestWatchDefersACopyThatMayBeAMove(t *testing.T) {
	f := newFixture(t)
	loader := f.loader(f.store, Options{})
	loader.isWatching = true
	runPass := func() *Report {
		report := &Report{}
		f.ok(loader.openZone(t.Context()))
		f.ok(loader.loadFiles(t.Context(), must(loader.discover(t.Context(), "", scout{})), report))
		return report
	}
	f.drop("a.csv", 1)
	f.drop("b.csv", 2)
	f.setAge("a.csv", time.Hour)
	runPass()
	f.drop("processed/a.csv", 1)
	f.setAge("processed/a.csv", time.Hour)
	f.drop("copy.csv", 2)
	if report := runPass(); report.Count(Waiting) != 2 {
		t.Fatalf("the copies are reported as %+v", report.Attention)
	}
	f.ok(os.Remove(filepath.Join(f.zone, "a.csv")))
	if report := runPass(); report.Count(Waiting) != 1 {
		t.Fatalf("after the move, the copies are reported as %+v", report.Attention)
	}
	f.wantRows(1, 2)
	seen := loader.deferredCopies["copy.csv"]
	seen.at = seen.at.Add(-moveTimeout)
	loader.deferredCopies["copy.csv"] = seen
	runPass()
	f.wantRows(1, 2, 2)
}
