package faults

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// neighbourhood is a table with a folder beside it, which holds a data file that nothing may touch.
type neighbourhood struct {
	site
	root, victim string
}

// outside describes all that is neither the table nor its zone.
func (n neighbourhood) outside() map[string]string {
	found := map[string]string{}
	must0(filepath.WalkDir(n.root, func(path string, entry fs.DirEntry, err error) error {
		if path == n.table || path == n.zone {
			return filepath.SkipDir
		}
		if found[path] = ""; err == nil && entry.Type().IsRegular() {
			found[path] = string(must(os.ReadFile(path)))
		}
		return err
	}))
	return found
}

var byOp = with(ingest.Recipe{PartitionBy: []string{"op"}, Options: decode.Options{SourceColumn: "source", OnError: "skip-row"}},
	"delta.checkpointInterval=2", "delta.logRetentionDuration=1 day")

func wantNothingOutside(t *testing.T, tamper func(context.Context, neighbourhood)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, root := t.Context(), must(filepath.EvalSymlinks(t.TempDir()))
		must0(os.Mkdir(filepath.Join(root, "site"), 0o777))
		n := neighbourhood{siteIn(filepath.Join(root, "site")), root, filepath.Join(root, "site", "beside", "part-0.parquet")}
		// The kernel dates the files, so the fake clock has to be well past its own for any to expire.
		time.Sleep(time.Until(must(os.Stat(root)).ModTime()) + 60*day)
		merging := byOp
		merging.Mode = mergeMode
		must0(inTurn(droppingText("a.csv", header+row{id: 1}.line()+badLine), copying(byOp), dropping("b.csv", 2, -3), copying(merging))(ctx, n.site))
		must0(os.Mkdir(filepath.Dir(n.victim), 0o777))
		must0(os.WriteFile(n.victim, must(os.ReadFile(must(filepath.Glob(n.table + "/op=put/*.parquet"))[0])), 0o666))
		tamper(ctx, n)
		before := n.outside()
		overwriting := byOp
		overwriting.Mode.Name = ingest.ModeOverwrite
		for i, run := range []command{
			copying(byOp), copying(merging), unloading("a.csv"), optimizing(), vacuuming, fscking, restoring(2),
			replaying(ingest.Options{}), repairing, copying(overwriting), vacuuming,
		} {
			n.write(fmt.Sprint(i, ".csv"), header+row{id: 10 + i}.line()+row{30 + i, i + 1, true}.line()+badLine)
			time.Sleep(2 * day)
			err := run(ctx, n.site) // it may refuse
			if after := n.outside(); !maps.Equal(before, after) {
				t.Fatalf("command %d (error: %v) changed the files outside from\n%q to\n%q", i, err, slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
			}
		}
	})
}

func TestNoPathInTheLogLeadsOutside(t *testing.T) {
	for _, path := range []string{"../beside/part-0.parquet", "%2E%2E%2Fbeside%2Fpart-0.parquet", "op=put/../../beside/part-0.parquet", "VICTIM", "file://VICTIM"} {
		for kind, action := range map[string]string{
			"add":    `{"add":{"path":%q,"partitionValues":{"op":"put"},"size":1,"modificationTime":1,"dataChange":true}}`,
			"remove": `{"remove":{"path":%q,"deletionTimestamp":1,"dataChange":true}}`,
			"cdc":    `{"cdc":{"path":%q,"partitionValues":{},"size":1}}`,
			"vector": `{"remove":{"path":"x.parquet","deletionTimestamp":1,"deletionVector":{"storageType":"p","pathOrInlineDv":%q}}}`,
			"value":  `{"add":{"path":"copy.parquet","partitionValues":{"op":%q},"size":1,"modificationTime":1,"dataChange":true}}`,
		} {
			t.Run(kind+" "+path, func(t *testing.T) {
				wantNothingOutside(t, func(_ context.Context, n neighbourhood) {
					must0(os.Link(n.victim, filepath.Join(n.table, "copy.parquet")))
					entry := fmt.Sprintf(action, strings.Replace(path, "VICTIM", n.victim, 1))
					must0(os.WriteFile(filepath.Join(n.table, "_delta_log", "00000000000000000002.json"), []byte(entry), 0o666))
				})
			})
		}
	}
}

func TestNoPathInTheLedgerLeadsOutside(t *testing.T) {
	wantNothingOutside(t, func(ctx context.Context, n neighbourhood) {
		const path = "../../../beside/part-0.parquet"
		l := must(ledger.Open(ctx, must(deltalog.Open(ctx, n.table)), ingest.DefaultAppID))
		must0(l.Commit(ctx, ledger.Record{
			Entries: []ledger.Entry{{Path: n.victim, Kind: ledger.Loaded}}, Zone: filepath.Dir(n.victim) + "/", Archive: filepath.Dir(n.victim),
			SkippedRows: path, Tombstones: []string{path}, Rewrites: []ledger.Rewrite{{From: []string{n.victim}, To: []string{path}}},
		}, deltalog.Commit{Operation: "WRITE"}))
	})
}

func TestNoValueOrNameLeadsOutside(t *testing.T) {
	wantNothingOutside(t, func(ctx context.Context, n neighbourhood) {
		before := n.outside()
		n.write("values.csv", header+"4,0,0,..,0\n5,0,0,/../../beside,0\n6,0,0,"+n.victim+",0\n7,0,0,..\\..,0\n")
		for _, n.appID = range []string{n.appID, "..", "../../beside"} {
			must0(copying(byOp)(ctx, n.site))
		}
		if !maps.Equal(before, n.outside()) {
			t.Error("the load wrote outside the table")
		}
	})
}

func TestNoLinkLeadsOutside(t *testing.T) {
	const own = "_deltaload/deltaload/"
	for _, name := range []string{
		"op=put", "op=delete", "_delta_log", "_delta_log/_last_checkpoint", "_deltaload", "_deltaload/.vacuum",
		own + "segments", own + "runs", own + "rejects", own + "tombstones",
	} {
		t.Run(name, func(t *testing.T) {
			wantNothingOutside(t, func(_ context.Context, n neighbourhood) {
				link, target := filepath.Join(n.table, name), filepath.Join(filepath.Dir(n.victim), "linked")
				if strings.HasSuffix(name, "_last_checkpoint") {
					target = n.victim
				} else if os.Rename(link, target) != nil {
					must0(os.Mkdir(target, 0o777))
				}
				must0(os.Symlink(target, link))
			})
		})
	}
}
