package deltalog

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

func spelled(schema *arrow.Schema) string { return TypeName(arrow.StructOf(schema.Fields()...)) }

func TestDDLSurvivesTheLog(t *testing.T) {
	schema := sure(ParseDDL("id long not null, `a``b` Numeric(10, 2), d dec, s STRUCT<x: INTEGER NOT NULL, y real>, m map<string,array<varchar(3)>> COMMENT 'it''s', t timestamp_ntz"))
	read := sure(sure(NewMetadata(schema, nil, nil)).Schema())
	same(t, "equal", read.Equal(schema), true)
	same(t, "types", spelled(read), "STRUCT<id: BIGINT NOT NULL, `a``b`: DECIMAL(10,2), d: DECIMAL(10,0), s: STRUCT<x: INT NOT NULL, y: FLOAT>, m: MAP<STRING, ARRAY<STRING>>, t: TIMESTAMP_NTZ>")
	same(t, "metadata", read.Field(4).Metadata.ToMap(), map[string]string{keyCharVarchar: "map<string,array<varchar(3)>>", "comment": "it's"})
}

func TestBadDDLIsExplained(t *testing.T) {
	for ddl, want := range map[string]string{
		"":                                    "expected a column name",
		"a INT,":                              "the text ends",
		"a STRUCT<b: INTEGRA>":                `column "a.b": expected a type`,
		"a INT b INT":                         "at character 7",
		"a DECIMAL(39,0)":                     "precision of 1 to 38",
		"a VARCHAR":                           "need a length",
		"a INT, A INT":                        "used twice",
		"`a INT":                              "never closed",
		"a " + strings.Repeat("ARRAY<", 1000): "nested more than",
	} {
		if _, err := ParseDDL(ddl); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", ddl, err, want)
		}
	}
}

func TestNewMetadataValidates(t *testing.T) {
	schema := sure(ParseDDL("Day DATE, n INT"))
	same(t, "partitions", sure(NewMetadata(schema, []string{"dAY"}, nil)).PartitionColumns, []string{"Day"})
	for _, c := range []struct{ ddl, partitions, interval string }{
		{"a INT, b INT", "c", "1"}, {"a INT, b INT", "a b", "1"}, {"a INT, b INT, c INT", "a A", "1"},
		{"a ARRAY<INT>, b INT", "a", "1"}, {"a STRUCT<`b c`: INT>", "", "1"}, {"a INT", "", "0"},
	} {
		if _, err := NewMetadata(sure(ParseDDL(c.ddl)), strings.Fields(c.partitions), map[string]string{propCheckpointInterval: c.interval}); err == nil {
			t.Errorf("%v was accepted", c)
		}
	}
}

const foreignSchema = `{"type":"struct","fields":[{"name":"l","extra":1.50,"type":{"type":"array","elementType":{"type":"struct","fields":[` +
	`{"name":"x","type":"long","nullable":false,"metadata":{"z":[9007199254740993],"a":"\u00e9"}}]},"containsNull":false},"nullable":true,"metadata":{}}]}`

func TestEvolveKeepsForeignJSON(t *testing.T) {
	m := &Metadata{SchemaString: foreignSchema}
	same(t, "unchanged", sure(m.Evolve(sure(ParseDDL("L ARRAY<STRUCT<X: BIGINT>>")))) == m, true)
	fields := sure(ParseDDL("l ARRAY<STRUCT<y: DATE NOT NULL>>")).Fields()
	fields[0].Metadata = arrow.MetadataFrom(map[string]string{"deltaload.k": "v", "comment": "ignored"})
	want := strings.NewReplacer(`}}]},`, `}},{"name":"y","type":"date","nullable":true,"metadata":{}}]},`, `"metadata":{}`, `"metadata":{"deltaload.k":"v"}`).Replace(foreignSchema)
	same(t, "schema", sure(m.Evolve(arrow.NewSchema(fields, nil))).SchemaString, want)
	if _, err := m.Evolve(sure(ParseDDL("l ARRAY<STRUCT<x: INT>>"))); err == nil {
		t.Error("a type changed")
	}
}

func TestEvolveMapsNewColumns(t *testing.T) {
	m := sure(NewMetadata(sure(ParseDDL("`a b` STRUCT<c: INT>")), nil, map[string]string{propColumnMapping: "name"}))
	evolved := sure(m.Evolve(sure(ParseDDL("d INT"))))
	same(t, "highest ids", m.Configuration[propMaxColumnID]+evolved.Configuration[propMaxColumnID], "23")
	physical := sure(evolved.PhysicalSchema())
	same(t, "old column", physical.Field(0).Equal(sure(m.PhysicalSchema()).Field(0)), true)
	same(t, "new column", physical.Field(1).Name[:4]+physical.Field(1).Metadata.ToMap()[keyParquetID], "col-3")
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"interval 1 week": 168 * time.Hour, "2 DAYS 1 hour": 49 * time.Hour, "interval 99999 weeks": 1<<63 - 1,
		"interval 1 month": 0, "interval": 0, "-1 day": 0,
	} {
		got, err := (&Metadata{Configuration: map[string]string{"k": text}}).Duration("k", 1)
		if got != want || (err != nil) != (want == 0) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func FuzzDDL(f *testing.F) {
	f.Add("a DECIMAL(3,1) NOT NULL, `b c` MAP<CHAR(1), STRUCT<d: ARRAY<DATE>>> COMMENT 'x'")
	f.Fuzz(func(t *testing.T, ddl string) {
		if schema, err := ParseDDL(ddl); err == nil {
			text := spelled(schema)
			same(t, "respelled", spelled(sure(ParseDDL(text[len("STRUCT<"):len(text)-1]))), text)
		}
	})
}

func FuzzSchemaJSON(f *testing.F) {
	f.Add(foreignSchema)
	f.Fuzz(func(t *testing.T, text string) {
		m := &Metadata{SchemaString: text}
		if schema, err := m.Schema(); err == nil {
			if evolved, err := m.Evolve(schema); err == nil {
				same(t, "schema", spelled(sure(evolved.Schema())), spelled(schema))
			}
		}
	})
}
