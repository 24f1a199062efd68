package deltalog

import (
	"testing"
	"time"
)

func TestApplyPartitionTimeZone(t *testing.T) {
	zone, schema := sure(time.LoadLocation("America/Los_Angeles")), sure(ParseDDL("instant TIMESTAMP, local TIMESTAMP_NTZ"))
	for text, expected := range map[string]string{
		"":                            "",
		"2024-01-01":                  "2024-01-01T08:00:00.000000Z",
		"2024-01-01 00:00:00":         "2024-01-01T08:00:00.000000Z",
		"2024-07-01 00:00:00.12":      "2024-07-01T07:00:00.120000Z",
		"2024-03-10 02:30:00":         "2024-03-10T10:30:00.000000Z", // skipped by the transition
		"2024-03-10 03:00:00":         "2024-03-10T10:00:00.000000Z",
		"2024-11-03 01:30:00":         "2024-11-03T08:30:00.000000Z", // repeated by the transition
		"2024-11-03 02:00:00":         "2024-11-03T10:00:00.000000Z",
		"2024-01-01T00:00:00.000000Z": "2024-01-01T00:00:00.000000Z",
		"2024-01-01T00:00:00-03:00":   "2024-01-01T00:00:00-03:00",
	} {
		same(t, text, applyPartitionTimeZone(text, schema.Field(0).Type, zone), expected)
		same(t, "TIMESTAMP_NTZ "+text, applyPartitionTimeZone(text, schema.Field(1).Type, zone), text)
	}
}

func TestPartitionValueWithoutOffsetNeedsTimeZone(t *testing.T) {
	s := sure(Open(t.Context(), t.TempDir())).Empty()
	schema := sure(ParseDDL("id INT, local TIMESTAMP_NTZ, instant TIMESTAMP"))
	metadata := sure(NewMetadata(schema, []string{"local", "instant"}, map[string]string{propStatsAsStruct: "true"}))
	succeed(t, s.Commit(t.Context(), Commit{Metadata: metadata}))
	commitFile := func(path string, instant *string) {
		add := Add{Path: path, DataChange: true, PartitionValues: map[string]*string{"local": new("2024-01-01 00:00:00"), "instant": instant}}
		succeed(t, s.Commit(t.Context(), Commit{Adds: []Add{add}}))
	}
	commitFile("null", nil)
	commitFile("utc", new("2024-01-01T00:00:00.000000Z"))
	succeed(t, s.CheckPartitionTimeZone())
	same(t, "typed checkpoint columns", len(sure(s.parsedColumns())), 2)

	commitFile("legacy", new("2024-01-02 00:00:00"))
	expected := PartitionTimeZoneError{Column: "instant", Value: "2024-01-02 00:00:00"}
	same(t, "error", *failsAs[*PartitionTimeZoneError](t, s.CheckPartitionTimeZone()), expected)
	same(t, "constraint error", *failsAs[*PartitionTimeZoneError](t, s.CheckRows(t.Context(), "recent", "year(instant) > 2023", nil)), expected)
	same(t, "typed checkpoint columns", len(sure(s.parsedColumns())), 1)

	view := s.WithPartitionTimeZoneOf(sure(metadata.WithProperties(map[string]string{PartitionTimeZoneProperty: "Asia/Tokyo"})))
	succeed(t, view.CheckPartitionTimeZone())
	legacy, _ := view.File("legacy")
	value, _ := sure(view.Metadata().Bounds("instant")).Of(legacy)
	same(t, "instant", sure(formatPartitionValue(value, 0)), "2024-01-01T15:00:00.000000Z")
	same(t, "error outside the view", *failsAs[*PartitionTimeZoneError](t, s.CheckPartitionTimeZone()), expected)
}
