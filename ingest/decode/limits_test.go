package decode

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCompression(t *testing.T) {
	z, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	whole := gzipped(t, "a\n1\n")
	check(t, []example{
		{name: "both", files: []string{"a.CSV.GZ", whole + gzipped(t, "2\n"), "b.jsonl.zst", string(z.EncodeAll([]byte(`{"a":3}`), nil)), "c.csv.gz", ""}, rows: "1;2;3"},
		{name: "cut short", files: []string{"a.csv.gz", whole[:len(whole)-3]}, says: "rejected & cut short"},
		{name: "huge window", files: []string{"a.csv.zst", "\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00a"}, says: "rejected & window"},
	})
}

func TestLimits(t *testing.T) {
	// Members of a gzip file follow each other, so this is 70 MiB of text.
	flood := func(unit string) string { return strings.Repeat(gzipped(t, strings.Repeat(unit, 1<<20)), 70) }
	var names, keys strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&names, "c%d,", i)
		fmt.Fprintf(&keys, "{\"m\":{\"k%d\":1}}\n", i)
	}
	for _, c := range []struct{ name, text, says string }{
		{"field.csv.gz", gzipped(t, "a,b\n1,\"") + flood("x"), ":2: has a record longer than 64 MiB"},
		{"header.csv.gz", flood(","), "longer than 64 MiB"},
		{"string.json.gz", gzipped(t, `{"a":"`) + flood("x"), "longer than 64 MiB"},
		{"deep.json", `{"a":` + strings.Repeat("[", 1<<20), "100 deep"},
		{"fields.csv", "a,b\n1,2\n1" + strings.Repeat(",", 1<<20) + "\n", "more than 10000 fields"},
		{"columns.csv", names.String() + "\n", "more than 10000 columns"},
		{"name.csv", strings.Repeat("n", 5000) + ",b\n1,2\n", "4096 bytes"},
		{"name.json", `{"a":{"` + strings.Repeat("n", 5000) + `":1}}`, "4096 bytes"},
		{"keys.json", keys.String(), "MAP"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := load(t, sourcesOf(c.name, c.text), Target{}, Options{})
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; !strings.Contains(got.said, c.says) || allocated > 400 {
			t.Errorf("%s: allocated %d MiB and said %.300s", c.name, allocated, got.said)
		}
	}
}

func TestJustWithinLimits(t *testing.T) {
	var names []string
	for i := range 10_000 {
		names = append(names, fmt.Sprint("c", i))
	}
	long := strings.Repeat("x", 5<<20)
	for name, text := range map[string]string{
		"wide.csv":  strings.Join(names, ",") + "\n" + strings.Repeat("1,", 9_999) + "1\n",
		"long.csv":  "a,b\n1," + long + "\n",
		"long.json": `[{"a":"` + long + `"}]`,
		"deep.json": strings.Repeat(`{"a":`, 100) + "1" + strings.Repeat("}", 100),
	} {
		if got := load(t, sourcesOf(name, text), Target{}, Options{}); len(got.rows) != 1 {
			t.Errorf("%s: got %d rows: %.300s", name, len(got.rows), got.said)
		}
	}
}
