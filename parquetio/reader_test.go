package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

func nullable(name string, dataType arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: dataType, Nullable: true}
}

func TestConformingIsExact(t *testing.T) {
	p, ntz := arrow.PrimitiveTypes, &arrow.TimestampType{Unit: arrow.Microsecond}
	decimal := func(precision, scale int32) arrow.DataType {
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	pair := arrow.StructOf(nullable("a", p.Int8), nullable("b", p.Int8))
	for _, c := range []struct {
		have, want    arrow.DataType
		value, result string // no result: an error
	}{
		{p.Int8, p.Int64, "-7", "-7"},
		{p.Int32, p.Int8, "300", ""},
		{p.Int32, p.Float64, "5", "5"},
		{p.Int64, p.Float64, "9007199254740993", ""},
		{p.Float32, p.Float64, "0.5", "0.5"},
		{p.Int32, decimal(12, 2), "-5", `"-5.00"`},
		{decimal(5, 1), decimal(30, 4), `"-1.5"`, `"-1.5"`},
		{decimal(5, 1), decimal(5, 0), `"1.5"`, ""},
		{decimal(5, 1), decimal(5, 3), `"100.5"`, ""},
		{p.Date32, ntz, `"1969-12-31"`, `"1969-12-31T00:00:00"`},
		{arrow.BinaryTypes.String, p.Int64, `"1"`, ""},
		{pair, arrow.StructOf(nullable("B", p.Int64), nullable("c", arrow.ListOf(pair))), `{"a":1,"b":2}`, `{"B":2}`},
		{pair, arrow.StructOf(nullable("c", p.Int64)), `{"a":1,"b":2}`, `{}`},
		{arrow.ListOf(pair), arrow.ListOf(arrow.StructOf(nullable("b", p.Int16))), `[{"a":1,"b":2},null]`, `[{"b":2},null]`},
		{arrow.MapOf(p.Int8, p.Int8), arrow.MapOf(p.Int32, p.Int64), `[{"key":1,"value":2}]`, `[{"key":1,"value":2}]`},
	} {
		data := writeBatch(t, fromJSON(t, `[{"v":`+c.value+`},{}]`, nullable("v", c.have)), Options{})[0].Bytes()
		got, err := readRows(t, data, arrow.NewSchema([]arrow.Field{nullable("V", c.want)}, nil))
		if (err != nil) != (c.result == "") || (err == nil && !slices.Equal(got, rowsOf(fromJSON(t, `[{"v":`+c.result+`},{}]`, nullable("v", c.want))))) {
			t.Errorf("%s %s as %s gave %v, %v", c.have, c.value, c.want, got, err)
		}
	}
}

func TestFieldIDsOutrankNamesOnRequest(t *testing.T) {
	field := func(name, id string) arrow.Field {
		return arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int32, Nullable: true, Metadata: arrow.NewMetadata([]string{FieldIDKey}, []string{id})}
	}
	data := writeBatch(t, fromJSON(t, `[{"a":1,"b":2}]`, field("a", "1"), field("b", "2")), Options{})[0].Bytes()
	for byID, want := range map[bool]string{false: "1|2|", true: "2|null|"} {
		reader, err := OpenReader(bytes.NewReader(data), int64(len(data)))
		must(t, err)
		reader.MatchFieldIDs = byID
		var got []string
		for batch, err := range reader.Batches(t.Context(), arrow.NewSchema([]arrow.Field{field("a", "2"), field("b", "3")}, nil)) {
			must(t, err)
			got = rowsOf(batch)
		}
		if !slices.Equal(got, []string{want}) {
			t.Errorf("by id %v: got %v", byID, got)
		}
	}
}

func TestInt96KeepsDistantYears(t *testing.T) {
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{schema.NewInt96Node("at", parquet.Repetitions.Required, -1)}, -1)
	must(t, err)
	var stamp parquet.Int96
	binary.LittleEndian.PutUint64(stamp[:], uint64(time.Hour+time.Microsecond))
	binary.LittleEndian.PutUint32(stamp[8:], 5373484)
	var data bytes.Buffer
	w := file.NewParquetWriter(&data, root)
	group, err := w.AppendRowGroupChecked()
	must(t, err)
	column, err := group.NextColumn()
	must(t, err)
	_, err = column.(*file.Int96ColumnChunkWriter).WriteBatch([]parquet.Int96{stamp, stamp}, nil, nil)
	must(t, errors.Join(err, column.Close(), group.Close(), w.Close()))
	got, err := readRows(t, data.Bytes(), nil)
	if want := "253402218000000001|"; err != nil || !slices.Equal(got, []string{want, want}) {
		t.Errorf("9999-12-31T01:00:00.000001 gave %v, %v", got, err)
	}
}

func TestDamageNeverPanicsOrLosesRows(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	shape := arrow.NewSchema([]arrow.Field{nullable("s", arrow.BinaryTypes.String), nullable("l", arrow.ListOf(arrow.PrimitiveTypes.Int64))}, nil)
	sound := writeBatch(t, generator{r, 4, 0.2}.batch(shape, 40), Options{Compression: "none"})[0].Bytes()
	for i := range sound {
		if _, err := readRows(t, sound[:i], nil); err == nil {
			t.Fatalf("a file cut to %d bytes was read", i)
		}
		damaged := slices.Clone(sound)
		damaged[i] ^= 1 << r.IntN(8)
		reader, err := OpenReader(bytes.NewReader(damaged), int64(len(damaged)))
		if err != nil {
			continue
		}
		var rows int64
		var batch arrow.RecordBatch
		for batch, err = range reader.Batches(t.Context(), nil) {
			if err == nil {
				rows += batch.NumRows()
			}
		}
		if err == nil && rows != 40 {
			t.Fatalf("damage at byte %d left %d rows", i, rows)
		}
	}
}

func TestRepeatedLongTextComesInSmallBatches(t *testing.T) {
	batch := fromJSON(t, `[{"s":"`+strings.Repeat("x", 20_000)+`"}]`, nullable("s", arrow.BinaryTypes.String))
	s, w := newShelf(t, batch.Schema(), Options{})
	lane := w.NewLane()
	for range 3000 {
		must(t, lane.Write(batch.Columns(), nil))
	}
	must(t, errors.Join(lane.Close(), w.Close()))
	reader, err := OpenReader(bytes.NewReader(s.files[0].Bytes()), s.files[0].summary.Size)
	must(t, err)
	for batch, err := range reader.Batches(t.Context(), nil) {
		must(t, err)
		if batch.NumRows()*20_000 > readBatchBytes {
			t.Fatalf("a batch has %d rows", batch.NumRows())
		}
	}
}
