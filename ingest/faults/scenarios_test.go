package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/decode"
)

// scenario is a command with all that leads up to it, and what must come of it.
type scenario struct {
	name   string
	before []command
	run    command
	// then follows the rerun, if the rows need another command.
	then command
	want view
	// allOrNone is set if no file may load without the others.
	bucket, allOrNone bool
}

// dropping makes a file. Each id's key is its last digit, and a negative id deletes its key.
func dropping(name string, ids ...int) command {
	return func(_ context.Context, s site) error {
		text := header
		for _, id := range ids {
			text += row{max(id, -id), max(id, -id) % 10, id < 0}.line()
		}
		s.write(name, text)
		return nil
	}
}

const badLine = "none,0,0,put,0\n"

func droppingText(name, text string) command {
	return func(_ context.Context, s site) error { s.write(name, text); return nil }
}

func waiting(duration time.Duration) command {
	return func(context.Context, site) error { time.Sleep(duration); return nil }
}

func moving(from, to string) command {
	return func(_ context.Context, s site) error {
		return os.Rename(filepath.Join(s.zone, from), filepath.Join(s.zone, to))
	}
}

// spoiling changes the last of the table's files that match a pattern.
func spoiling(pattern string, spoil func(path string) error) command {
	return func(_ context.Context, s site) error {
		matches := must(filepath.Glob(filepath.Join(s.table, pattern)))
		return spoil(matches[len(matches)-1])
	}
}

const day = 24 * time.Hour

func with(recipe ingest.Recipe, properties ...string) ingest.Options {
	return ingest.Options{Recipe: recipe, Definition: ingest.Definition{Properties: properties}}
}

var (
	a, b, c   = dropping("a.csv", 1, 2), dropping("b.csv", 3, 4), dropping("c.csv", 5)
	plain     = copying(ingest.Options{})
	replacing = copying(with(ingest.Recipe{Options: decode.Options{SourceColumn: "source"}, OnChange: ingest.OnChangeReplace}))
)

