package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Keys of each type meet their rows, in several batches and shares, and the rows beside them are copied exactly.
func TestMergesOfEveryType(t *testing.T) {
	const rows, schema = 12_000, "i INT, d DOUBLE, f FLOAT, m DECIMAL(30,2), s STRING, day DATE, at TIMESTAMP, b BOOLEAN, " +
		"y TINYINT, l ARRAY<STRUCT<x: INT>>, o MAP<STRING, STRING>, bin BINARY, seq DOUBLE"
	line := func(n int, seq float64, note string) string {
		signed, optional := n-rows/2, ""
		if n%3 > 0 {
			optional = fmt.Sprintf(`,"b":%t,"y":%d,"l":[{"x":%d},null],"o":{"k":%q},"bin":"AAE="`, n%2 == 0, n%100, n, note)
		}
		return fmt.Sprintf(`{"i":%d,"d":%[1]d.25,"f":%[1]d.5,"m":%[1]d.01e18,"s":"%s%[1]d","day":%[3]q,"at":%q,"seq":%v,"note":%q%s}`+"\n",
			signed, strings.Repeat("é", 40), time.Unix(int64(signed)*86400, 0).UTC().Format(time.DateOnly),
			time.UnixMicro(int64(signed)*7).UTC().Format(time.RFC3339Nano), seq, note, optional)
	}
	var first, changes, want strings.Builder
	for n := range rows {
		first.WriteString(line(n, -1.5, "old"))
		switch {
		case n%97 == 0 || n == rows-1:
			changes.WriteString(line(n, -0.5, "new"))
			want.WriteString(line(n, -0.5, "new"))
			continue
		case n%5 == 0:
			changes.WriteString(line(n, -2.5, "late"))
		}
		want.WriteString(line(n, -1.5, "old"))
	}
	load := func(f *fixture, name string, text *strings.Builder, mode Mode) {
		f.ok(os.WriteFile(filepath.Join(f.zone, name), []byte(text.String()), 0o666))
		l := f.loader(f.store, Options{Recipe: Recipe{Schema: schema, Mode: mode}})
		l.mergeMemory = 200 << 10
		if report := must(l.Copy(f.Context())); report.FilesLoaded != 1 {
			f.Fatalf("%+v", report.Attention)
		}
	}
	columns := strings.Fields("i d f m s day at b y l o bin seq note")
	plain := newFixture(t)
	load(plain, "want.jsonl", &want, Mode{})
	wanted := plain.cells(columns...)
	for _, key := range []string{"i", "d", "f", "m", "s", "day", "at", "s i day"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			f, mode := newFixture(t), Mode{Name: ModeMerge, Key: strings.Fields(key), SequenceBy: "seq"}
			if len(mode.Key) > 1 {
				mode.Name = ModeSCD2
			}
			load(f, "1.jsonl", &first, Mode{})
			load(f, "2.jsonl", &changes, mode)
			got := slices.DeleteFunc(f.cells(append(slices.Clip(columns), "_valid_to")...), func(row string) bool {
				return mode.Name == ModeSCD2 && !strings.HasSuffix(row, "|")
			})
			if !slices.EqualFunc(got, wanted, func(got, want string) bool { return strings.TrimSuffix(got, "|") == want }) {
				t.Errorf("the %d rows differ from the %d wanted", len(got), len(wanted))
			}
		})
	}
}
