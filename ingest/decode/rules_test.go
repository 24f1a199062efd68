package decode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func TestOrderFollowsSourcesAndRecords(t *testing.T) {
	var csv, json, rows strings.Builder
	csv.WriteString("n\n")
	for n := range 3000 {
		fmt.Fprintf(&csv, "%d\nbad\n", n)
		fmt.Fprintf(&json, "{\"n\":%d}\n{\"n\":null}\n", 3000+n)
		fmt.Fprintf(&rows, `{"n":%d},{},`, 6000+n)
	}
	parquet := parquetFile(t, schemaFrom("n:long"), "["+rows.String()+"{}]")
	target := Target{Schema: schemaFrom("n:long"), Required: []string{"N"}, Ordered: true}
	got := load(t, sourcesOf("a.csv", csv.String(), "b.json", json.String(), "c.parquet", parquet), target, Options{OnError: skipRow, Workers: 3, chunkSize: 512})
	order := make([]int64, 9000)
	for _, row := range got.rows {
		n, place, _ := strings.Cut(row, "|")
		i, _ := strconv.Atoi(n)
		order[i], _ = strconv.ParseInt(place, 10, 64)
	}
	if len(got.rows) != len(order) || !slices.IsSorted(order) || len(slices.Compact(order)) != len(got.rows) || len(got.skipped) != 9001 {
		t.Fatalf("%d rows and %d skipped, or they are out of order", len(got.rows), len(got.skipped))
	}
}

func TestNullInRequiredColumnRejectsOnlyItsFile(t *testing.T) {
	got := load(t, sourcesOf("a.csv", "k,v\n1,a\n,b\n", "b.csv", "k,v\n2,c\n"), Target{Required: []string{"k"}}, Options{})
	if !slices.Equal(got.rows, []string{"2|c"}) || !strings.Contains(got.said, "rejected a.csv:3: column k: has no value") {
		t.Fatal(got.rows, got.said)
	}
}

func TestWidenClimbsNoFurtherThanLoadedFilesNeed(t *testing.T) {
	ladder := func(_ string, from arrow.DataType) []arrow.DataType {
		if from.ID() != arrow.INT64 {
			return nil
		}
		return []arrow.DataType{testTypes["double"], testTypes["string"]}
	}
	target := Target{Schema: schemaFrom("a:long b:long c:long p:point"), Widen: ladder}
	got := load(t, sourcesOf("a.csv", "a,b,c\n1.5,1,1\n", "b.json", `{"a":2,"b":"x","p":{"x":0.5}}`, "c.csv", "a,c\n1,x\n1,2,3\n"), target, Options{Workers: 1})
	if want := "a:double b:string c:long p:struct<x:double y:long>"; got.columns != want || strings.Join(got.rows, ";") != "1.5|1|1|∅;2|x|∅|{0.5 ∅}" {
		t.Fatal(got.columns, got.rows, got.said)
	}
}
