package parquetio

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go/format"
)

// The expected values are the tables of Spark's RebaseDateTime.
func TestDayShiftMatchesSpark(t *testing.T) {
	switchDays := []int64{-719164, -682945, -646420, -609895, -536845, -500320, -463795, -390745, -354220, -317695, -244645, -208120, -171595, -141427, 1}
	shifts := []int64{2, 1, 0, -1, -2, -3, -4, -5, -6, -7, -8, -9, -10, 0}
	for i, expected := range shifts {
		for _, second := range []int64{switchDays[i] * secondsPerDay, switchDays[i+1]*secondsPerDay - 1} {
			if actual := computeDayShift(second); actual != expected {
				t.Errorf("second %d: shift %d, expected %d", second, actual, expected)
			}
		}
	}
}

// buildNestedTimes returns rows that hold text at several depths. With isInt96, its type is FIXED_LEN_BYTE_ARRAY(12).
func buildNestedTimes(t *testing.T, dataType arrow.DataType, text string, isInt96 bool) arrow.RecordBatch {
	value := `"` + text + `"`
	if timestampType, ok := dataType.(*arrow.TimestampType); ok {
		parsed, err := time.Parse("2006-01-02T15:04:05", text)
		must(t, err)
		value = fmt.Sprint(parsed.UnixMicro() / int64(timestampType.Unit.Multiplier()/time.Microsecond))
		if isInt96 { // at midnight
			encoded := binary.LittleEndian.AppendUint32(make([]byte, 8), uint32(parsed.Unix()/secondsPerDay+julianUnixEpoch))
			dataType, value = &arrow.FixedSizeBinaryType{ByteWidth: int96Bytes}, `"`+base64.StdEncoding.EncodeToString(encoded)+`"`
		}
	}
	rows := strings.ReplaceAll(`[{"v":V,"s":{"l":[null,V]},"m":[{"key":V,"value":V}]},{},{"v":V}]`, "V", value)
	return fromJSON(t, rows, nullable("v", dataType), nullable("s", arrow.StructOf(nullable("l", arrow.ListOf(dataType)))),
		nullable("m", arrow.MapOf(dataType, dataType)))
}

// setSparkMetadata also turns FIXED_LEN_BYTE_ARRAY(12) into INT96, since arrow-go cannot write ancient INT96 values.
func setSparkMetadata(t *testing.T, file []byte, pairs string) []byte {
	return editFooter(t, file, func(footer *format.FileMetaData, _ *[]byte) {
		for i := range footer.Schema {
			if footer.Schema[i].TypeLength.V == int96Bytes {
				footer.Schema[i].Type.V = format.Int96
			}
		}
		footer.KeyValueMetadata = nil
		for pair := range strings.FieldsSeq(pairs) {
			key, value, _ := strings.Cut(pair, "=")
			footer.KeyValueMetadata = append(footer.KeyValueMetadata, format.KeyValue{Key: "org.apache.spark." + key, Value: value})
		}
	})
}

func TestLegacyValuesAreRebased(t *testing.T) {
	const legacy, legacyInt96 = "version=3.5.1 legacyDateTime timeZone=", "version=3.5.1 legacyINT96 timeZone="
	date, micros, millis := arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Timestamp_us, arrow.FixedWidthTypes.Timestamp_ms
	for _, c := range []struct {
		metadata         string
		dataType         arrow.DataType
		isInt96          bool
		stored, expected string // expected is "" for a ConversionError
	}{
		{legacy + "Europe/Paris", date, false, "0000-12-30", "0001-01-01"},
		{"version=2.4.8", date, false, "1582-10-14", "1582-10-04"},
		{"version=2.4.8", date, false, "1000-03-06", "1000-03-01"}, // Julian February 29
		{"version=2.4.8", date, false, "1582-10-15", "1582-10-15"},
		{"version=3.0.0", date, false, "0000-12-30", "0000-12-30"},
		{legacyInt96 + "UTC", date, false, "1000-01-01", "1000-01-01"},
		{"", date, false, "1000-01-01", "1000-01-01"},
		{"sql.parquet.row.metadata={}", date, false, "1000-01-01", ""},
		{"sql.parquet.row.metadata={}", date, false, "1600-01-01", "1600-01-01"},
		{legacy + "UTC", micros, false, "1582-10-14T23:59:59.999999", "1582-10-04T23:59:59.999999"},
		{legacy + "Etc/UTC", millis, false, "1000-01-06T01:02:03.004", "1000-01-01T01:02:03.004"},
		{legacy + "GMT+08:00", micros, false, "1000-01-06T01:02:03", "1000-01-01T01:02:03"},
		{legacy + "GMT+08:00", micros, false, "1582-10-14T20:00:00", ""},
		{legacy + "Europe/Paris", micros, false, "1899-12-31T23:59:59", ""},
		{legacy + "Europe/Paris", micros, false, "1900-01-01T00:00:00", "1900-01-01T00:00:00"},
		{"version=2.4.8", micros, false, "1850-01-01T00:00:00", ""},
		{legacy + "UTC", &arrow.TimestampType{Unit: arrow.Microsecond}, false, "1000-01-06T00:00:00", "1000-01-06T00:00:00"},
		{legacyInt96 + "UTC", micros, true, "1000-01-06T00:00:00", "1000-01-01T00:00:00"},
		{legacy + "UTC", micros, true, "1000-01-06T00:00:00", "1000-01-06T00:00:00"},
		{"version=3.0.3", micros, true, "1000-01-06T00:00:00", ""},
		{"version=3.0.3", micros, false, "1000-01-06T00:00:00", "1000-01-06T00:00:00"},
	} {
		for _, hasDictionary := range []bool{false, true} {
			t.Run(fmt.Sprintln(c.metadata, c.dataType, c.isInt96, c.stored, hasDictionary), func(t *testing.T) {
				stored := buildNestedTimes(t, c.dataType, c.stored, c.isInt96)
				file := setSparkMetadata(t, writeWithArrow(t, stored, pqarrow.DefaultWriterProps(), parquet.WithDictionaryDefault(hasDictionary)), c.metadata)
				if c.expected != "" {
					assertRows(t, file, buildNestedTimes(t, c.dataType, c.expected, false))
				} else if _, err := readRows(t, file, nil); !isError[*ConversionError](err) {
					t.Errorf("unexpected error %v", err)
				}
			})
		}
	}
}

func TestWrittenFooterDeclaresProlepticCalendar(t *testing.T) {
	batch := fromJSON(t, `[{"d":"0001-01-01"}]`, nullable("d", arrow.FixedWidthTypes.Date32))
	file := writeBatch(t, batch, Options{})[0].Bytes()
	expected := []format.KeyValue{{Key: "org.apache.spark.version", Value: "3.1.0"}}
	if actual := openBytes(t, file).footer.KeyValues; !slices.Equal(actual, expected) {
		t.Errorf("metadata %v, expected %v", actual, expected)
	}
	assertRows(t, file, batch)
}
