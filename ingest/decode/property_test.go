package decode

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// kinds are families of values. A column draws from one, and rarely from another.
var kinds = [][]string{
	{"1", "-20", "0", "123456789012345", "9007199254740993", ""},
	{"1.5", "-0.25", "3", "1e3", "12.345", "0.125", "1234.567", "-0.0", "NA"},
	{"1,5", "1,234", "7", "1.234"},
	{"2026-01-05", "1999-12-31", ""},
	{"03/04/2026", "05/05/2026", "03/24/2026"},
	{"2026-01-05 10:00:00", "2026-01-05T10:00:00.25Z", "2026-01-05"},
	{"true", "FALSE", ""},
	{"plain", "é ü", "a\"b", "two\r\nlines", "007", strings.Repeat("long ", 30)},
	{""},
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomValue(r *rand.Rand, kind int) string {
	if r.IntN(150) == 0 {
		kind = r.IntN(len(kinds))
	}
	return pick(r, kinds[kind]...)
}

func randomCSV(r *rand.Rand, columns []int) string {
	delimiter, lineEnd := pick(r, ",", ";", "\t"), pick(r, "\n", "\r\n", "\r")
	order := r.Perm(len(columns))[r.IntN(2):]
	text := "id"
	for _, c := range order {
		text += fmt.Sprint(delimiter, pick(r, "c", "C"), c)
	}
	for row := range r.IntN(60) {
		text += lineEnd + pick(r, append(slices.Repeat([]string{fmt.Sprint(row)}, 150), "bad", "1"+delimiter)...)
		for _, c := range order {
			value := randomValue(r, columns[c])
			if strings.ContainsAny(value, delimiter+"\n") || r.IntN(10) == 0 {
				value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
			}
			text += delimiter + value
		}
	}
	return text + pick(r, "", lineEnd)
}

func randomJSON(t *testing.T, r *rand.Rand, columns []int) string {
	var records []string
	for row := range r.IntN(60) {
		members := []string{`"id":` + pick(r, append(slices.Repeat([]string{fmt.Sprint(row)}, 150), `"bad"`)...)}
		for _, c := range r.Perm(len(columns))[r.IntN(len(columns)):] {
			value := randomValue(r, columns[c])
			if value == "" {
				value = pick(r, "null", "null", "[]")
			} else if !json.Valid([]byte(value)) {
				value = mustJSON(t, value)
			}
			members = append(members, pick(r, fmt.Sprintf(`"c%d":%s`, c, value), fmt.Sprintf(`"n%d": {"k%d":[%s]}`, c, r.IntN(9), value)))
		}
		records = append(records, "{"+strings.Join(members, ",")+"}")
	}
	return pick(r, strings.Join(records, "\n"), strings.Join(records, ""), "["+strings.Join(records, ",\n")+"]")
}

func TestTuningChangesNothing(t *testing.T) {
	defer func(portable bool) { scan.Portable = portable }(scan.Portable)
	native := scan.Portable
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		columns := make([]int, 2+r.IntN(4))
		for i := range columns {
			columns[i] = r.IntN(len(kinds))
		}
		var files []string
		for i := range 1 + r.IntN(4) {
			if r.IntN(2) == 0 {
				files = append(files, fmt.Sprint(i, ".csv"), randomCSV(r, columns))
			} else {
				files = append(files, fmt.Sprint(i, ".json"), randomJSON(t, r, columns))
			}
		}
		opts, target := Options{Workers: 1, OnError: pick(r, "", skipRow, rescue)}, Target{Pinned: schemaFrom("id:long")}
		var want string
		for try := range 4 {
			got, err := tryLoad(t.Context(), sourcesOf(files...), target, opts)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			slices.Sort(got.rows)
			summary := fmt.Sprintln(got.columns, len(got.skipped))
			for _, o := range got.Outcomes {
				summary += fmt.Sprintln(o.Rows, o.SkippedRows, o.End, o.Err)
			}
			if summary += strings.Join(got.rows, "\n"); try == 0 {
				want = summary
			} else if summary != want {
				t.Fatalf("seed %d, %d workers, chunks of %d:\n%.700s\nwant\n%.700s", seed, opts.Workers, opts.chunkSize, summary, want)
			}
			opts.Workers, opts.chunkSize, opts.Prefetch, scan.Portable = 1+r.IntN(4), pick(r, 1, 17, 64, 200, 1000), r.IntN(3), native || try%2 == 0
		}
	}
}

func TestLateMisfitsCostOneMorePass(t *testing.T) {
	rows := strings.Repeat("1,2,3,some words to fill the line\n", 150_000)
	opens := 0
	sources := sourcesOf("a.csv", "a,b,c,d\n"+rows+"0.5,2,3,x\n"+rows[:340_000]+"1,x,3,x\n", "b.csv", "a,b,c,d\n"+rows[:340_000]+"1\n")
	open := sources[0].Open
	sources[0].Open = func(ctx context.Context) (Reader, error) {
		opens++
		return open(ctx)
	}
	got := load(t, sources, Target{}, Options{Workers: 1})
	if got.columns != "a:double b:string c:long d:string" || len(got.rows) != 160_002 || !strings.Contains(got.said, "b.csv:10002") || opens != 3 {
		t.Errorf("got %s, %d rows and %d passes with the first guess: %s", got.columns, len(got.rows), opens, got.said)
	}
}

func TestSmallFilesShareALane(t *testing.T) {
	got := load(t, sourcesOf("a.csv", "n\n1\n2\n", "b.csv", "n\n3\n4,5\n", "c.csv", "n\n6\n"), Target{Schema: schemaFrom("n:long")}, Options{Workers: 8})
	if strings.Join(got.rows, "") != "126" || got.lanes != 1 || got.sinks != 1 {
		t.Errorf("got %q from %d lanes of %d sinks", got.rows, got.lanes, got.sinks)
	}
}