func scenarios() []scenario {
	var (
		partitioned = copying(with(ingest.Recipe{PartitionBy: []string{"part"}}))
		merge, scd2 = copying(with(ingest.Recipe{Mode: mergeMode})), copying(with(ingest.Recipe{Mode: scd2Mode}))
		replay      = replaying(ingest.Options{})
		archiving   = ingest.Options{AfterLoad: ingest.AfterLoad{ArchiveTo: "archive"}}
		both        = view{"[1 2 3 4]", "[a.csv:loaded b.csv:loaded]"}
	)
	// Eight commits, so that the next one merges the ledger's segments.
	eight := []command{a, copying(with(ingest.Recipe{}, "delta.checkpointInterval=4"))}
	for range 7 {
		eight = append(eight, waiting(time.Second), a, plain)
	}
	crowd := ingest.Options{CommitFiles: 1}
	// Just enough small data files for a watch to merge them.
	var many []command
	var ids []int
	var loads []string
	for id := 10; id < 42; id++ {
		name := strconv.Itoa(id) + ".csv"
		many, ids, loads = append(many, dropping(name, id)), append(ids, id), append(loads, name+":loaded")
	}
	all := view{fmt.Sprint(ids), fmt.Sprint(loads)}
	return []scenario{
		{name: "copy makes a table", before: []command{a, b}, run: plain, want: both},
		{name: "copy appends to partitions", before: []command{a, partitioned, b}, run: plain, want: both},
		{
			name: "copy in several commits", before: []command{a, b, c}, run: copying(crowd),
			want: view{"[1 2 3 4 5]", "[a.csv:loaded b.csv:loaded c.csv:loaded]"},
		},
		{
			name:   "copy meets grown, moved and bad files",
			before: []command{a, b, plain, dropping("a.csv", 1, 2, 5), moving("b.csv", "moved.csv"), droppingText("bad.csv", header+badLine)},
			run:    plain, want: view{"[1 2 3 4 5]", "[a.csv:loaded a.csv:loaded b.csv:loaded bad.csv:rejected]"},
		},
		{
			name: "copy skips a row", before: []command{a, plain, droppingText("b.csv", header+row{id: 3}.line()+badLine+row{id: 4}.line())},
			run: copying(with(ingest.Recipe{Options: decode.Options{OnError: "skip-row"}})), want: both,
		},
		{name: "copy merges the ledger, checkpoints and cleans the log", before: append(eight, waiting(31*day), b), run: plain, want: both},
		{
			name: "copy replaces a changed file", before: []command{a, b, replacing, waiting(time.Second), dropping("b.csv", 5)}, run: replacing,
			want: view{"[1 2 5]", "[a.csv:loaded b.csv:unloaded b.csv:loaded]"},
		},
		{
			name: "copy overwrites", allOrNone: true, before: []command{a, plain, b, c}, run: copying(with(ingest.Recipe{Mode: ingest.Mode{Name: ingest.ModeOverwrite}})),
			want: view{"[3 4 5]", "[a.csv:unloaded b.csv:loaded c.csv:loaded]"},
		},
		{
			name: "copy replaces partitions", allOrNone: true, before: []command{a, partitioned, c, dropping("d.csv", 7)},
			run:  copying(with(ingest.Recipe{Mode: ingest.Mode{Name: ingest.ModeReplacePartitions}})),
			want: view{"[2 5 7]", "[a.csv:loaded c.csv:loaded d.csv:loaded]"},
		},
		{
			name: "copy merges", before: []command{dropping("a.csv", 11, 12, 13, -24), merge, dropping("b.csv", 21, -22, 14, 15)}, run: merge,
			want: view{"[13 15 21]", both.loads},
		},
		{
			name: "copy merges in the order of names", before: []command{dropping("a.csv", 11, 12), dropping("b.csv", 21)},
			run: copying(with(ingest.Recipe{Mode: ingest.Mode{Name: ingest.ModeMerge, Key: []string{"key"}}})), want: view{"[12 21]", both.loads},
		},
		{
			name: "copy keeps a history", before: []command{dropping("a.csv", 11, 12, -24), scd2, dropping("b.csv", 21, -22, 14)}, run: scd2,
			want: view{"[21 11-21 12-22 14-24]", both.loads},
		},
		{name: "copy archives", before: []command{a, plain, b}, run: copying(archiving), want: both},
		{
			name: "copy archives for a replay", before: []command{a, plain, b}, run: copying(archiving),
			then: inTurn(foreignTruncate, replay), want: both,
		},
		{name: "copy deletes sources", before: []command{a, plain, b}, run: copying(ingest.Options{AfterLoad: ingest.AfterLoad{DeleteSource: true}}), want: both},
		{name: "watch", before: []command{a, b}, bucket: true, run: watching(with(ingest.Recipe{}, "delta.checkpointInterval=1"), 2), want: both},
		{
			name: "watch checkpoints", bucket: true, before: []command{a, copying(with(ingest.Recipe{}, "delta.checkpointInterval=1")), b},
			run: watching(archiving, 3), want: both,
		},
		{name: "watch compacts", bucket: true, before: append(many, copying(crowd)), run: watching(ingest.Options{}, 3), want: all},
		{name: "restore", before: []command{a, plain, b, plain}, run: restoring(0), want: view{"[1 2]", "[a.csv:loaded b.csv:rolled-back]"}},
		{name: "replay", before: []command{a, plain, b, copying(archiving), foreignRestore(0)}, run: replay, want: both},
		{
			name: "replay replaces what fsck left", before: []command{a, b, partitioned, spoiling("part=1/*.parquet", os.Remove), fscking},
			run: replay, want: both,
		},
		{name: "unload", before: []command{a, b, replacing}, run: unloading("b.csv"), want: view{"[1 2]", "[a.csv:loaded b.csv:unloaded]"}},
		{
			name: "unload dismisses", before: []command{a, plain, b, plain, restoring(0)}, run: unloading("b.csv"), then: replay,
			want: view{"[1 2]", "[a.csv:loaded b.csv:unloaded]"},
		},
		{name: "repair", before: []command{a, plain, b, plain, spoiling("_deltaload/*/segments/*", os.Remove)}, run: repairing, then: plain, want: both},
		{name: "fsck", before: []command{a, plain, b, plain, spoiling("*.parquet", os.Remove)}, run: fscking, then: replay, want: both},
		{name: "optimize", before: []command{a, partitioned, b, plain}, run: optimizing(), want: both},
		{name: "optimize clusters", before: []command{a, plain, b, plain}, run: optimizing("key", "id"), want: both},
		{name: "vacuum", before: []command{a, plain, b, plain, optimizing(), waiting(2 * day)}, run: vacuuming, then: plain, want: both},
	}
}

func inTurn(commands ...command) command {
	return func(ctx context.Context, s site) error {
		for _, run := range commands {
			if err := run(ctx, s); err != nil {
				return err
			}
		}
		return nil
	}
}
